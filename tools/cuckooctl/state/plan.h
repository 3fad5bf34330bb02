/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The one way in which "load", "import", "restore" and "apply" change a namespace. Each
 * stages its entries and fills in a state. That is then compared with what is live,
 * guarded, and put in force by one commit. An int is an exit status.
 */
#ifndef CUCKOOCTL_PLAN_H
#define CUCKOOCTL_PLAN_H

#include "io/overview.h"
#include "state/commit.h"
#include "state/state.h"

/* Of a live set that the state lacks. */
enum fate {
	FATE_STAYS,
	FATE_DETACHED, /* it keeps only the attachments that the state gives it */
	FATE_DESTROYED,
};

/* The caller fills in the first part. Its functions may be NULL. */
struct plan {
	struct commit commit; /* its options; its functions get the plan */
	struct state *state;
	bool attaches; /* the state's sets get exactly its attachments */
	/* Suits the state to what is live, each time that has been looked at. */
	int (*adjust)(struct plan *plan);
	enum fate (*fate)(const struct plan *plan,
			  const struct cuckoo_info *set);
	void *context;

	struct overview live;
	struct attachments
		after; /* with @attaches, all that the namespace is to have */
	bool changes; /* as far as the entries were compared */
	int status; /* of what failed without stopping the rest */
};

/* Returns a plan with an empty state, for plan_free(). */
struct plan plan_new(bool force, void *context);
void plan_free(struct plan *plan);

/* Looks at the namespace, as each try of plan_run() does. */
int plan_survey(struct plan *plan);
/* Fills in how the entries of a set will differ. It takes a lookup for each key. */
int plan_compare(struct wanted_set *set);
/* Unless this fails, the commit was made. Look at @plan->status too. */
int plan_run(struct plan *plan);

/* Whether the plan leaves a live set's attachments alone. */
bool plan_ignores(const struct plan *plan, const char *set);
bool plan_destroys(const struct plan *plan, const struct cuckoo_info *set);

#endif
