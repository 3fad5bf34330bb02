// SPDX-License-Identifier: GPL-2.0
#include <sys/param.h>
#include "client/device.h"
#include "text/model.h"

static int copy_image(struct cuckoo_image *from, const struct cuckoo_target *to)
{
	static __u8 piece[1 << 16];

	from->data = (uintptr_t)piece;
	for (; from->offset < from->size; from->offset += from->length) {
		struct cuckoo_image image;

		from->length = MIN(from->size - from->offset, sizeof(piece));
		if (device_do(CUCKOO_READ_IMAGE, from))
			return STATUS_ERROR;
		image = *from;
		image.set = *to;
		if (device_do(CUCKOO_WRITE_IMAGE, &image))
			return STATUS_ERROR;
	}
	return 0;
}

static int copy_entry(void *context, const struct entry *entry)
{
	struct feed *feed = context;
	struct entry copy = *entry;

	copy.comment = NULL;
	return device_status(feed_put(feed, &copy, 0), feed->set.name);
}

static int copy_entries(const char *from, const char *to)
{
	static struct feed feed;

	feed_start(&feed, CUCKOO_ADD, to, CUCKOO_F_STAGED);
	return device_list(from, copy_entry, &feed) ?:
		       device_status(feed_flush(&feed), to);
}

static int copy_set(const char *from, const char *to, __u32 note_flags)
{
	struct cuckoo_annotate annotate = {
		device_target(to, CUCKOO_F_STAGED),
		.note.flags = note_flags,
	};
	struct cuckoo_info info;
	struct cuckoo_image image;
	int error = device_begin(from, &info, &image);

	if (error)
		return device_status(error, from);
	if (device_stage(to, CUCKOO_F_RESTORE, &info.spec) ||
	    device_do(CUCKOO_ANNOTATE, &annotate) ||
	    (spec_is_filter(&info.spec) ? copy_image(&image, &annotate.set) :
					  copy_entries(from, to)))
		return STATUS_ERROR;
	return device_commit(to);
}

int device_copy(const char *from, const char *to, __u32 note_flags)
{
	int first = device_set_aside();
	int status = device_open() ?: copy_set(from, to, note_flags);

	device_take_back(first);
	return status;
}
