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

static int feed_status(const struct feed *feed)
{
	return feed->error ?
		       fail("%s", device_reason(feed->error, feed->set.name)) :
		       0;
}

static int copy_entry(void *feed, const struct entry *entry)
{
	struct entry copy = *entry;

	copy.comment = NULL;
	feed_put(feed, &copy, 0);
	return feed_status(feed);
}

static int copy_entries(const char *from, const char *to)
{
	static struct feed feed;

	feed_start(&feed, CUCKOO_ADD, to, CUCKOO_F_STAGED);
	if (device_list(from, copy_entry, &feed))
		return STATUS_ERROR;
	feed_flush(&feed);
	return feed_status(&feed);
}

static int copy_set(const char *from, const char *to, __u32 note_flags)
{
	struct cuckoo_define_ext define = {
		device_target(to, CUCKOO_F_DEFINE | CUCKOO_F_RESTORE),
	};
	struct cuckoo_annotate annotate = {
		device_target(to, CUCKOO_F_STAGED),
		.note.flags = note_flags,
	};
	struct cuckoo_info_ext info;
	struct cuckoo_image image;
	int error = device_begin(from, &info, &image);

	if (error)
		return fail("%s", device_reason(error, from));
	define.spec = info.spec;
	if (device_do(CUCKOO_STAGE_EXT, &define) ||
	    device_do(CUCKOO_ANNOTATE, &annotate) ||
	    (spec_is_filter(&info.spec) ? copy_image(&image, &annotate.set) :
					  copy_entries(from, to)))
		return STATUS_ERROR;
	error = device_call(CUCKOO_COMMIT, NULL);
	return error ? fail("%s", device_reason(error, to)) : 0;
}

int device_copy(const char *from, const char *to, __u32 note_flags)
{
	int first = device_set_aside();
	int status = device_open() ?: copy_set(from, to, note_flags);

	device_take_back(first);
	return status;
}
