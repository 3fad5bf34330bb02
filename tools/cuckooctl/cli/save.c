// SPDX-License-Identifier: GPL-2.0
/* save and restore. */
#include "cli/command.h"
#include "io/device.h"
#include "io/json.h"
#include "io/replace.h"
#include "state/plan.h"
#include "state/save.h"

static int save_state(const struct args *args)
{
	if (device_open())
		return STATUS_ERROR;
	if (args->count && strcmp(args->operands[0], "-"))
		return file_replace(args->operands[0], state_save);
	if (args->json)
		return fail("a saved state is no JSON; name a file for it");
	return state_save(stdout, "stdout");
}

const struct command command_save = {
	.name = "save",
	.usage = "[FILE]",
	.purpose = "write all sets and attachments as text",
	.help = "Writes the sets, entries and attachments of this network namespace to FILE or\n"
		"standard output. FILE is replaced in one step, once the new state is on disk.\n"
		"Expiry is saved as a date, so a reboot does not lengthen a ban.\n",
	.max = 1,
	.run = save_state,
};

static void summarise(struct plan *plan, uint64_t expired)
{
	struct state *state = plan->state;
	uint64_t entries = 0, pruned = 0;
	DECLARE_BUFFER(more, TEXT_MAX);

	for_each_wanted(set, state)
		entries += device_count(wanted_name(set), 0);
	for (size_t i = 0; i < plan->live.count; i++)
		pruned += plan_destroys(plan, &plan->live.sets[i]);
	if (expired)
		buffer_printf(&more, "; %s more had expired", COUNT(expired));
	if (pruned)
		buffer_printf(&more, "; removed %s set%s", COUNT(pruned),
			      plural(pruned));
	summary("restored %s set%s, %s key%s and %s attachment%s%s",
		COUNT(state->set_count), plural(state->set_count),
		COUNT(entries), plural(entries), COUNT(state->attachment_count),
		plural(state->attachment_count), more.text);
	reply_changed(state->set_count || plan->changes);
}

static enum fate prune_all(const struct plan *plan,
			   const struct cuckoo_info *set)
{
	return FATE_DESTROYED;
}

static int restore_state(const struct args *args)
{
	struct plan plan __cleanup(plan_free) = plan_new(args->force, NULL);
	struct input input;
	uint64_t expired;
	int status;

	reply_changed(false);
	if (device_open() ||
	    input_open(&input, args->count ? args->operands[0] : "-"))
		return STATUS_ERROR;
	status = state_restore(plan.state, &input, &expired);
	input_close(&input);
	plan.attaches = true;
	plan.fate = args_given(args, "prune") ? prune_all : NULL;
	if (status || plan_run(&plan))
		return STATUS_ERROR;
	summarise(&plan, expired);
	return plan.status;
}

static const struct option_row restore_options[] = {
	{ "prune", NULL, "also remove the sets that the file lacks" },
	{},
};

const struct command command_restore = {
	.name = "restore",
	.usage = "[FILE]",
	.purpose = "bring back what save wrote",
	.help = "Reads a saved state from FILE or standard input. It replaces each set that the\n"
		"file names, with its attachments, and leaves the others alone. Nothing changes\n"
		"until the whole file is read, so a bad or cut-off file does no harm.\n",
	.max = 1,
	.option_table = restore_options,
	.json = true,
	.run = restore_state,
};
