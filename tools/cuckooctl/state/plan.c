// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include "io/device.h"
#include "state/order.h"
#include "state/plan.h"

struct plan plan_new(bool force, void *context)
{
	return (struct plan){
		.commit.force = force,
		.state = allocated(calloc(1, sizeof(struct state))),
		.context = context,
	};
}

void plan_free(struct plan *plan)
{
	attachments_free(&plan->after);
	overview_free(&plan->live);
	state_free(plan->state);
	free(plan->state);
}

int plan_survey(struct plan *plan)
{
	overview_free(&plan->live);
	if (overview_read(&plan->live, NULL, CUCKOO_F_ROUGH))
		return STATUS_ERROR;
	for_each_wanted(set, plan->state) {
		set->live = overview_find(&plan->live, wanted_name(set));
		set->difference = (struct cuckoo_compare){ nfcuckoo_target(
			wanted_name(set), 0) };
	}
	return 0;
}

int plan_compare(struct wanted_set *set)
{
	__u32 flags = set->edit.set.flags;

	if (!flags)
		set->difference.went = device_count(wanted_name(set), 0);
	if (flags & CUCKOO_F_STAGED &&
	    device_do(CUCKOO_COMPARE, &set->difference))
		return STATUS_ERROR;
	if (flags & CUCKOO_F_KEEP)
		set->difference.went = 0;
	return 0;
}

static enum fate fate_of(const struct plan *plan, const struct cuckoo_info *set)
{
	if (!plan->fate || state_find(plan->state, set->set.name))
		return FATE_STAYS;
	return plan->fate(plan, set);
}

bool plan_ignores(const struct plan *plan, const char *set)
{
	return !state_find(plan->state, set) &&
	       fate_of(plan, overview_find(&plan->live, set)) == FATE_STAYS;
}

static bool is_owned(const void *plan, const char *set)
{
	return !plan_ignores(plan, set);
}

/* What keeps a set from being destroyed, or NULL. */
static const char *remaining_user(const struct plan *plan,
				  const struct cuckoo_info *set)
{
	if (set->rules)
		return "an iptables rule uses it";
	for (size_t i = 0; set->attachments && i < plan->after.count; i++)
		if (!strcmp(plan->after.at[i].add_to, set->set.name))
			return "another set's attachment adds to it";
	return NULL;
}

bool plan_destroys(const struct plan *plan, const struct cuckoo_info *set)
{
	return fate_of(plan, set) == FATE_DESTROYED &&
	       !remaining_user(plan, set);
}

static int plan_change(struct commit *commit, void *context)
{
	struct plan *plan = context;
	struct state *state = plan->state;

	if (plan_survey(plan) || (plan->adjust && plan->adjust(plan)))
		return STATUS_ERROR;
	plan->changes = false;
	if (plan->attaches) {
		struct attachments wanted = { state->attachments,
					      state->attachment_count };

		if (order_merge(&plan->after, &plan->live.attachments, &wanted,
				is_owned, plan))
			return STATUS_ERROR;
		commit_attach(commit, &plan->live.attachments, &plan->after);
		plan->changes = order_compare(&plan->live.attachments,
					      &plan->after, NULL, NULL);
	}
	for_each_wanted(set, state) {
		commit_edit(commit, &set->edit);
		plan->changes |= wanted_redefines(set) || wanted_refills(set);
	}
	for (size_t i = 0; i < plan->live.count; i++) {
		const struct cuckoo_info *set = &plan->live.sets[i];

		if (!plan_destroys(plan, set))
			continue;
		commit_edit(commit, &(struct cuckoo_edit){ nfcuckoo_target(
					    set->set.name, CUCKOO_F_DESTROY) });
		plan->changes = true;
	}
	return 0;
}

int plan_run(struct plan *plan)
{
	if (commit_run(&plan->commit, plan_change, plan))
		return STATUS_ERROR;
	for (size_t i = 0; i < plan->live.count; i++) {
		const struct cuckoo_info *set = &plan->live.sets[i];

		if (fate_of(plan, set) == FATE_DESTROYED &&
		    remaining_user(plan, set))
			plan->status = fail(
				"set '%s' is not pruned, as %s; remove that first",
				set->set.name, remaining_user(plan, set));
	}
	return 0;
}
