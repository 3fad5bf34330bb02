// SPDX-License-Identifier: GPL-2.0
/* The definitions and the entries that "apply" gives the sets. */
#include <errno.h>
#include <time.h>
#include "client/device.h"
#include "commands/apply.h"
#include "read/seen.h"

#define for_each_set_plan(plan, apply)              \
	for (struct set_plan *plan = (apply)->sets; \
	     plan < (apply)->sets + (apply)->file.set_count; plan++)

static void blame(const struct apply *apply, uint64_t line)
{
	message_set_place(line ? apply->file.name : NULL, line);
}

/* The plan of the set that an attachment's packets write, or with @other add to. */
static struct set_plan *written_by(const struct apply *apply,
				   const struct cuckoo_attach *attach,
				   bool other)
{
	const struct described_set *set = description_find(
		&apply->file, other ? attach->add_to : attach->set.name);

	if (!set || !(other || attach->flags & (CUCKOO_ATTACH_LEARN |
						CUCKOO_ATTACH_REFRESH)))
		return NULL;
	return &apply->sets[set - apply->file.sets];
}

static void find_writers(struct apply *apply, bool other)
{
	const struct attachments *file = &apply->file.attachments,
				 *live = &apply->live.attachments;
	struct set_plan *plan;

	for (size_t i = 0; i < file->count; i++) {
		plan = written_by(apply, &file->at[i], other);
		if (plan)
			plan->written = true;
	}
	for (size_t i = 0; i < live->count; i++) {
		plan = written_by(apply, &live->at[i], other);
		if (!plan)
			continue;
		plan->live_writers +=
			!(live->at[i].flags & CUCKOO_ATTACH_DRY_RUN);
		plan->written_by_others |=
			apply_is_foreign(apply, &live->at[i]);
	}
}

static int refuse_new_identity(const struct set_plan *plan)
{
	const struct cuckoo_spec *old = &plan->live->spec, *new = &plan->spec;
	DECLARE_BUFFER(options, BUFFER_LINE);
	const char *what;

	if (memcmp(old->fields, new->fields, sizeof(old->fields)))
		what = "--key";
	else if (memcmp(old->netmask, new->netmask, sizeof(old->netmask)))
		what = "--netmask";
	else if (spec_is_filter(old) != spec_is_filter(new))
		what = "kind (--filter)";
	else if (spec_is_meter(old) != spec_is_meter(new))
		what = "kind (--rate)";
	else
		return 0;
	options_format(&options, spec_options, old, OPTIONS_TYPED);
	return fail(
		"set '%s' exists with %s, and its %s cannot change; give it a new name, or destroy it first",
		plan->set->name, options.text, what);
}

static int survey_set(const struct apply *apply, struct set_plan *plan)
{
	const struct described_set *set = plan->set;

	plan->live = overview_find(&apply->live, set->name);
	plan->spec = set->spec;
	plan->written_by_others |= plan->live && plan->live->rules &&
				   plan->live->writers > plan->live_writers;
	plan->written |= plan->written_by_others || spec_is_meter(&set->spec);
	blame(apply, set->line);
	if (plan->live && refuse_new_identity(plan))
		return STATUS_ERROR;
	if (plan->written_by_others && plan->live->spec.limit &&
	    !set->spec.limit)
		return fail(
			"packets add to set '%s', so it needs a --limit; keep one",
			set->name);
	if (!plan->written || !set->load_count)
		return 0;
	blame(apply, set->loads[0]->number);
	return fail(
		"packets write to set '%s', and a load would discard what they wrote; load the list into a set of its own",
		set->name);
}

int apply_survey(struct apply *apply)
{
	overview_free(&apply->live);
	apply->live = (struct overview){};
	if (overview_read(&apply->live, NULL, CUCKOO_F_ROUGH))
		return STATUS_ERROR;
	for_each_set_plan(plan, apply) {
		plan->set = &apply->file.sets[plan - apply->sets];
		plan->written = false;
		plan->written_by_others = false;
		plan->live_writers = 0;
	}
	find_writers(apply, false);
	find_writers(apply, true);
	for_each_set_plan(plan, apply)
		if (survey_set(apply, plan))
			return STATUS_ERROR;
	blame(apply, 0);
	return 0;
}

