// SPDX-License-Identifier: GPL-2.0
/* The calls of /dev/cuckoo. */
#include <errno.h>
#include <fcntl.h>
#include <nfcuckoo.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <unistd.h>

/* The first whose structures have this header's form. */
#define OLDEST_ABI 2

struct nfcuckoo {
	int device;
};

const char *nfcuckoo_version(void)
{
	return RELEASE;
}

int nfcuckoo_open(struct nfcuckoo **handle)
{
	struct nfcuckoo *made = malloc(sizeof(*made));
	struct cuckoo_version version = {};
	int error;

	*handle = NULL;
	if (!made)
		return -ENOMEM;
	made->device = open(CUCKOO_DEVICE, O_RDWR | O_CLOEXEC);
	error = made->device < 0 ?
			-errno :
			nfcuckoo_call(made, CUCKOO_VERSION, &version);
	if (!error && version.abi < OLDEST_ABI)
		error = -ENOTTY;
	if (error)
		nfcuckoo_close(made);
	else
		*handle = made;
	return error;
}

void nfcuckoo_close(struct nfcuckoo *handle)
{
	if (handle && handle->device >= 0)
		close(handle->device);
	free(handle);
}

int nfcuckoo_call(struct nfcuckoo *handle, unsigned long request,
		  void *argument)
{
	return ioctl(handle->device, request, argument) < 0 ? -errno : 0;
}

struct cuckoo_target nfcuckoo_target(const char *set, uint32_t flags)
{
	struct cuckoo_target target = { .flags = flags };

	memcpy(target.name, set, strnlen(set, sizeof(target.name)));
	return target;
}

static int define(struct nfcuckoo *handle, unsigned long request,
		  const char *set, uint32_t flags,
		  const struct cuckoo_spec *spec)
{
	struct cuckoo_define argument = { nfcuckoo_target(set, flags), *spec };

	return nfcuckoo_call(handle, request, &argument);
}

int nfcuckoo_create(struct nfcuckoo *handle, const char *set,
		    const struct cuckoo_spec *spec)
{
	return define(handle, CUCKOO_CREATE, set, 0, spec);
}

int nfcuckoo_change(struct nfcuckoo *handle, const char *set,
		    const struct cuckoo_spec *spec)
{
	return define(handle, CUCKOO_CHANGE, set, 0, spec);
}

int nfcuckoo_flush(struct nfcuckoo *handle, const char *set)
{
	struct cuckoo_target target = nfcuckoo_target(set, 0);

	return nfcuckoo_call(handle, CUCKOO_FLUSH, &target);
}

int nfcuckoo_destroy(struct nfcuckoo *handle, const char *set)
{
	struct cuckoo_target target = nfcuckoo_target(set, 0);

	return nfcuckoo_call(handle, CUCKOO_DESTROY, &target);
}

int nfcuckoo_info(struct nfcuckoo *handle, const char *set, uint32_t flags,
		  struct cuckoo_info *info)
{
	*info = (struct cuckoo_info){ .set = nfcuckoo_target(set, flags) };
	return nfcuckoo_call(handle, CUCKOO_INFO, info);
}

int nfcuckoo_next_set(struct nfcuckoo *handle, uint32_t flags,
		      struct cuckoo_info *info)
{
	*info = (struct cuckoo_info){ .set.flags = flags | CUCKOO_F_NEXT,
				      .id = info->id };
	return nfcuckoo_call(handle, CUCKOO_INFO, info);
}

static int send_entries(struct nfcuckoo *handle, unsigned long request,
			struct cuckoo_target set, const void *entries,
			size_t size, size_t count,
			struct nfcuckoo_counts *counts)
{
	struct nfcuckoo_counts sum = {};
	int error = 0;

	while (!error && sum.done < count) {
		struct cuckoo_batch batch = {
			.set = set,
			.entries = (uintptr_t)entries + sum.done * size,
			.entry_size = size,
			.count = MIN(count - sum.done, CUCKOO_BATCH_MAX),
		};

		error = nfcuckoo_call(handle, request, &batch);
		sum.done += batch.done;
		sum.changed += batch.changed;
	}
	if (counts)
		*counts = sum;
	return error;
}

int nfcuckoo_add(struct nfcuckoo *handle, const char *set, uint32_t flags,
		 const struct cuckoo_entry_ext *entries, size_t count,
		 struct nfcuckoo_counts *counts)
{
	return send_entries(handle, CUCKOO_ADD, nfcuckoo_target(set, flags),
			    entries, sizeof(*entries), count, counts);
}

int nfcuckoo_add_bare(struct nfcuckoo *handle, const char *set, uint32_t flags,
		      const struct cuckoo_entry *entries, size_t count,
		      struct nfcuckoo_counts *counts)
{
	return send_entries(handle, CUCKOO_ADD, nfcuckoo_target(set, flags),
			    entries, sizeof(*entries), count, counts);
}

