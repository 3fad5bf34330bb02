/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What some of a namespace's sets are to be. A saved state, a description, a dump and
 * a list each become one, and state/plan.h puts it in force. Nothing here prints.
 */
#ifndef CUCKOOCTL_STATE_H
#define CUCKOOCTL_STATE_H

#include "text/model.h"

struct wanted_set {
	/* Its name, definition and note. The flags say what becomes of its entries. */
	struct cuckoo_edit edit;
	/* These two are the plan's. */
	const struct cuckoo_info *live; /* NULL if it is new */
	struct cuckoo_compare difference;
};

/* Zeroed at first. Large: keep it off the stack. */
struct state {
	struct wanted_set sets[CUCKOO_SETS_MAX];
	size_t set_count;
	void *names; /* a tree of them */
	/* In their order, with room for one that is being read. */
	struct cuckoo_attach attachments[CUCKOO_ATTACHMENTS_MAX + 1];
	size_t attachment_count;
};

#define for_each_wanted(set, state)                  \
	for (struct wanted_set *set = (state)->sets; \
	     set < (state)->sets + (state)->set_count; set++)

/* For a valid name that it lacks. Returns NULL when it is full. */
struct wanted_set *state_add(struct state *state, const char *name,
			     __u32 flags);
struct wanted_set *state_find(const struct state *state, const char *name);
void state_free(struct state *state);

static inline const char *wanted_name(const struct wanted_set *set)
{
	return set->edit.set.name;
}

static inline bool wanted_appends(const struct wanted_set *set)
{
	return set->edit.set.flags & CUCKOO_F_KEEP &&
	       set->edit.set.flags & CUCKOO_F_STAGED;
}

static inline bool wanted_redefines(const struct wanted_set *set)
{
	return !set->live || memcmp(&set->edit.spec, &set->live->spec,
				    sizeof(set->edit.spec));
}

static inline bool wanted_refills(const struct wanted_set *set)
{
	return set->difference.came || set->difference.went ||
	       set->difference.changed;
}

#endif
