// SPDX-License-Identifier: GPL-2.0
/* The definitions and the entries that "apply" gives the sets, and what it takes away. */
#include <errno.h>
#include "io/device.h"
#include "list/seen.h"
#include "state/apply.h"

static void blame(const struct apply *apply, uint64_t line)
{
	message_set_place(line ? apply->file.name : NULL, line);
}

/* The set that an attachment's packets write, or with @other add to. */
static struct described_set *written_by(const struct apply *apply,
					const struct cuckoo_attach *attach,
					bool other)
{
	if (other)
		return description_find(&apply->file, attach->add_to);
	if (attach->flags & (CUCKOO_ATTACH_LEARN | CUCKOO_ATTACH_REFRESH))
		return description_find(&apply->file, attach->set.name);
	return NULL;
}

static void find_writers(struct apply *apply, bool other)
{
	const struct attachments *live = &apply->plan.live.attachments;
	const struct state *state = apply->file.state;
	struct described_set *set;

	for (size_t i = 0; i < state->attachment_count; i++) {
		set = written_by(apply, &state->attachments[i], other);
		if (set)
			set->written = true;
	}
	for (size_t i = 0; i < live->count; i++) {
		set = written_by(apply, &live->at[i], other);
		if (!set)
			continue;
		set->live_writers +=
			!(live->at[i].flags & CUCKOO_ATTACH_DRY_RUN);
		set->written_by_others |=
			plan_ignores(&apply->plan, live->at[i].set.name);
	}
}

static int refuse_new_identity(const struct described_set *set)
{
	const struct cuckoo_spec *old = &set->wanted->live->spec,
				 *new = &set->spec;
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
	else if (!old->rate_unit != !new->rate_unit)
		what = "unit (packets or bytes)";
	else
		return 0;
	options_format(&options, spec_options, old, OPTIONS_TYPED);
	return fail(
		"set '%s' exists with %s, and its %s cannot change; give it a new name, or destroy it first",
		wanted_name(set->wanted), options.text, what);
}

static int survey_set(const struct apply *apply, struct described_set *set)
{
	const struct cuckoo_info *live = set->wanted->live;
	const char *name = wanted_name(set->wanted);

	set->wanted->edit.spec = set->spec;
	set->written_by_others |= live && live->rules &&
				  live->writers > set->live_writers;
	set->written |= set->written_by_others || spec_is_meter(&set->spec);
	blame(apply, set->line);
	if (live && refuse_new_identity(set))
		return STATUS_ERROR;
	if (set->written_by_others && live->spec.limit && !set->spec.limit)
		return fail(
			"packets add to set '%s', so it needs a --limit; keep one",
			name);
	if (!set->written || !set->load_count)
		return 0;
	blame(apply, set->loads[0]->number);
	return fail(
		"packets write to set '%s', and a load would discard what they wrote; load the list into a set of its own",
		name);
}

static int survey_sets(struct apply *apply)
{
	apply->unloaded = false;
	for_each_described(set, &apply->file) {
		const struct cuckoo_info *live = set->wanted->live;

		apply->unloaded |= set->failed && !(live && live->note.loaded);
		set->written = false;
		set->written_by_others = false;
		set->live_writers = 0;
	}
	find_writers(apply, false);
	find_writers(apply, true);
	for_each_described(set, &apply->file)
		if (survey_set(apply, set))
			return STATUS_ERROR;
	return 0;
}

/* A filter would store another copy of a key that it has. */
static bool filter_has(const struct described_set *set, const struct key *key)
{
	struct cuckoo_target live =
		nfcuckoo_target(wanted_name(set->wanted), 0);
	struct entry found;

	if (set->failed && set->wanted->live)
		return !device_get(&live, key, &found);
	return seen_add(set->loaded.seen, key) == -EEXIST;
}

static int send_adds(struct described_set *set)
{
	const char *name = wanted_name(set->wanted);
	const struct entries *adds = &set->adds;
	static struct queue queue;

	queue_start(&queue, false, name, CUCKOO_F_STAGED);
	for (size_t i = 0; i < adds->count; i++)
		if (!spec_is_filter(&set->spec) ||
		    !filter_has(set, &adds->at[i].key))
			queue_put(&queue, &adds->at[i], i);
	if (!queue_flush(&queue))
		return 0;
	return fail("cannot add '%s': %s",
		    KEY_TEXT(set->spec.fields, &adds->at[queue.error_line].key),
		    device_reason(queue.error, name));
}

