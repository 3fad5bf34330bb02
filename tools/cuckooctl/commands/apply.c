// SPDX-License-Identifier: GPL-2.0
/*
 * "apply". The entries are staged, compared with the live ones and shown to the
 * guards, and then all that differs changes in one commit.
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
	       args_given(apply->args, "prune");
}

bool apply_is_foreign(const struct apply *apply,
		      const struct cuckoo_attach *attach)
{
	return !description_find(&apply->file, attach->set.name) &&
	       !is_unwanted(apply,
			    overview_find(&apply->live, attach->set.name));
}

/* What keeps a set from being pruned, or NULL. */
static const char *outside_user(const struct apply *apply,
				const struct cuckoo_info *info)
{
	const struct attachments *list = &apply->live.attachments;

	if (info->rules)
		return "an iptables rule uses it";
	for (size_t i = 0; i < list->count; i++)
		if (list->at[i].add_to[0] &&
		    !strcmp(list->at[i].add_to, info->set.name) &&
		    apply_is_foreign(apply, &list->at[i]))
			return "another set's attachment adds to it";
	return NULL;
}

bool apply_prunes(const struct apply *apply, const struct cuckoo_info *info)
{
	return is_unwanted(apply, info) && !outside_user(apply, info);
}

static bool is_owned(const void *context, const char *set)
{
	const struct apply *apply = context;

	return description_find(&apply->file, set) ||
	       apply_prunes(apply, overview_find(&apply->live, set));
}

static int guard_all(struct apply *apply)
{
	size_t count = apply->file.set_count;
	struct change *changes = allocated(calloc(count + 1, sizeof(*changes)));
	struct change *last = changes;
	int status;

	last->kind = CHANGE_COMMIT;
	last->attachments = &apply->after;
	for (const struct set_plan *at = apply->sets; count--; at++) {
		if (at->edit == CUCKOO_F_STAGED ||
		    (!at->staged && !set_plan_changes(at)))
			continue;
		last->next = last + 1;
		*++last = (struct change){
			.kind = set_plan_appends(at) ? CHANGE_MERGE :
						       CHANGE_KEEP,
			.set = at->set->name,
			.spec = &at->spec,
		};
	}
	status = guard_session(apply->args, changes);
	free(changes);
	return status;
}

static int plan_commit(struct commit *commit, void *context)
{
	struct apply *apply = context;

	/* Downloads take a while, so the survey is made again. */
	if (apply_survey(apply) || apply_compare(apply) ||
	    order_merge(&apply->after, &apply->live.attachments,
			&apply->file.attachments, is_owned, apply))
		return STATUS_ERROR;
	apply_edit_sets(apply, commit);
	apply->changes = order_compare(&apply->live.attachments, &apply->after,
				       NULL, NULL);
	for (size_t i = 0; i < apply->file.set_count; i++)
		apply->changes |= set_plan_changes(&apply->sets[i]);
	for (size_t i = 0; i < apply->live.count; i++) {
		if (!apply_prunes(apply, &apply->live.sets[i]))
			continue;
		commit_edit(commit, apply->live.sets[i].set.name,
			    CUCKOO_F_DESTROY);
		apply->changes = true;
	}
	commit->attachments = &apply->after;
	commit->withheld = args_given(apply->args, "check");
	return apply->changes ? guard_all(apply) : 0;
}

/* That bans have filled one set is no reason to stop. */
static bool leave_full_set(const struct commit *commit, void *context)
{
	struct apply *apply = context;
	const char *name = commit->reply.faulty_set;
	const struct described_set *set = description_find(&apply->file, name);
	struct set_plan *plan = set ? &apply->sets[set - apply->file.sets] :
				      NULL;

	if (commit->error != EDQUOT || !plan || !set_plan_appends(plan))
		return false;
	plan->full = true;
	apply->status = fail("cannot add the keys of the file: %s",
			     device_reason(EDQUOT, name));
	return true;
}

static void warn_of_device(void *unused, const struct cuckoo_attach *old,
			   const struct cuckoo_attach *now)
{
	if (!old && now->dev[0])
		attach_warn_of_device(now);
}

static int converge(struct apply *apply)
{
	if (commit_run(plan_commit, leave_full_set, apply, NULL))
		return STATUS_ERROR;
	for (size_t i = 0; i < apply->live.count; i++) {
		const struct cuckoo_info *info = &apply->live.sets[i];

		if (is_unwanted(apply, info) && outside_user(apply, info))
			apply->status = fail(
				"set '%s' is not pruned, as %s; remove that first",
				info->set.name, outside_user(apply, info));
	}
	apply_report(apply);
	/* Warnings are only of what has changed, or a timer would repeat them for ever. */
	for (size_t i = 0; i < apply->file.set_count; i++)
		if (set_plan_refills(&apply->sets[i]))
			load_warn(&apply->sets[i].loaded);
	order_compare(&apply->live.attachments, &apply->after, warn_of_device,
		      NULL);
	if (args_given(apply->args, "check"))
		return apply->status	      ?:
			       apply->changes ? STATUS_DIFFERS :
						STATUS_DONE;
	if (apply->changes)
		guard_warn(apply->args, NULL);
	return apply->status;
}

static void apply_free(struct apply *apply)
{
	for (size_t i = 0; apply->sets && i < apply->file.set_count; i++)
		load_free(&apply->sets[i].loaded);
	message_set_place(NULL, 0);
	attachments_free(&apply->after);
	overview_free(&apply->live);
	description_free(&apply->file);
	free(apply->sets);
}

static int run_apply(const struct args *args)
{
	struct apply apply __cleanup(apply_free) = { .args = args };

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
	return converge(&apply);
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
