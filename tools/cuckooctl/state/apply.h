/* SPDX-License-Identifier: GPL-2.0 */
/* A description, suited to the namespace that it is applied to. */
#ifndef CUCKOOCTL_APPLY_H
#define CUCKOOCTL_APPLY_H

#include "state/description.h"
#include "state/plan.h"

struct apply {
	struct plan plan; /* its context is this */
	struct description file;
	bool prune;
	bool unloaded; /* a set has never had its list, so nothing is taken away */
};

/*
 * Stages the entries of a file that has been read, and readies the plan for
 * plan_run(). It changes nothing, and returns an exit status.
 */
int apply_stage(struct apply *apply);

#endif
