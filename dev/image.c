// SPDX-License-Identifier: GPL-2.0
/* The calls that move a filter's array in and out. */
#include <linux/mm.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "cuckoo_filter.h"
#include "dev/call.h"

/* Copies the piece through @chunk, which spares the filter any user memory. */
static int image_move(struct cuckoo_filter *filter, struct cuckoo_image *image,
		      bool writing)
{
	u8 __user *user = u64_to_user_ptr(image->data);
	u32 done = 0, length;
	int err = 0;
	u8 *chunk;

	image->size = cuckoo_filter_size(filter);
	if (image->reserved || image->offset > image->size ||
	    image->length > image->size - image->offset)
		return -EINVAL;
	chunk = kvmalloc(min(image->length, CHUNK_BYTES), GFP_CALL);
	if (!chunk)
		return -ENOMEM;
	do {
		size_t offset = image->offset + done;

		length = min(image->length - done, CHUNK_BYTES);
		if (!writing) {
			memcpy(chunk, filter->data + offset, length);
			err = copy_to_user(user + done, chunk, length);
		} else {
			err = copy_from_user(chunk, user + done, length);
			if (!err)
				cuckoo_filter_write(filter, image->seed, offset,
						    chunk, length);
		}
		err = err ? -EFAULT : cuckoo_resched_killable();
		done += length;
	} while (!err && done < image->length);
	kvfree(chunk);
	return err;
}

int cuckoo_do_read_image(struct cuckoo_call *call)
{
	struct cuckoo_client *client = call->client;
	struct cuckoo_filter *clone;
	int err;

	if (call->arg.target.flags & CUCKOO_F_START) {
		err = cuckoo_call_open(call, NULL);
		if (err)
			return err;
		if (!call->contents->filter)
			return -EOPNOTSUPP;
		cuckoo_client_stop_reading(client);
		clone = cuckoo_filter_clone(call->contents->filter);
		if (IS_ERR(clone))
			return PTR_ERR(clone);
		client->image = clone;
	}
	if (!client->image)
		return -EINVAL;
	cuckoo_filter_seed(client->image, call->arg.image.seed);
	return image_move(client->image, &call->arg.image, false);
}

int cuckoo_do_write_image(struct cuckoo_call *call)
{
	if (!(call->arg.target.flags & CUCKOO_F_STAGED))
		return -EINVAL;
	if (!call->contents->filter)
		return -EOPNOTSUPP;
	return image_move(call->contents->filter, &call->arg.image, true);
}
