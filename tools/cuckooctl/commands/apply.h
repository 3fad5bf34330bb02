/* SPDX-License-Identifier: GPL-2.0 */
/* What the steps of "apply" share. An int is an exit status. */
#ifndef CUCKOOCTL_APPLY_H
#define CUCKOOCTL_APPLY_H

#include "client/commit.h"
#include "client/order.h"
#include "client/overview.h"
#include "commands/description.h"
#include "commands/load.h"

/* What becomes of one set of the file. */
struct set_plan {
	const struct described_set *set;
	const struct cuckoo_info *live; /* NULL if it is new */
	struct cuckoo_spec spec;
	bool written; /* by packets, so that its add lines only ensure their keys */
	bool written_by_others; /* by iptables, or an attachment of another file */
	bool failed; /* a list did, so that its entries stay */
	bool full; /* of what packets wrote, so that its add lines have no room */
	bool staged; /* its lines have filled a stage */
	__u32 edit; /* the flags of its struct cuckoo_edit */
	unsigned int live_writers; /* attachments that write to it now */
	struct loaded loaded;
	struct cuckoo_compare difference;
};

struct apply {
	const struct args *args;
	struct description file;
	struct overview live;
	struct set_plan *sets; /* one for each of the file's */
	struct attachments after; /* all that the namespace is to have */
	bool changes;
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

static inline bool set_plan_appends(const struct set_plan *plan)
{
	return plan->edit == (CUCKOO_F_KEEP | CUCKOO_F_STAGED);
}

/* Whether an attachment is one that the file has no say in. */
bool apply_is_foreign(const struct apply *apply,
		      const struct cuckoo_attach *attach);
/* Whether --prune destroys a live set. */
bool apply_prunes(const struct apply *apply, const struct cuckoo_info *info);

/* These change nothing. The last two may be repeated after another survey. */
int apply_survey(struct apply *apply);
int apply_stage(struct apply *apply);
int apply_compare(struct apply *apply);
void apply_edit_sets(const struct apply *apply, struct commit *commit);

/* Tells of the changes. */
void apply_report(const struct apply *apply);

#endif