static int stage_adds(struct described_set *set)
{
	const char *name = wanted_name(set->wanted);
	struct cuckoo_target stage = nfcuckoo_target(name, CUCKOO_F_STAGED);

	if (set->staged && device_do(CUCKOO_DESTROY, &stage))
		return STATUS_ERROR;
	set->staged = true;
	load_free(&set->loaded);
	if (spec_is_filter(&set->spec))
		set->loaded.seen = allocated(seen_new());
	if (set->failed && set->wanted->live)
		return load_stage_appendix(name, &set->spec) ?: send_adds(set);
	return device_status(device_stage(name, CUCKOO_F_CARRY, &set->spec), name) ?:
		       send_adds(set);
}

/* All that can be a fault of the file, ahead of the first download. */
static int stage_lines(const struct apply *apply, struct described_set *set)
{
	blame(apply, set->line);
	if ((set->adds.count || set->load_count) && stage_adds(set))
		return STATUS_ERROR;
	for (size_t i = 0; i < set->load_count; i++) {
		struct args options_only = *set->loads[i]->load;

		options_only.count = 0;
		blame(apply, set->loads[i]->number);
		if (load_stage(&options_only, NULL, &set->loaded))
			return STATUS_ERROR;
	}
	return 0;
}

static int stage_lists(const struct apply *apply, struct described_set *set)
{
	const char *name = wanted_name(set->wanted);
	bool may_shrink = false;

	for (size_t i = 0; i < set->load_count; i++) {
		const struct args *load = set->loads[i]->load;

		blame(apply, set->loads[i]->number);
		if (load_stage(load, apply->file.directory, &set->loaded))
			return STATUS_ERROR;
		may_shrink |= load->force;
	}
	set->failed = load_is_lacking(name, &set->loaded);
	/* Again, so that an add line can make an exception to a list. */
	return send_adds(set) ?:
				load_guard(name, &set->loaded,
					   may_shrink || set->failed);
}

/*
 * Of a URL that has no copy, the set may hold entries. So it keeps all that it has, and
 * gains those of its other lists. A filter cannot, as it would store keys twice.
 */
static int fill_set(struct apply *apply, struct described_set *set)
{
	const struct loaded *loaded = &set->loaded;
	bool good = !stage_lists(apply, set);
	bool gains = good && loaded->missing &&
		     !(set->wanted->live && spec_is_filter(&set->spec));

	feeds_judge(good);
	set->failed |= !good;
	if (set->failed || loaded->stale)
		apply->plan.status = STATUS_ERROR;
	return set->failed && !gains ? stage_adds(set) : 0;
}

/* Whether, being empty, it would shut out those whom it is meant to let in. */
static bool admits(const struct apply *apply, const struct described_set *set)
{
	const struct state *state = apply->file.state;
	bool admits = set->spec.action.type == CUCKOO_ACTION_ACCEPT;

	for (size_t i = 0; i < set->load_count; i++) {
		const struct load_values *values = set->loads[i]->load->values;

		admits |= values->template.action.type == CUCKOO_ACTION_ACCEPT;
	}
	for (size_t i = 0; i < set->adds.count; i++)
		admits |= set->adds.at[i].action.type == CUCKOO_ACTION_ACCEPT;
	for (size_t i = 0; i < state->attachment_count; i++)
		admits |= !strcmp(state->attachments[i].set.name,
				  wanted_name(set->wanted)) &&
			  cuckoo_action_drops(state->attachments[i].miss.type);
	return admits;
}

static int check_failed(const struct apply *apply,
			const struct described_set *set)
{
	const char *name = wanted_name(set->wanted);
	bool empty = !device_count(name, 0);

	if (empty && admits(apply, set))
		return fail(
			"without its list, set '%s' is empty and would let nobody in, so nothing was changed; mend the list",
			name);
	if (!empty && set->wanted->live &&
	    cuckoo_action_drops(set->wanted->live->spec.action.type) !=
		    cuckoo_action_drops(set->spec.action.type))
		return fail(
			"without its list, set '%s' would give its old entries the opposite action, so nothing was changed; mend the list",
			name);
	return 0;
}

/* For a set whose entries stay: the new definition must be able to hold them. */
static int check_kept(const struct described_set *set)
{
	const struct cuckoo_spec *old = &set->wanted->live->spec;
	struct cuckoo_spec *spec = &set->wanted->edit.spec;
	bool resized = spec->limit != old->limit || spec->bits != old->bits;
	const char *name = wanted_name(set->wanted);

	if (!resized || spec_is_meter(spec) ||
	    (!spec_is_filter(spec) &&
	     (!spec->limit || device_count(name, 0) <= spec->limit)))
		return 0;
	if (set->failed) {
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
			name);
	return fail(
		"set '%s' has %s entries, more than a --limit of %s; delete some first",
		name, COUNT(device_count(name, 0)), COUNT(spec->limit));
}