static int stage_empty(struct set_plan *plan)
{
	plan->staged = true;
	return device_stage(plan->set->name, CUCKOO_F_CARRY, &plan->spec);
}

static int discard_stage(struct set_plan *plan)
{
	struct cuckoo_target stage =
		device_target(plan->set->name, CUCKOO_F_STAGED);

	plan->staged = false;
	return device_do(CUCKOO_DESTROY, &stage);
}

static int send_adds(struct set_plan *plan)
{
	const struct entries *adds = &plan->set->adds;
	struct seen *seen = plan->loaded.seen;
	static struct feed feed;

	feed_start(&feed, CUCKOO_ADD, plan->set->name, CUCKOO_F_STAGED);
	for (size_t i = 0; i < adds->count; i++)
		if (!seen || seen_add(seen, &adds->at[i].key) != -EEXIST)
			feed_put(&feed, &adds->at[i], i);
	if (!feed_flush(&feed))
		return 0;
	return fail("cannot add '%s': %s",
		    KEY_TEXT(plan->spec.fields, &adds->at[feed.error_line].key),
		    device_reason(feed.error, plan->set->name));
}

/* All that can be a fault of the file, ahead of the first download. */
static int stage_lines(const struct apply *apply, struct set_plan *plan)
{
	const struct described_set *set = plan->set;

	if (!set->adds.count && !set->load_count)
		return 0;
	blame(apply, set->line);
	if (spec_is_filter(&set->spec))
		plan->loaded.seen = allocated(seen_new());
	if (stage_empty(plan) || send_adds(plan))
		return STATUS_ERROR;
	for (size_t i = 0; i < set->load_count; i++) {
		struct args options_only = *set->loads[i]->load;

		options_only.count = 0;
		blame(apply, set->loads[i]->number);
		if (load_stage(&options_only, NULL, &plan->loaded))
			return STATUS_ERROR;
	}
	return 0;
}

static int stage_lists(const struct apply *apply, struct set_plan *plan)
{
	const struct described_set *set = plan->set;
	const struct args *judge = set->loads[0]->load;

	for (size_t i = 0; i < set->load_count; i++) {
		const struct args *load = set->loads[i]->load;

		blame(apply, set->loads[i]->number);
		if (load_stage(load, apply->file.directory, &plan->loaded))
			return STATUS_ERROR;
		if (load->force)
			judge = load;
	}
	/* Again, so that an add line can make an exception to a list. */
	return send_adds(plan) ?: load_guard(judge, &plan->loaded);
}

int apply_stage(struct apply *apply)
{
	for_each_set_plan(plan, apply)
		if (stage_lines(apply, plan))
			return STATUS_ERROR;
	for_each_set_plan(plan, apply) {
		plan->failed = plan->set->load_count &&
			       stage_lists(apply, plan);
		load_free(&plan->loaded);
		if (!plan->failed)
			continue;
		apply->status = STATUS_ERROR;
		if (discard_stage(plan))
			return STATUS_ERROR;
	}
	blame(apply, 0);
	return 0;
}

/* Whether, being empty, it would shut out those whom it is meant to let in. */
static bool admits(const struct apply *apply, const struct described_set *set)
{
	const struct attachments *list = &apply->file.attachments;
	bool admits = set->spec.action.type == CUCKOO_ACTION_ACCEPT;

	for (size_t i = 0; i < set->load_count; i++) {
		const struct load_values *values = set->loads[i]->load->values;

		admits |= values->template.action.type == CUCKOO_ACTION_ACCEPT;
	}
	for (size_t i = 0; i < set->adds.count; i++)
		admits |= set->adds.at[i].action.type == CUCKOO_ACTION_ACCEPT;
	for (size_t i = 0; i < list->count; i++)
		admits |= !strcmp(list->at[i].set.name, set->name) &&
			  cuckoo_action_drops(list->at[i].miss.type);
	return admits;
}

