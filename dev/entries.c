// SPDX-License-Identifier: GPL-2.0
/* The calls that move entries in and out. */
#include <linux/mm.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "dev/call.h"
#include "hook/reject.h"
#include "set/kind.h"

/* Moves some entries between @chunk and the user's array, and counts them done. */
typedef int chunk_fn(struct cuckoo_call *call, struct cuckoo_entries *chunk,
		     u8 __user *user);

/* Runs until the array is done, or a chunk fails or gets nowhere. */
static int batch_in_chunks(struct cuckoo_call *call, chunk_fn *fn)
{
	struct cuckoo_batch *batch = &call->arg.batch;
	u8 __user *user = u64_to_user_ptr(batch->entries);
	struct cuckoo_entries chunk = {
		.long_form = batch->entry_size != sizeof(struct cuckoo_entry),
	};
	u32 size = cuckoo_entry_size(chunk.long_form);
	u32 before, most = min(batch->count, CHUNK_BYTES / size);
	int err;

	if (batch->entry_size < size ||
	    batch->entry_size > CUCKOO_ENTRY_SIZE_MAX ||
	    batch->count > CUCKOO_BATCH_MAX)
		return -EINVAL;
	chunk.array = kvmalloc_array(most, size, GFP_CALL);
	if (!chunk.array)
		return -ENOMEM;
	do {
		before = batch->done;
		chunk.count = min(batch->count - before, most);
		err = cuckoo_resched_killable();
		if (!err)
			err = fn(call, &chunk,
				 user + (size_t)before * batch->entry_size);
	} while (!err && batch->done > before && batch->done < batch->count);
	kvfree(chunk.array);
	return err;
}

/* On an error, the chunk is cut short before the entry that caused it. */
static int chunk_from_user(struct cuckoo_entries *chunk, u8 __user *user,
			   size_t stride)
{
	size_t size = cuckoo_entry_size(chunk->long_form);
	int err = 0;
	u32 i;

	if (stride == size &&
	    !copy_from_user(chunk->array, user, chunk->count * size))
		return 0;
	for (i = 0; i < chunk->count; i++, user += stride) {
		err = copy_struct_from_user(cuckoo_entries_at(chunk, i), size,
					    user, stride);
		if (err)
			break;
	}
	chunk->count = i;
	return err;
}

/* Likewise. A packet may meet an entry the moment that it is in. */
static int chunk_enable_rejects(struct cuckoo_entries *chunk)
{
	int err;
	u32 i;

	for (i = 0; i < chunk->count; i++) {
		if (cuckoo_entries_at(chunk, i)->action.type !=
		    CUCKOO_ACTION_REJECT)
			continue;
		err = cuckoo_reject_enable();
		if (err)
			chunk->count = i;
		return err;
	}
	return 0;
}

static int chunk_write(struct cuckoo_call *call, struct cuckoo_entries *chunk,
		       u8 __user *user, bool adding)
{
	struct cuckoo_contents *contents = call->contents;
	struct cuckoo_batch *batch = &call->arg.batch;
	int err, cut;

	cut = chunk_from_user(chunk, user, batch->entry_size);
	if (adding)
		cut = chunk_enable_rejects(chunk) ?: cut;
	if (down_read_killable(&contents->writers))
		return -EINTR;
	err = adding ? cuckoo_entries_add(contents, chunk, batch) :
		       cuckoo_entries_del(contents, chunk, batch);
	up_read(&contents->writers);
	return err ?: cut;
}

static int chunk_add(struct cuckoo_call *call, struct cuckoo_entries *chunk,
		     u8 __user *user)
{
	return chunk_write(call, chunk, user, true);
}

static int chunk_del(struct cuckoo_call *call, struct cuckoo_entries *chunk,
		     u8 __user *user)
{
	return chunk_write(call, chunk, user, false);
}

static int chunk_to_user(const struct cuckoo_entries *chunk, u8 __user *user,
			 size_t stride)
{
	size_t size = cuckoo_entry_size(chunk->long_form);
	u32 i;

	if (stride == size)
		return copy_to_user(user, chunk->array, chunk->count * size) ?
			       -EFAULT :
			       0;
	for (i = 0; i < chunk->count; i++, user += stride)
		if (copy_to_user(user, cuckoo_entries_at(chunk, i), size))
			return -EFAULT;
	return 0;
}

static int chunk_list(struct cuckoo_call *call, struct cuckoo_entries *chunk,
		      u8 __user *user)
{
	struct cuckoo_listing *listing = &call->client->listing;
	int ret = cuckoo_listing_read(listing, chunk);

	if (ret < 0)
		return ret;
	chunk->count = ret;
	ret = chunk_to_user(chunk, user, call->arg.batch.entry_size);
	if (ret)
		return ret;
	cuckoo_listing_advance(listing);
	call->arg.batch.done += chunk->count;
	return 0;
}

int cuckoo_do_add(struct cuckoo_call *call)
{
	return batch_in_chunks(call, chunk_add);
}

int cuckoo_do_del(struct cuckoo_call *call)
{
	return batch_in_chunks(call, chunk_del);
}

int cuckoo_do_get(struct cuckoo_call *call)
{
	return cuckoo_entry_get(call->contents, &call->arg.get.entry, true);
}

int cuckoo_do_list(struct cuckoo_call *call)
{
	struct cuckoo_listing *listing = &call->client->listing;
	int err;

	if (call->arg.target.flags & CUCKOO_F_START) {
		err = cuckoo_call_open(call, NULL);
		if (err)
			return err;
		if (!call->contents->kind->snapshot)
			return -EOPNOTSUPP;
		cuckoo_client_stop_reading(call->client);
		cuckoo_listing_start(listing, call->contents);
	}
	return listing->contents ? batch_in_chunks(call, chunk_list) : -EINVAL;
}
