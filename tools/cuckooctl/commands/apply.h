/* SPDX-License-Identifier: GPL-2.0 */
/* What the steps of "apply" share. An int is an exit status. */
#ifndef CUCKOOCTL_APPLY_H
#define CUCKOOCTL_APPLY_H

#include "client/overview.h"
#include "client/plan.h"
#include "commands/description.h"
#include "commands/load.h"

/* With a number, the name of the copy that stands in for a set while it changes. */
#define STAND_IN "apply-old."

/* What becomes of one set of the file. */
struct set_plan {
	const struct described_set *set;
	const struct cuckoo_info *live; /* NULL if it is new */
	struct cuckoo_spec spec;
	bool written; /* by packets, so that its add lines only ensure their keys */
	bool failed; /* a list did, so that its entries stay */
	bool staged; /* the commit gives it its definition and entries */
	bool defined, filled; /* it has them now */
	struct loaded loaded;
	struct cuckoo_compare difference;
};

struct apply {
	const struct args *args;
	struct description file;
	struct overview live;
	struct set_plan *sets; /* one for each of the file's */
	const char **pruned;
	size_t pruned_count;
	/* The file's attachments, and those of others in their places among them. */
	struct attachments wanted;
	struct plan plan; /* from the live ones to those */
	int status; /* of what failed without stopping the rest */
};

static inline bool set_plan_redefines(const struct set_plan *plan)
{
	return plan->live &&
	       memcmp(&plan->spec, &plan->live->spec, sizeof(plan->spec));
}

static inline bool set_plan_refills(const struct set_plan *plan)
{
	return plan->difference.came || plan->difference.went ||
	       plan->difference.changed;
}

static inline bool set_plan_changes(const struct set_plan *plan)
{
	return !plan->live || set_plan_redefines(plan) ||
	       set_plan_refills(plan);
}

/* Whether keys are to be added to the live set. */
static inline bool set_plan_ensures(const struct set_plan *plan)
{
	return !plan->staged && set_plan_refills(plan);
}

/* Whether an attachment that the file has no say in adds to the set. */
bool apply_others_add_to(const struct apply *apply, const char *set);

/* The sets. The first three change nothing, and follow in this order. */
int apply_survey(struct apply *apply);
int apply_stage(struct apply *apply);
int apply_compare(struct apply *apply);
int apply_sets(struct apply *apply);

/* Fills @wanted and @plan. */
int apply_arrange(struct apply *apply);
/* Makes every change, in an order that lets no packet slip through. */
int apply_switch(struct apply *apply);

/* Tells of the changes: with @made, only of those that have been. */
void apply_report(const struct apply *apply, bool made);

#endif