static uint64_t count_live(const struct set_plan *plan)
{
	struct cuckoo_info info = { device_target(plan->set->name, 0) };

	return device_call(CUCKOO_INFO, &info) ? 0 : info.entries;
}

/* For a set whose entries stay: the new definition must be able to hold them. */
static int check_kept(struct set_plan *plan)
{
	const struct cuckoo_spec *old = &plan->live->spec;
	struct cuckoo_spec *spec = &plan->spec;
	bool resized = spec->limit != old->limit || spec->bits != old->bits;

	if (!resized || spec_is_meter(spec) ||
	    (!spec_is_filter(spec) &&
	     (!spec->limit || count_live(plan) <= spec->limit)))
		return 0;
	if (plan->failed) {
		/* The new size was meant for the new list, and can wait for it. */
		spec->limit = old->limit;
		spec->bits = old->bits;
		if (!spec->limit)
			spec->flags &= ~CUCKOO_SET_EVICT;
		return 0;
	}
	if (spec_is_filter(spec))
		return fail(
			"filter '%s' would lose its keys to a new --capacity or --bits; give it a load line, or a new name",
			plan->set->name);
	return fail(
		"set '%s' has %s entries, more than a --limit of %s; delete some first",
		plan->set->name, COUNT(count_live(plan)), COUNT(spec->limit));
}

static int compare_set(const struct apply *apply, struct set_plan *plan)
{
	const struct described_set *set = plan->set;

	blame(apply, set->line);
	if (plan->failed && admits(apply, set) && !count_live(plan))
		return fail(
			"without its list, set '%s' is empty and would let nobody in, so nothing was changed; mend the list",
			set->name);
	if (plan->failed && plan->live && count_live(plan) &&
	    cuckoo_action_drops(plan->live->spec.action.type) !=
		    cuckoo_action_drops(plan->spec.action.type))
		return fail(
			"without its list, set '%s' would give its old entries the opposite action, so nothing was changed; mend the list",
			set->name);
	plan->difference =
		(struct cuckoo_compare){ device_target(set->name, 0) };
	if (plan->staged && !plan->full &&
	    device_do(CUCKOO_COMPARE, &plan->difference))
		return STATUS_ERROR;
	plan->edit = plan->staged ? CUCKOO_F_STAGED : 0;
	if (!plan->live)
		return 0;
	if (!plan->staged || plan->written) {
		plan->difference.went = 0;
		plan->edit = CUCKOO_F_KEEP |
			     (set_plan_refills(plan) ? CUCKOO_F_STAGED : 0);
		return check_kept(plan);
	}
	/* A list is loaded even if it is the same, or its entries would time out. */
	if (!set->load_count && !set_plan_changes(plan))
		plan->edit = CUCKOO_F_KEEP;
	return 0;
}

int apply_compare(struct apply *apply)
{
	for_each_set_plan(plan, apply)
		if (compare_set(apply, plan))
			return STATUS_ERROR;
	blame(apply, 0);
	return 0;
}

static void note_fill(struct cuckoo_note *note, const struct set_plan *plan)
{
	const struct described_set *set = plan->set;

	if (set->load_count && !plan->failed) {
		note->loaded = time(NULL);
		memcpy(note->source, plan->loaded.source, sizeof(note->source));
	} else if (plan->live &&
		   (plan->failed || plan->written || !set->adds.count)) {
		*note = plan->live->note;
	}
	note->flags |= CUCKOO_NOTE_DESCRIBED;
}

void apply_edit_sets(const struct apply *apply, struct commit *commit)
{
	for_each_set_plan(plan, apply) {
		struct cuckoo_edit *edit =
			commit_edit(commit, plan->set->name, plan->edit);

		edit->spec = plan->spec;
		note_fill(&edit->note, plan);
	}
}
