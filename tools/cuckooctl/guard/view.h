/* SPDX-License-Identifier: GPL-2.0 */
/* A set as it will be after a change that has yet to be made. */
#ifndef CUCKOOCTL_VIEW_H
#define CUCKOOCTL_VIEW_H

#include "client/attachments.h"

enum change_kind {
	CHANGE_NONE, /* to the contents, that is */
	CHANGE_ADD,
	CHANGE_DELETE,
	CHANGE_FLUSH,
	CHANGE_MERGE, /* of what is staged under @set */
	CHANGE_COMMIT, /* of all that is staged; in the first only */
	CHANGE_KEEP, /* after that one: but not of what is staged under @set */
};

struct change {
	enum change_kind kind;
	const char *set;
	struct entry *entries; /* added or deleted */
	size_t count;
	/* NULL if it stays. With it, @set may be new. */
	const struct cuckoo_spec *spec;
	/* NULL if they stay. Only the first change gives them. */
	struct attachments *attachments;
	const struct change *next; /* made along with this one */
};

struct view {
	struct cuckoo_target set; /* holds its entries; no name if it is new */
	struct cuckoo_spec spec;
	uint64_t entries; /* roughly, and without the change */
	bool filling; /* the change adds to it */
	const struct change *changes;
	const char *name;
};

/* These return an errno, and ENODATA for a miss. @change is NULL for none. */
int view_open(struct view *view, const char *set, const struct change *change);
/* The entry's action is never the default. Its comment lasts until the next call. */
int view_get(const struct view *view, const struct key *key,
	     struct entry *entry);

static inline bool view_is_empty(const struct view *view)
{
	return !view->entries && !view->filling && !spec_is_meter(&view->spec);
}

/* Steps @info, which starts as zeros, through the live sets. It waits for no sweep. */
bool view_next_set(struct cuckoo_info *info);

#endif