/* Returns the flags of its edit, and writes its note. */
static __u32 choose_entries(const struct apply *apply,
			    const struct described_set *set)
{
	const struct cuckoo_info *live = set->wanted->live;
	struct cuckoo_note *note = &set->wanted->edit.note;
	bool filled = live && live->note.flags & CUCKOO_NOTE_FILLED &&
		      live->note.file == apply->file.id;
	bool emptied = filled && !set->staged && !apply->unloaded;
	bool kept = live && !emptied &&
		    (!set->staged || set->written || set->failed);

	*note = kept ? live->note : (struct cuckoo_note){};
	note->file = apply->file.id;
	note->flags = CUCKOO_NOTE_DESCRIBED |
		      (set->failed ? CUCKOO_NOTE_STALE : 0);
	if (set->load_count && !set->failed)
		load_note(note, &set->loaded);
	if (set->staged ? !set->written : filled && !emptied)
		note->flags |= CUCKOO_NOTE_FILLED;
	return (kept ? CUCKOO_F_KEEP : 0) |
	       (set->staged && !set->full ? CUCKOO_F_STAGED : 0);
}

static int adjust_set(const struct apply *apply,
		      const struct described_set *set)
{
	struct wanted_set *wanted = set->wanted;
	__u32 *flags = &wanted->edit.set.flags;

	blame(apply, set->line);
	*flags = choose_entries(apply, set);
	if ((set->failed && check_failed(apply, set)) || plan_compare(wanted))
		return STATUS_ERROR;
	/* A list is loaded even if it is the same, or its entries would time out. */
	if (!wanted_refills(wanted) &&
	    (*flags & CUCKOO_F_KEEP ||
	     (!set->load_count && !wanted_redefines(wanted))))
		*flags = CUCKOO_F_KEEP;
	return *flags & CUCKOO_F_KEEP ? check_kept(set) : 0;
}

static enum fate fate_of(const struct plan *plan, const struct cuckoo_info *set)
{
	const struct apply *apply = plan->context;

	if (!(set->note.flags & CUCKOO_NOTE_DESCRIBED) || apply->unloaded)
		return FATE_STAYS;
	/* Versions 1 and 2 of the saved state do not say which file it was. */
	if (apply->prune &&
	    (!set->note.file || set->note.file == apply->file.id))
		return FATE_DESTROYED;
	return set->note.file == apply->file.id ? FATE_DETACHED : FATE_STAYS;
}

/* A full disk or a bad template leaves such a file. */
static int refuse_empty_file(const struct apply *apply)
{
	const struct overview *live = &apply->plan.live;

	for (size_t i = 0; i < live->count; i++) {
		enum fate fate = fate_of(&apply->plan, &live->sets[i]);

		if (fate == FATE_DESTROYED ||
		    (fate == FATE_DETACHED && live->sets[i].attachments))
			return fail(
				"%s has no set, and would take away all that it once described; check the file, or use --force",
				apply->file.name);
	}
	return 0;
}

static int adjust_sets(struct plan *plan)
{
	struct apply *apply = plan->context;

	if (survey_sets(apply))
		return STATUS_ERROR;
	for_each_described(set, &apply->file)
		if (adjust_set(apply, set))
			return STATUS_ERROR;
	blame(apply, 0);
	return plan->state->set_count || plan->commit.force ?
		       0 :
		       refuse_empty_file(apply);
}

/* That bans have filled one set is no reason to stop. */
static bool leave_full_set(void *context)
{
	struct plan *plan = context;
	const struct apply *apply = plan->context;
	const char *name = plan->commit.reply.faulty_set;
	struct described_set *set = description_find(&apply->file, name);

	if (plan->commit.error != EDQUOT || !set ||
	    !wanted_appends(set->wanted))
		return false;
	set->full = true;
	plan->status = fail("cannot add the keys of the file: %s",
			    device_reason(EDQUOT, name));
	return true;
}

int apply_stage(struct apply *apply)
{
	struct plan *plan = &apply->plan;

	plan->attaches = true;
	plan->adjust = adjust_sets;
	plan->fate = fate_of;
	plan->commit.recover = leave_full_set;
	if (plan_survey(plan) || survey_sets(apply))
		return STATUS_ERROR;
	for_each_described(set, &apply->file)
		if (stage_lines(apply, set))
			return STATUS_ERROR;
	for_each_described(set, &apply->file)
		for (size_t i = 0; i < set->load_count; i++)
			load_want(set->loads[i]->load, apply->file.directory);
	for_each_described(set, &apply->file) {
		if (set->load_count && fill_set(apply, set))
			return STATUS_ERROR;
		load_free(&set->loaded);
	}
	blame(apply, 0);
	return 0;
}
