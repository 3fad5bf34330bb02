// SPDX-License-Identifier: GPL-2.0
/* Entries to and from the kernel. */
#include <errno.h>
#include <time.h>
#include "client/device.h"
#include "text/model.h"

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
	memset(to->comment, 0, sizeof(to->comment));
	if (from->comment)
		memcpy(to->comment, from->comment,
		       strnlen(from->comment, sizeof(to->comment) - 1));
}

static void entry_import(struct entry *to, const struct cuckoo_entry *from,
			 const char *dev, const char *comment)
{
	*to = (struct entry){
		.action = from->action,
		.timeout = from->timeout,
		.packets = from->packets,
		.bytes = from->bytes,
		.comment = *comment ? comment : NULL,
	};
	memcpy(&to->key, &from->key, sizeof(from->key));
	memcpy(to->key.dev, dev, sizeof(to->key.dev));
}

int device_get(const struct cuckoo_target *set, const struct key *key,
	       struct entry *entry)
{
	static struct cuckoo_get request;
	int error;

	request = (struct cuckoo_get){ *set };
	entry_export(&request.entry, &(struct entry){ .key = *key });
	memcpy(request.dev, key->dev, sizeof(request.dev));
	error = device_call(CUCKOO_GET, &request);
	entry_import(entry, &request.entry, request.dev, request.comment);
	return error;
}

static struct cuckoo_entry_ext listed[DEVICE_LONG_BATCH];
static int64_t listed_at;

static struct cuckoo_batch listing(const char *set, __u32 flags)
{
	return (struct cuckoo_batch){
		.set = device_target(set, flags),
		.entries = (uintptr_t)&listed,
		.entry_size = sizeof(*listed),
		.count = ARRAY_SIZE(listed),
	};
}

int device_begin(const char *set, struct cuckoo_info *info,
		 struct cuckoo_image *image)
{
	struct cuckoo_info after;
	int error, begun;

	do {
		struct cuckoo_batch batch = listing(set, CUCKOO_F_START);

		error = device_find(set, 0, info);
		if (error)
			return error;
		batch.count = 0;
		*image = (struct cuckoo_image){ .set = batch.set };
		begun = spec_is_filter(&info->spec) ?
				device_call(CUCKOO_READ_IMAGE, image) :
				device_call(CUCKOO_LIST, &batch);
		image->set.flags = 0;
		error = device_find(set, 0, &after);
	} while (!error &&
		 (after.id != info->id ||
		  memcmp(&after.spec, &info->spec, sizeof(after.spec))));
	return error ?: begun;
}

int device_list(const char *set,
		int (*visit)(void *context, const struct entry *entry),
		void *context)
{
	struct cuckoo_batch batch;

	do {
		batch = listing(set, 0);
		if (device_do(CUCKOO_LIST, &batch))
			return STATUS_ERROR;
		listed_at = time(NULL);
		for (size_t i = 0; i < batch.done; i++) {
			struct entry entry;

			entry_import(&entry, &listed[i].base, listed[i].dev,
				     listed[i].comment);
			if (visit(context, &entry))
				return STATUS_ERROR;
		}
	} while (batch.done);
	return 0;
}

int64_t device_listed_at(void)
{
	return listed_at;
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
	if (feed->count < (is_long ? DEVICE_LONG_BATCH : DEVICE_BATCH))
		return 0;
	return feed_flush(feed);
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
