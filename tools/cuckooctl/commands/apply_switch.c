// SPDX-License-Identifier: GPL-2.0
/*
 * From the live attachments to those of the file.
 *
 * A set changes in one step and so does an attachment, but not both at once, and
 * the old options over the new entries can pass what both states drop. So where
 * both change, the old attachment first moves to a copy of the old set, and stays
 * there until the new one is in place. Each attachment then judges as it did before
 * or as it will after, at every instant, and also if the tool is killed.
 */
#include <errno.h>
#include <inttypes.h>
#include "client/device.h"
#include "commands/apply.h"

static bool is_owned(const void *context, const char *set)
{
	const struct apply *apply = context;

	for (size_t i = 0; i < apply->pruned_count; i++)
		if (!strcmp(apply->pruned[i], set))
			return true;
	return description_find(&apply->file, set) ||
	       !strncmp(set, STAND_IN, strlen(STAND_IN));
}

static bool share_order(const struct cuckoo_attach *a,
			const struct cuckoo_attach *b)
{
	return a->hook == b->hook && a->priority == b->priority;
}

/* Whether a new attachment takes the place of one of its set's among @ahead. */
static bool succeeds(const struct attachments *ahead,
		     const struct cuckoo_attach *attach)
{
	for (size_t i = 0; i < ahead->count; i++)
		if (share_order(&ahead->at[i], attach) &&
		    !strcmp(ahead->at[i].set.name, attach->set.name))
			return true;
	return false;
}

/* It stays behind all that it was behind, or an accept could lose its power over it. */
static void place_other(struct attachments *wanted,
			const struct attachments *live, size_t index)
{
	struct attachments ahead = { live->at, index };
	struct cuckoo_attach other = live->at[index];
	size_t place = wanted->count;

	for (; place; place--) {
		const struct cuckoo_attach *attach = &wanted->at[place - 1];

		if (share_order(attach, &other) &&
		    (attach->flags & CUCKOO_ATTACH_FIRST ||
		     attachments_find(&ahead, attach) ||
		     (!attachments_find(live, attach) &&
		      succeeds(&ahead, attach))))
			break;
	}
	attachments_put(wanted, &other);
	memmove(wanted->at + place + 1, wanted->at + place,
		(wanted->count - 1 - place) * sizeof(other));
	wanted->at[place] = other;
}

/* A new one that leads its hook goes in first, so that the others need not move. */
static void choose_first(struct attachments *wanted,
			 const struct attachments *live)
{
	for (size_t i = 0; i < wanted->count; i++) {
		struct cuckoo_attach *attach = &wanted->at[i];
		bool first = !attachments_find(live, attach);

		for (size_t ahead = 0; first && ahead < i; ahead++)
			first = !share_order(&wanted->at[ahead], attach);
		attach->flags &= ~CUCKOO_ATTACH_FIRST;
		attach->flags |= first ? CUCKOO_ATTACH_FIRST : 0;
	}
}

int apply_arrange(struct apply *apply)
{
	const struct attachments *live = &apply->live.attachments;

	attachments_copy(&apply->wanted, &apply->file.attachments);
	for (size_t i = 0; i < live->count; i++)
		if (!is_owned(apply, live->at[i].set.name))
			place_other(&apply->wanted, live, i);
	choose_first(&apply->wanted, live);
	return plan_make(&apply->plan, &apply->wanted, is_owned, apply);
}

static int put_in_force(const struct apply *apply,
			const struct attachments *list)
{
	struct plan plan __cleanup(plan_free) = {};

	return plan_make(&plan, list, is_owned, apply) ?:
		       plan_attach(&plan)	       ?:
							 plan_detach(&plan);
}

static const struct set_plan *set_plan_of(const struct apply *apply,
					  const char *name)
{
	const struct described_set *set = description_find(&apply->file, name);

	return set ? &apply->sets[set - apply->file.sets] : NULL;
}

static struct cuckoo_target stand_in_of(const struct set_plan *plan)
{
	struct cuckoo_target target = {};

	snprintf(target.name, sizeof(target.name), STAND_IN "%" PRIu64,
		 (uint64_t)plan->live->id);
	return target;
}

