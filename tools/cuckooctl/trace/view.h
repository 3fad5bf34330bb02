/* SPDX-License-Identifier: GPL-2.0 */
/* A set as it will be after a change that has yet to be made. */
#ifndef CUCKOOCTL_VIEW_H
#define CUCKOOCTL_VIEW_H

#include "io/attachments.h"

/* A commit, or else entries that are added to one set or deleted from it. */
struct change {
	struct cuckoo_edit *edits; /* each has its spec, even if that is staged */
	size_t edit_count;
	struct attachments
		*attachments; /* all that are to be; NULL if they stay */

	const struct cuckoo_info *set;
	const struct entry *entries;
	size_t entry_count;
	bool deleting;
};

struct view {
	struct cuckoo_target
		set; /* holds its entries; no name if it starts empty */
	struct cuckoo_spec spec;
	uint64_t entries; /* roughly, and without what is added or deleted */
	bool appending; /* it gets what is staged too */
	const struct change *change; /* if its entries are for this set */
	const char *name;
};

/* These return an errno, and ENODATA for a miss. @change is NULL for none. */
int view_open(struct view *view, const char *set, const struct change *change);
/* The entry's action is never the default. Its comment lasts until the next call. */
int view_get(const struct view *view, const struct key *key,
	     struct entry *entry);

static inline bool view_is_empty(const struct view *view)
{
	return !view->entries && !view->appending &&
	       (!view->change || view->change->deleting) &&
	       !spec_is_meter(&view->spec);
}

/* Steps @info, which starts as zeros, through the live sets. It waits for no sweep. */
bool view_next_set(struct cuckoo_info *info);

#endif
