// SPDX-License-Identifier: GPL-2.0
/* Entries to and from the kernel. */
#include <errno.h>
#include <time.h>
#include "io/device.h"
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

static struct entry entry_import(const struct cuckoo_entry_ext *from)
{
	return (struct entry){
		.key = key_import(&from->base.key, from->dev),
		.action = from->base.action,
		.timeout = from->base.timeout,
		.packets = from->base.packets,
		.bytes = from->base.bytes,
		.comment = *from->comment ? from->comment : NULL,
	};
}

int device_get(const struct cuckoo_target *set, const struct key *key,
	       struct entry *entry)
{
	static struct cuckoo_entry_ext found;
	int error;

	key_export(&found.base.key, found.dev, key);
	error = -nfcuckoo_get(device, set->name, set->flags, &found);
	*entry = error ? (struct entry){} : entry_import(&found);
	return error;
}

static int64_t listed_at;

int device_begin(const char *set, struct cuckoo_info *info,
		 struct cuckoo_image *image)
{
	struct cuckoo_info after;
	int error, begun;

	device_holds = true;
	do {
		error = device_find(set, 0, info);
		if (error)
			return error;
		*image = (struct cuckoo_image){ nfcuckoo_target(
			set, CUCKOO_F_START) };
		begun = spec_is_filter(&info->spec) ?
				device_call(CUCKOO_READ_IMAGE, image) :
				-nfcuckoo_list(device, set, CUCKOO_F_START,
					       NULL, &(size_t){ 0 });
		image->set.flags = 0;
		error = device_find(set, 0, &after);
	} while (!error &&
		 (after.id != info->id ||
		  memcmp(&after.spec, &info->spec, sizeof(after.spec))));
	return error ?: begun;
}

int device_list(const char *set, __u32 flags, entry_visit_fn *visit,
		void *context)
{
	static struct cuckoo_entry_ext listed[DEVICE_LONG_BATCH];
	size_t count;

	device_holds = true;
	do {
		count = ARRAY_SIZE(listed);
		if (device_status(-nfcuckoo_list(device, set, flags, listed,
						 &count),
				  set))
			return STATUS_ERROR;
		flags = 0;
		listed_at = time(NULL);
		for (size_t i = 0; i < count; i++) {
			struct entry entry = entry_import(&listed[i]);

			if (visit(context, &entry))
				return STATUS_ERROR;
		}
	} while (count);
	return 0;
}

int64_t device_listed_at(void)
{
	return listed_at;
}

void queue_start(struct queue *queue, bool deleting, const char *set,
		 __u32 flags)
{
	memset(queue, 0, offsetof(struct queue, lines));
	queue->set = nfcuckoo_target(set, flags);
	queue->deleting = deleting;
	queue->texts = deleting;
}

int queue_put(struct queue *queue, const struct entry *entry, uint64_t line)
{
	if (!queue->texts && (entry->comment || entry->key.dev[0])) {
		queue_flush(queue);
		queue->texts = true;
	}
	if (queue->error)
		return queue->error;
	if (queue->texts)
		entry_export_long(&queue->entries.longs[queue->count], entry);
	else
		entry_export(&queue->entries.shorts[queue->count], entry);
	queue->lines[queue->count++] = line;
	if (queue->count < (queue->texts ? DEVICE_LONG_BATCH : DEVICE_BATCH))
		return 0;
	return queue_flush(queue);
}

int queue_flush(struct queue *queue)
{
	const struct cuckoo_target *set = &queue->set;
	struct nfcuckoo_counts counts;

	if (queue->error || !queue->count)
		return queue->error;
	if (queue->texts)
		queue->error = -(queue->deleting ? nfcuckoo_del : nfcuckoo_add)(
			device, set->name, set->flags, queue->entries.longs,
			queue->count, &counts);
	else
		queue->error = -nfcuckoo_add_bare(device, set->name, set->flags,
						  queue->entries.shorts,
						  queue->count, &counts);
	if (queue->error && counts.done < queue->count)
		queue->error_line = queue->lines[counts.done];
	queue->done += counts.done;
	queue->changed += counts.changed;
	queue->count = 0;
	return queue->error;
}
