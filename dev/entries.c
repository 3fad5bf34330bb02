// SPDX-License-Identifier: GPL-2.0
/* The calls that move entries, or a filter's array, in and out. */
#include <linux/mm.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "cuckoo_filter.h"
#include "dev/call.h"

/* Some of a batch's entries, in the kernel's memory. */
struct chunk {
	void *array;
	u32 count;
	u32 size; /* of an entry */
	bool texts;
	u8 __user *user; /* where the first of them is */
	u32 stride; /* and how far apart they are there */
};

/* Moves a chunk between the user's array and the set, and counts what is done. */
typedef int chunk_fn(struct cuckoo_call *call, struct chunk *chunk);

static struct cuckoo_entry *chunk_at(const struct chunk *chunk, u32 i)
{
	return chunk->array + i * chunk->size;
}

/* Runs until the array is done, or a chunk fails or gets nowhere. */
static int batch_in_chunks(struct cuckoo_call *call, chunk_fn *fn)
{
	struct cuckoo_batch *batch = &call->arg.batch;
	struct chunk chunk = {
		.texts = batch->entry_size != sizeof(struct cuckoo_entry),
		.stride = batch->entry_size,
	};
	u32 before, most;
	int err;

	chunk.size = cuckoo_entry_size(chunk.texts);
	if (chunk.stride < chunk.size || chunk.stride > CUCKOO_ENTRY_SIZE_MAX ||
	    batch->count > CUCKOO_BATCH_MAX)
		return -EINVAL;
	most = min(batch->count, CHUNK_BYTES / chunk.size);
	chunk.array = kvmalloc_array(most, chunk.size, GFP_CUCKOO_CALL);
	if (!chunk.array)
		return -ENOMEM;
	do {
		before = batch->done;
		chunk.count = min(batch->count - before, most);
		chunk.user = u64_to_user_ptr(batch->entries) +
			     (size_t)before * chunk.stride;
		err = cuckoo_resched_killable() ?: fn(call, &chunk);
	} while (!err && batch->done > before && batch->done < batch->count);
	kvfree(chunk.array);
	return err;
}

/* On an error, the chunk is cut short before the entry that caused it. */
static int chunk_from_user(struct chunk *chunk)
{
	int err = 0;
	u32 i;

	if (chunk->stride == chunk->size &&
	    !copy_from_user(chunk->array, chunk->user,
			    chunk->count * chunk->size))
		return 0;
	for (i = 0; i < chunk->count; i++) {
		err = copy_struct_from_user(chunk_at(chunk, i), chunk->size,
					    chunk->user + i * chunk->stride,
					    chunk->stride);
		if (err)
			break;
	}
	chunk->count = i;
	return err;
}

static int chunk_to_user(const struct chunk *chunk)
{
	u32 i;

	if (chunk->stride == chunk->size)
		return copy_to_user(chunk->user, chunk->array,
				    chunk->count * chunk->size) ?
			       -EFAULT :
			       0;
	for (i = 0; i < chunk->count; i++)
		if (copy_to_user(chunk->user + i * chunk->stride,
				 chunk_at(chunk, i), chunk->size))
			return -EFAULT;
	return 0;
}

/* As chunk_from_user(). A packet may meet an entry the moment that it is in. */
static int chunk_enable_rejects(struct chunk *chunk)
{
	int err;
	u32 i;

	for (i = 0; i < chunk->count; i++) {
		if (chunk_at(chunk, i)->action.type != CUCKOO_ACTION_REJECT)
			continue;
		err = cuckoo_reject_enable();
		if (err)
			chunk->count = i;
		return err;
	}
	return 0;
}

static int chunk_write(struct cuckoo_call *call, struct chunk *chunk,
		       bool adding)
{
	struct cuckoo_contents *contents = call->contents;
	struct cuckoo_batch *batch = &call->arg.batch;
	int ret = 0, cut = chunk_from_user(chunk);
	u32 i;

	if (adding)
		cut = chunk_enable_rejects(chunk) ?: cut;
	if (down_read_killable(&contents->writers))
		return -EINTR;
	for (i = 0; i < chunk->count; i++) {
		ret = adding ?
			      cuckoo_entry_add(contents, chunk_at(chunk, i),
					       chunk->texts, batch->set.flags) :
			      cuckoo_entry_del(contents, chunk_at(chunk, i),
					       chunk->texts);
		if (ret < 0)
			break;
		batch->done++;
		batch->changed += ret;
	}
	up_read(&contents->writers);
	return ret < 0 ? ret : cut;
}

static int chunk_add(struct cuckoo_call *call, struct chunk *chunk)
{
	return chunk_write(call, chunk, true);
}

