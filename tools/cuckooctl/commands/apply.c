// SPDX-License-Identifier: GPL-2.0
/*
 * "apply". The entries are staged, compared with the live ones and shown to the
 * guards, all before the first change.
 */
#include <errno.h>
#include <stdlib.h>
#include "client/device.h"
#include "commands/apply.h"
#include "commands/attach.h"
#include "guard/guard.h"
#include "output/json.h"

#define DEFAULT_FILE "/etc/cuckoo.conf"

static bool is_unwanted(const struct apply *apply,
			const struct cuckoo_info *info)
{
	return info->note.flags & CUCKOO_NOTE_DESCRIBED &&
	       !description_find(&apply->file, info->set.name) &&
	       (args_given(apply->args, "prune") ||
		!strncmp(info->set.name, STAND_IN, strlen(STAND_IN)));
}

bool apply_others_add_to(const struct apply *apply, const char *set)
{
	const struct attachments *list = &apply->live.attachments;

	for (size_t i = 0; i < list->count; i++) {
		const struct cuckoo_info *owner =
			overview_find(&apply->live, list->at[i].set.name);

		if (!strcmp(list->at[i].add_to, set) &&
		    !description_find(&apply->file, owner->set.name) &&
		    !is_unwanted(apply, owner))
			return true;
	}
	return false;
}

static void choose_pruned(struct apply *apply)
{
	for (size_t i = 0; i < apply->live.count; i++) {
		const struct cuckoo_info *info = &apply->live.sets[i];
		const char *set = info->set.name;

		if (!is_unwanted(apply, info))
			continue;
		if (info->rules || apply_others_add_to(apply, set)) {
			apply->status = fail(
				"set '%s' is not pruned, as %s; remove that first",
				set,
				info->rules ?
					"an iptables rule uses it" :
					"another set's attachment adds to it");
			continue;
		}
		apply->pruned = array_grow(apply->pruned, apply->pruned_count,
					   sizeof(set));
		apply->pruned[apply->pruned_count++] = set;
	}
}

static bool changes_anything(const struct apply *apply)
{
	for (size_t i = 0; i < apply->file.set_count; i++)
		if (set_plan_changes(&apply->sets[i]))
			return true;
	return apply->pruned_count || apply->plan.puts.count ||
	       apply->plan.stale.count;
}

static int guard_all(struct apply *apply)
{
	size_t count = apply->file.set_count;
	struct change *changes = allocated(calloc(count + 1, sizeof(*changes)));
	struct change *last = changes;
	int status;

	last->kind = CHANGE_COMMIT;
	last->attachments = &apply->plan.after;
	for (const struct set_plan *at = apply->sets; count--; at++) {
		if (at->staged || !set_plan_changes(at))
			continue;
		last->next = last + 1;
		*++last = (struct change){
			.kind = set_plan_ensures(at) ? CHANGE_ADD : CHANGE_NONE,
			.set = at->set->name,
			.entries = at->set->adds.at,
			.count = at->set->adds.count,
			.spec = &at->spec,
		};
	}
	status = guard_session(apply->args, changes);
	free(changes);
	return status;
}

/* Only of what has changed, or a timer would repeat them for ever. */
static void warn_of_changes(const struct apply *apply)
{
	const struct plan *plan = &apply->plan;

	for (size_t i = 0; i < apply->file.set_count; i++)
		if (set_plan_refills(&apply->sets[i]))
			load_warn(&apply->sets[i].loaded);
	for (size_t i = 0; i < plan->puts.count; i++)
		if (plan->puts.at[i].dev[0] &&
		    !attachments_find(&plan->before, &plan->puts.at[i]))
			attach_warn_of_device(&plan->puts.at[i]);
}

static int converge(struct apply *apply)
{
	bool changes;

	/* Downloads take a while, so the survey is made again. */
	if (apply_survey(apply) || apply_compare(apply))
		return STATUS_ERROR;
	choose_pruned(apply);
	if (apply_arrange(apply))
		return STATUS_ERROR;
	changes = changes_anything(apply);
	if (changes && guard_all(apply))
		return STATUS_ERROR;
	if (args_given(apply->args, "check")) {
		apply_report(apply, false);
		warn_of_changes(apply);
		return apply->status ?: changes ? STATUS_DIFFERS : STATUS_DONE;
	}
	if (apply_switch(apply))
		apply->status = STATUS_ERROR;
	apply_report(apply, true);
	warn_of_changes(apply);
	if (changes)
		guard_warn(apply->args, NULL);
	return apply->status;
}

static void apply_free(struct apply *apply)
{
	for (size_t i = 0; apply->sets && i < apply->file.set_count; i++)
		load_free(&apply->sets[i].loaded);
	message_set_place(NULL, 0);
	plan_free(&apply->plan);
	attachments_free(&apply->wanted);
	overview_free(&apply->live);
	description_free(&apply->file);
	free(apply->pruned);
	free(apply->sets);
}

static int run_apply(const struct args *args)
{
	struct apply apply __cleanup(apply_free) = { .args = args };
	int status;

	reply_changed(false);
	reply_put("changes", json_array());
	if (description_read(&apply.file,
			     args->count ? args->operands[0] : DEFAULT_FILE,
			     args) ||
	    device_open())
		return STATUS_ERROR;
	apply.sets = allocated(
		calloc(apply.file.set_count + 1, sizeof(*apply.sets)));
	if (apply_survey(&apply) || apply_stage(&apply))
		return STATUS_ERROR;
	device_lock(true);
	status = converge(&apply);
	device_lock(false);
	return status;
}

static const struct option apply_options[] = {
	{ "check", NULL, "change nothing; exit with 1 if anything would" },
	{ "prune", NULL, "remove the sets that only earlier files described" },
	{},
};

const struct command command_apply = {
	.name = "apply",
	.usage = "[FILE]",
	.purpose = "make the sets and attachments match a file",
	.help = "Reads create, add, load and attach lines from FILE (default " DEFAULT_FILE
		"),\n"
		"and makes this network namespace match them. It prints each change, and nothing\n"
		"when there is none. Paths are relative to the file.\n"
		"\n"
		"A set with add or load lines gets exactly those entries. One with neither, or\n"
		"one that packets write, keeps what it holds. A fault in the file changes\n"
		"nothing. A list that fails leaves its set's entries as they are; the rest is\n"
		"applied, and the exit status is 2.\n",
	.max = 1,
	.option_table = apply_options,
	.json = true,
	.run = run_apply,
};
