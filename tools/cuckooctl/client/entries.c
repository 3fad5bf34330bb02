// SPDX-License-Identifier: GPL-2.0
/* Entries to and from the kernel, in whichever form they need. */
#include <errno.h>
#include "client/device.h"

static void entry_export(struct cuckoo_entry *to, const struct entry *from)
{
	memcpy(&to->key, &from->key, sizeof(to->key));
	to->action = from->action;
	to->timeout = from->timeout;
	to->packets = from->packets;
	to->bytes = from->bytes;
}

static void entry_export_long(struct cuckoo_entry_ext *to,
			      const struct entry *from)
{
	entry_export(&to->base, from);
	memcpy(to->dev, from->key.dev, sizeof(to->dev));
	strncpy(to->comment, from->comment ?: "", sizeof(to->comment) - 1);
	to->comment[sizeof(to->comment) - 1] = '\0';
}

static void entry_import(struct entry *to, const struct cuckoo_entry *from)
{
	*to = (struct entry){
		.action = from->action,
		.timeout = from->timeout,
		.packets = from->packets,
		.bytes = from->bytes,
	};
	memcpy(&to->key, &from->key, sizeof(from->key));
}

static void entry_import_long(struct entry *to,
			      const struct cuckoo_entry_ext *from)
{
	entry_import(to, &from->base);
	memcpy(to->key.dev, from->dev, sizeof(from->dev));
	to->comment = from->comment[0] ? from->comment : NULL;
}

int device_get(const struct cuckoo_target *set, const struct key *key,
	       struct entry *entry)
{
	static struct cuckoo_get_ext request;
	int error;

	request.set = *set;
	entry_export_long(&request.entry, &(struct entry){ .key = *key });
	error = device_call(CUCKOO_GET_EXT, &request);
	entry_import_long(entry, &request.entry);
	return error;
}

int device_list(const char *set,
		int (*visit)(void *context, const struct entry *entries,
			     size_t count),
		void *context)
{
	static struct cuckoo_entry_ext longs[DEVICE_BATCH];
	const struct cuckoo_entry *shorts = &longs->base;
	static struct entry entries[DEVICE_BATCH];
	bool is_long = !device_open() && device_is_current();

	for (__u32 flags = CUCKOO_F_START;; flags = 0) {
		struct cuckoo_batch batch = {
			.set = device_target(set, flags),
			.entries = (uintptr_t)longs,
			.entry_size = is_long ? sizeof(*longs) :
						sizeof(*shorts),
			.count = DEVICE_BATCH,
		};

		if (device_do(CUCKOO_LIST, &batch))
			return STATUS_ERROR;
		if (!batch.done)
			return 0;
		for (size_t i = 0; i < batch.done; i++) {
			if (is_long)
				entry_import_long(&entries[i], &longs[i]);
			else
				entry_import(&entries[i], &shorts[i]);
		}
		if (visit(context, entries, batch.done))
			return STATUS_ERROR;
	}
}

void feed_start(struct feed *feed, unsigned long request, const char *set,
		__u32 flags)
{
	memset(feed, 0, offsetof(struct feed, lines));
	feed->set = device_target(set, flags);
	feed->request = request;
	feed->entry_size = sizeof(struct cuckoo_entry);
}

int feed_put(struct feed *feed, const struct entry *entry, uint64_t line)
{
	bool is_long = feed->entry_size == sizeof(struct cuckoo_entry_ext);

	if (!is_long && (entry->comment || entry->key.dev[0])) {
		feed_flush(feed);
		feed->entry_size = sizeof(struct cuckoo_entry_ext);
		is_long = true;
	}
	if (feed->error)
		return feed->error;
	if (is_long)
		entry_export_long(&feed->entries.longs[feed->count], entry);
	else
		entry_export(&feed->entries.shorts[feed->count], entry);
	feed->lines[feed->count++] = line;
	return feed->count == DEVICE_BATCH ? feed_flush(feed) : 0;
}

int feed_flush(struct feed *feed)
{
	struct cuckoo_batch batch = {
		.set = feed->set,
		.entries = (uintptr_t)&feed->entries,
		.entry_size = feed->entry_size,
		.count = feed->count,
	};

	if (feed->error || !feed->count)
		return feed->error;
	feed->error = device_call(feed->request, &batch);
	if (feed->error && batch.done < feed->count)
		feed->error_line = feed->lines[batch.done];
	feed->done += batch.done;
	feed->changed += batch.changed;
	feed->count = 0;
	return feed->error;
}