int nfcuckoo_del(struct nfcuckoo *handle, const char *set, uint32_t flags,
		 const struct cuckoo_entry_ext *entries, size_t count,
		 struct nfcuckoo_counts *counts)
{
	return send_entries(handle, CUCKOO_DEL, nfcuckoo_target(set, flags),
			    entries, sizeof(*entries), count, counts);
}

int nfcuckoo_deduct(struct nfcuckoo *handle, const char *set, uint32_t flags,
		    const struct cuckoo_entry_ext *entries, size_t count,
		    struct nfcuckoo_counts *counts)
{
	return send_entries(handle, CUCKOO_DEDUCT, nfcuckoo_target(set, flags),
			    entries, sizeof(*entries), count, counts);
}

int nfcuckoo_get(struct nfcuckoo *handle, const char *set, uint32_t flags,
		 struct cuckoo_entry_ext *entry)
{
	struct cuckoo_get get = { .set = nfcuckoo_target(set, flags),
				  .entry.key = entry->base.key };
	int error;

	memcpy(get.dev, entry->dev, sizeof(get.dev));
	error = nfcuckoo_call(handle, CUCKOO_GET, &get);
	if (error)
		return error;
	entry->base = get.entry;
	memcpy(entry->dev, get.dev, sizeof(get.dev));
	memcpy(entry->comment, get.comment, sizeof(get.comment));
	return 0;
}

int nfcuckoo_list(struct nfcuckoo *handle, const char *set, uint32_t flags,
		  struct cuckoo_entry_ext *entries, size_t *count)
{
	struct cuckoo_batch batch = {
		.set = nfcuckoo_target(set, flags),
		.entries = (uintptr_t)entries,
		.entry_size = sizeof(*entries),
		.count = MIN(*count, CUCKOO_BATCH_MAX),
	};
	int error = nfcuckoo_call(handle, CUCKOO_LIST, &batch);

	*count = batch.done;
	return error;
}

int nfcuckoo_attach(struct nfcuckoo *handle, const struct cuckoo_attach *attach)
{
	return nfcuckoo_call(handle, CUCKOO_ATTACH, (void *)attach);
}

int nfcuckoo_detach(struct nfcuckoo *handle, const struct cuckoo_detach *which)
{
	return nfcuckoo_call(handle, CUCKOO_DETACH, (void *)which);
}

int nfcuckoo_attachments(struct nfcuckoo *handle,
			 struct cuckoo_attach **attachments, size_t *count)
{
	struct cuckoo_attach *all =
		calloc(CUCKOO_ATTACHMENTS_MAX, sizeof(*all));
	struct cuckoo_attachments request = { (uintptr_t)all, sizeof(*all),
					      CUCKOO_ATTACHMENTS_MAX };
	int error = all ? nfcuckoo_call(handle, CUCKOO_ATTACHMENTS, &request) :
			  -ENOMEM;

	if (!error && request.count > CUCKOO_ATTACHMENTS_MAX)
		error = -E2BIG;
	if (error)
		free(all);
	*attachments = error ? NULL : all;
	*count = error ? 0 : request.count;
	return error;
}

int nfcuckoo_stage(struct nfcuckoo *handle, const char *set, uint32_t flags,
		   const struct cuckoo_spec *spec)
{
	return define(handle, CUCKOO_STAGE, set, flags | CUCKOO_F_DEFINE, spec);
}

int nfcuckoo_abort(struct nfcuckoo *handle)
{
	return nfcuckoo_call(handle, CUCKOO_ABORT, NULL);
}

int nfcuckoo_generation(struct nfcuckoo *handle, uint64_t *generation)
{
	return nfcuckoo_call(handle, CUCKOO_GENERATION, generation);
}

int nfcuckoo_commit(struct nfcuckoo *handle, struct nfcuckoo_commit *commit)
{
	struct cuckoo_apply request = {
		.generation = commit->generation,
		.edits = (uintptr_t)commit->edits,
		.edit_size = sizeof(*commit->edits),
		.edit_count = MIN(commit->edit_count, UINT32_MAX),
		.faulty_attachment = -1,
	};
	int error;

	if (commit->attachments) {
		request.flags = CUCKOO_APPLY_ATTACHMENTS;
		request.attachments = (uintptr_t)commit->attachments;
		request.attachment_size = sizeof(*commit->attachments);
		request.attachment_count =
			MIN(commit->attachment_count, UINT32_MAX);
	}
	error = nfcuckoo_call(handle, CUCKOO_APPLY, &request);
	commit->faulty_attachment = request.faulty_attachment;
	memcpy(commit->faulty_set, request.faulty_set,
	       sizeof(request.faulty_set));
	commit->added = request.added;
	return error;
}