static int chunk_del(struct cuckoo_call *call, struct chunk *chunk)
{
	return chunk_write(call, chunk, false);
}

/* Under the commit lock, the counts are not on their way to new contents. */
static int chunk_deduct(struct cuckoo_call *call, struct chunk *chunk)
{
	struct cuckoo_batch *batch = &call->arg.batch;
	struct cuckoo_net *cn = call->client->cn;
	int ret, cut = chunk_from_user(chunk);
	struct cuckoo_set *set;
	u32 i;

	if (mutex_lock_killable(&cn->commit_lock))
		return -EINTR;
	set = cuckoo_sets_find(&cn->sets, batch->set.name);
	ret = set ? 0 : -ENOENT;
	for (i = 0; i < chunk->count && ret >= 0; i++) {
		ret = cuckoo_entry_deduct(cuckoo_set_def(set)->contents,
					  chunk_at(chunk, i), chunk->texts);
		batch->done += ret >= 0;
		batch->changed += ret > 0;
	}
	mutex_unlock(&cn->commit_lock);
	return ret < 0 ? ret : cut;
}

/* It stays within one part, so that what cannot be delivered is listed again. */
static int chunk_list(struct cuckoo_call *call, struct chunk *chunk)
{
	struct cuckoo_listing *listing = &call->client->listing;
	struct cuckoo_found found;
	u32 first, filled = 0;
	int ret;

	if (!chunk->texts && listing->contents->layout.fields & CUCKOO_DEV)
		return -E2BIG;
	ret = chunk->count ? cuckoo_listing_next(listing, &found) : 0;
	if (ret <= 0)
		return ret;
	first = listing->at - 1;
	do
		cuckoo_found_export(listing->contents, &found,
				    chunk_at(chunk, filled++), chunk->texts);
	while (filled < chunk->count && cuckoo_listing_step(listing, &found));
	chunk->count = filled;
	ret = chunk_to_user(chunk);
	if (ret)
		listing->at = first;
	else
		call->arg.batch.done += filled;
	return ret;
}

int cuckoo_do_add(struct cuckoo_call *call)
{
	return batch_in_chunks(call, chunk_add);
}

int cuckoo_do_del(struct cuckoo_call *call)
{
	return batch_in_chunks(call, chunk_del);
}

int cuckoo_do_deduct(struct cuckoo_call *call)
{
	return batch_in_chunks(call, chunk_deduct);
}

int cuckoo_do_get(struct cuckoo_call *call)
{
	void *entry = (u8 *)&call->arg + offsetof(struct cuckoo_get, entry);

	static_assert(sizeof(struct cuckoo_get) -
			      offsetof(struct cuckoo_get, entry) ==
		      sizeof(struct cuckoo_entry_ext));
	return cuckoo_entry_get(call->contents, entry);
}

/* Sees that the file is reading a table, or else a copy of a filter. */
static int reading_continue(struct cuckoo_call *call, bool filter)
{
	struct cuckoo_listing *listing = &call->client->listing;
	struct cuckoo_contents *contents;

	if (!(call->arg.target.flags & CUCKOO_F_START))
		return listing->contents &&
				       !!listing->contents->filter == filter ?
			       0 :
			       -EINVAL;
	if (cuckoo_call_open(call, NULL))
		return -ENOENT;
	if (!!call->contents->filter != filter)
		return -EOPNOTSUPP;
	cuckoo_listing_end(listing);
	contents = filter ? cuckoo_contents_copy(call->contents) :
			    cuckoo_contents_get(call->contents);
	if (IS_ERR(contents))
		return PTR_ERR(contents);
	cuckoo_listing_start(listing, contents);
	cuckoo_contents_put(contents);
	return 0;
}

int cuckoo_do_list(struct cuckoo_call *call)
{
	return reading_continue(call, false) ?:
					       batch_in_chunks(call, chunk_list);
}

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
	chunk = kvmalloc(min(image->length, CHUNK_BYTES), GFP_CUCKOO_CALL);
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
	int err = reading_continue(call, true);
	struct cuckoo_filter *filter;

	if (err)
		return err;
	filter = call->client->listing.contents->filter;
	cuckoo_filter_seed(filter, call->arg.image.seed);
	return image_move(filter, &call->arg.image, false);
}

int cuckoo_do_write_image(struct cuckoo_call *call)
{
	if (!(call->arg.target.flags & CUCKOO_F_STAGED))
		return -EINVAL;
	if (!call->contents->filter)
		return -EOPNOTSUPP;
	return image_move(call->contents->filter, &call->arg.image, true);
}
