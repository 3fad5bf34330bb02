// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdlib.h>
#include "io/device.h"
#include "io/overview.h"
#include "io/tree.h"

/* A struct cuckoo_info starts with its name. */
static int name_order(const void *a, const void *b)
{
	return strcmp(a, b);
}

const struct cuckoo_info *overview_find(const struct overview *overview,
					const char *set)
{
	const struct cuckoo_info *info =
		tree_find(&overview->names, set, name_order);

	return info && info->id ? info : NULL;
}

static int sets_read(struct overview *overview, __u32 flags)
{
	struct cuckoo_info info = {};
	int error;

	if (device_open())
		return STATUS_ERROR;
	while (!(error = -nfcuckoo_next_set(device, flags, &info))) {
		overview->sets = array_grow(overview->sets, overview->count,
					    sizeof(info));
		overview->sets[overview->count++] = info;
	}
	return error == ENOENT ? 0 : device_status(error, "");
}

int overview_read(struct overview *overview, const char *set, __u32 flags)
{
	struct attachments *list = &overview->attachments;
	bool attached = false;
	size_t kept = 0;

	if (set) {
		overview->named = true;
		overview->count = 1;
		overview->sets = allocated(malloc(sizeof(*overview->sets)));
		if (device_info(set, flags, overview->sets))
			return STATUS_ERROR;
	} else if (sets_read(overview, flags)) {
		return STATUS_ERROR;
	}
	/* A set that was destroyed and made again meanwhile has been met twice. */
	for (size_t i = 0; i < overview->count; i++) {
		struct cuckoo_info *info = &overview->sets[kept];

		*info = overview->sets[i];
		attached |= info->attachments;
		kept += allocated(tree_add(&overview->names, info,
					   name_order)) == info;
	}
	overview->count = kept;
	if (attached && attachments_read(list))
		return STATUS_ERROR;
	for (size_t i = list->count; i--;)
		if (!overview_find(overview, list->at[i].set.name))
			attachments_remove(list, &list->at[i]);
	return 0;
}

void overview_free(struct overview *overview)
{
	attachments_free(&overview->attachments);
	tree_free(overview->names);
	free(overview->sets);
	*overview = (struct overview){};
}
