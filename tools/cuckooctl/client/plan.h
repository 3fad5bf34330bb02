/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The fewest calls that give some sets exactly the attachments wanted, in that
 * order. New ones come before old ones go, so no set is ever off a hook that it is
 * to stay on. An int is an exit status.
 */
#ifndef CUCKOOCTL_PLAN_H
#define CUCKOOCTL_PLAN_H

#include "client/attachments.h"

/* Zeroed at first. */
struct plan {
	struct attachments before, after; /* of the whole namespace */
	struct attachments puts; /* new, changed or moved, in the order to send */
	struct attachments stale;
};

/*
 * Changes nothing. The sets for which @owns is false keep what they have: to be
 * among the @wanted only gives one of theirs its place.
 */
int plan_make(struct plan *plan, const struct attachments *wanted,
	      bool (*owns)(const void *context, const char *set),
	      const void *context);
void plan_free(struct plan *plan);

/* One hook that the kernel lacks is no reason to leave the others bare: it goes on. */
int plan_attach(const struct plan *plan);
/* One that is already gone is no error. */
int plan_detach_one(const struct cuckoo_attach *attach);
int plan_detach(const struct plan *plan);

#endif
