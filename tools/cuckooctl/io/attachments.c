// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>
#include <stdlib.h>
#include "io/attachments.h"
#include "io/device.h"
#include "io/tree.h"

static bool runs_before(const struct cuckoo_attach *a,
			const struct cuckoo_attach *b)
{
	static const int rank[] = {
		[CUCKOO_HOOK_INGRESS] = 0,     [CUCKOO_HOOK_BRIDGE] = 1,
		[CUCKOO_HOOK_PREROUTING] = 2,  [CUCKOO_HOOK_INPUT] = 3,
		[CUCKOO_HOOK_FORWARD] = 4,     [CUCKOO_HOOK_OUTPUT] = 5,
		[CUCKOO_HOOK_POSTROUTING] = 6, [CUCKOO_HOOK_EGRESS] = 7,
		[CUCKOO_HOOK_XDP] = -1,
	};

	if (a->hook != b->hook)
		return rank[a->hook] < rank[b->hook];
	return a->priority < b->priority;
}

/* By insertion, since qsort() need not keep the order of equals. */
void attachments_sort(struct attachments *list)
{
	for (size_t sorted = 1; sorted < list->count; sorted++) {
		struct cuckoo_attach attach = list->at[sorted];
		size_t i = sorted;

		for (; i && runs_before(&attach, &list->at[i - 1]); i--)
			list->at[i] = list->at[i - 1];
		list->at[i] = attach;
	}
}

static void make_room(struct attachments *list, size_t count)
{
	list->at = allocated(reallocarray(list->at, count, sizeof(*list->at)));
}

int attachments_read(struct attachments *list)
{
	attachments_free(list);
	return device_open() ?:
		       device_status(-nfcuckoo_attachments(device, &list->at,
							   &list->count),
				     "");
}

void attachments_copy(struct attachments *to, const struct attachments *from)
{
	make_room(to, from->count + 1);
	to->count = from->count;
	memcpy(to->at, from->at, from->count * sizeof(*from->at));
}

void attachments_free(struct attachments *list)
{
	free(list->at);
	*list = (struct attachments){};
}

struct cuckoo_attach *attachments_find(const struct attachments *list,
				       const struct cuckoo_attach *attach)
{
	for (size_t i = 0; i < list->count; i++)
		if (cuckoo_attach_same(&list->at[i], attach))
			return &list->at[i];
	return NULL;
}

static int identity_order(const void *first, const void *second)
{
	const struct cuckoo_attach *a = first, *b = second;

	return strcmp(a->set.name, b->set.name) ?:
		       strcmp(a->dev, b->dev)	?:
		       strcmp(a->name, b->name) ?:
						  (int)(a->hook - b->hook);
}

struct attachment_index attachment_index_of(const struct attachments *list)
{
	struct attachment_index index = {};

	for (size_t i = 0; i < list->count; i++)
		attachment_index_add(&index, &list->at[i]);
	return index;
}

const struct cuckoo_attach *
attachment_index_add(struct attachment_index *index,
		     const struct cuckoo_attach *attach)
{
	return allocated(tree_add(&index->root, attach, identity_order));
}

const struct cuckoo_attach *
attachment_index_find(const struct attachment_index *index,
		      const struct cuckoo_attach *attach)
{
	return tree_find(&index->root, attach, identity_order);
}

void attachment_index_free(struct attachment_index *index)
{
	tree_free(index->root);
}

void attachments_append(struct attachments *list,
			const struct cuckoo_attach *attach)
{
	list->at = array_grow(list->at, list->count, sizeof(*attach));
	list->at[list->count++] = *attach;
}

void attachments_put(struct attachments *list,
		     const struct cuckoo_attach *attach)
{
	struct cuckoo_attach *old = attachments_find(list, attach);
	size_t place;

	if (old &&
	    !(attach->flags & (CUCKOO_ATTACH_FIRST | CUCKOO_ATTACH_LAST))) {
		*old = *attach;
		return;
	}
	if (old)
		attachments_remove(list, old);
	make_room(list, list->count + 1);
	place = attach->flags & CUCKOO_ATTACH_FIRST ? 0 : list->count;
	memmove(list->at + place + 1, list->at + place,
		(list->count++ - place) * sizeof(*attach));
	list->at[place] = *attach;
}

void attachments_remove(struct attachments *list, struct cuckoo_attach *attach)
{
	list->count--;
	memmove(attach, attach + 1,
		(list->at + list->count - attach) * sizeof(*attach));
}

bool attachments_take(struct attachments *list,
		      const struct cuckoo_detach *which)
{
	size_t count = list->count;

	list->count = 0;
	for (size_t i = 0; i < count; i++)
		if (!cuckoo_detach_takes(which, &list->at[i]))
			list->at[list->count++] = list->at[i];
	return list->count < count;
}

struct cuckoo_detach detach_request(const struct cuckoo_attach *attach,
				    __u32 flags)
{
	struct cuckoo_detach request = {
		.set = attach->set,
		.hook = attach->hook,
		.flags = flags,
	};

	memcpy(request.dev, attach->dev, sizeof(request.dev));
	memcpy(request.name, attach->name, sizeof(request.name));
	return request;
}

const char *place_format(char *out, const struct cuckoo_attach *attach)
{
	struct buffer text = buffer_on(out, TEXT_MAX);

	buffer_add(&text, hook_names[attach->hook]);
	if (attach->dev[0])
		buffer_printf(&text, " on %s", DEV(attach->dev));
	return out;
}

const char *attachment_label(char *out, const struct cuckoo_attach *attach)
{
	struct buffer text = buffer_on(out, TEXT_MAX);

	buffer_printf(&text, attach->name[0] ? "'%s' (%s)" : "'%s'",
		      attach->set.name, attach->name);
	buffer_printf(&text, " at %s", PLACE(attach));
	return out;
}
