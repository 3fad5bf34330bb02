/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Contents that are filled aside, and then put in place by one pointer. Stages sit
 * on a list of the caller's, which the caller guards. All of this sleeps.
 */
#ifndef CUCKOO_STAGE_H
#define CUCKOO_STAGE_H

#include "set/set.h"

/* As CUCKOO_STAGE. With no @spec, the stage is bound to the set of that name. */
int cuckoo_stage_begin(struct net *net, struct list_head *stages,
		       const struct cuckoo_target *target,
		       const struct cuckoo_spec *spec);
/* Returns what is staged under @name, or NULL. */
struct cuckoo_set *cuckoo_stage_find(struct list_head *stages,
				     const char *name);
/* Whether it was staged with CUCKOO_F_RESTORE. */
bool cuckoo_stage_is_restore(struct list_head *stages, const char *name);
int cuckoo_stage_commit(struct net *net, struct list_head *stages);
/* Discards what is staged under @name, or with NULL all of it. */
void cuckoo_stage_discard(struct list_head *stages, const char *name);

/* Empties a set in one step. */
int cuckoo_stage_flush(struct net *net, const struct cuckoo_target *target);

#endif