static bool needs_stand_in(const struct apply *apply,
			   const struct cuckoo_attach *attach)
{
	const struct set_plan *plan = set_plan_of(apply, attach->set.name);
	const struct cuckoo_attach *heir =
		attachments_find(&apply->wanted, attach);

	/* A copy of a meter would hand every key a fresh burst. */
	if (!plan || !set_plan_changes(plan) || spec_is_meter(&plan->spec))
		return false;
	return !heir || !attach_equal(attach, heir) ||
	       (set_plan_redefines(plan) && set_plan_ensures(plan));
}

/* A meter's attachments go in or out of a dry run together. */
static bool is_in_the_way(const struct apply *apply,
			  const struct cuckoo_attach *attach)
{
	const struct set_plan *plan = set_plan_of(apply, attach->set.name);

	for (size_t i = 0; plan && i < apply->wanted.count; i++)
		if (spec_is_meter(&plan->spec) &&
		    cuckoo_meter_conflict(attach, &apply->wanted.at[i]))
			return true;
	return false;
}

/* The old attachments, in a form that the sets can change under. */
static int stand_aside(const struct apply *apply, bool *copied)
{
	const struct attachments *live = &apply->plan.before;
	DECLARE_ATTACHMENTS(interim);

	for (size_t i = 0; i < live->count; i++) {
		struct cuckoo_attach attach = live->at[i];
		const struct set_plan *plan =
			set_plan_of(apply, attach.set.name);
		const struct set_plan *add_to =
			set_plan_of(apply, attach.add_to);

		if (is_in_the_way(apply, &attach))
			continue;
		if (needs_stand_in(apply, &attach)) {
			attach.set = stand_in_of(plan);
			if (!copied[plan - apply->sets] &&
			    device_copy(plan->set->name, attach.set.name,
					CUCKOO_NOTE_DESCRIBED))
				return STATUS_ERROR;
			copied[plan - apply->sets] = true;
		}
		if (add_to && !add_to->spec.limit)
			memset(attach.add_to, 0, sizeof(attach.add_to));
		attach.flags &= ~CUCKOO_ATTACH_WAITING;
		attachments_put(&interim, &attach);
	}
	return put_in_force(apply, &interim);
}

/*
 * After the kernel has refused a new attachment. The old ones that are still on a
 * copy go back to their sets, or later bans and loads would go unheeded.
 */
static int leave_stand_ins(const struct apply *apply, const bool *copied)
{
	DECLARE_ATTACHMENTS(live);
	DECLARE_ATTACHMENTS(kept);

	if (attachments_read(&live))
		return STATUS_ERROR;
	for (size_t i = 0; i < live.count; i++) {
		struct cuckoo_attach attach = live.at[i];
		const struct cuckoo_attach *found;

		for (size_t j = 0; j < apply->file.set_count; j++)
			if (copied[j] &&
			    !strcmp(attach.set.name,
				    stand_in_of(&apply->sets[j]).name))
				attach.set = device_target(
					apply->sets[j].set->name, 0);
		attach.flags &= ~CUCKOO_ATTACH_WAITING;
		found = attachments_find(&live, &attach);
		if (!found || found == &live.at[i])
			attachments_put(&kept, &attach);
	}
	return put_in_force(apply, &kept);
}

static int destroy_set(struct cuckoo_target set)
{
	int error = device_call(CUCKOO_DESTROY, &set);

	return error == ENOENT ? 0 : device_status(error, set.name);
}

int apply_switch(struct apply *apply)
{
	struct attachments *before = &apply->plan.before;
	bool copied[CUCKOO_SETS_MAX] = {};
	int status = stand_aside(apply, copied) ?: apply_sets(apply);

	for (size_t i = 0; i < before->count; i++)
		before->at[i].flags &= ~CUCKOO_ATTACH_WAITING;
	if (put_in_force(apply, status ? before : &apply->wanted)) {
		status = STATUS_ERROR;
		/* If that fails too, the copies are in force, and must stay. */
		if (leave_stand_ins(apply, copied))
			return status;
	}
	for (size_t i = 0; !status && i < apply->pruned_count; i++)
		status = destroy_set(device_target(apply->pruned[i], 0));
	for (size_t i = 0; i < apply->file.set_count; i++)
		if (copied[i] && destroy_set(stand_in_of(&apply->sets[i])))
			status = STATUS_ERROR;
	return status;
}
