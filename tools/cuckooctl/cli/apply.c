// SPDX-License-Identifier: GPL-2.0
/* "apply", and its report: a line for each change, or one JSON object. */
#include "cli/attach.h"
#include "cli/command.h"
#include "io/device.h"
#include "io/input.h"
#include "state/apply.h"
#include "state/order.h"
#include "state/trial.h"

#define DEFAULT_FILE "/etc/cuckoo.conf"

/* The args->values of the command. */
struct applying {
	struct apply apply;
	struct trial trial;
};

static json_t *add_change(json_t *changes, const char *verb, const char *set)
{
	json_t *change = json_object();

	json_put(change, "change", json_text(verb));
	json_put(change, "set", json_text(set));
	json_add(changes, change);
	return change;
}

static void report_definition(json_t *changes, const struct wanted_set *set)
{
	const char *verb = set->live ? "change" : "create";
	json_t *change = add_change(changes, verb, wanted_name(set));
	DECLARE_BUFFER(now, BUFFER_LINE);
	DECLARE_BUFFER(was, BUFFER_LINE);

	options_format(&now, spec_options, &set->edit.spec, OPTIONS_SAVED);
	if (set->live)
		options_format(&was, spec_options, &set->live->spec,
			       OPTIONS_SAVED);
	json_put(change, "options", json_text(now.text));
	json_put(change, "was", json_text(was.text));
	summary("%s '%s': %s%s%s", verb, wanted_name(set), now.text,
		set->live ? "; was " : "", was.text);
}

static void report_entries(json_t *changes, const struct described_set *set)
{
	const struct cuckoo_compare *difference = &set->wanted->difference;
	const struct list_report *report = &set->loaded.report;
	json_t *change = add_change(changes, "fill", wanted_name(set->wanted));
	DECLARE_BUFFER(formats, TEXT_MAX);
	DECLARE_BUFFER(more, BUFFER_LINE);

	load_put_formats(&formats, &set->loaded);
	json_put(change, "format", json_text(formats.text));
	json_put(change, "came", json_integer(difference->came));
	json_put(change, "went", json_integer(difference->went));
	json_put(change, "altered", json_integer(difference->changed));
	json_put(change, "skipped", json_integer(report->skipped.count));
	json_put(change, "broken", json_integer(report->bad.count));
	if (difference->changed)
		buffer_printf(&more, ", %s changed",
			      COUNT(difference->changed));
	load_put_skipped(&more, &set->loaded);
	summary("fill '%s': %s added, %s removed%s", wanted_name(set->wanted),
		COUNT(difference->came), COUNT(difference->went), more.text);
}

static const char *options_text(struct buffer *out,
				const struct cuckoo_attach *attach)
{
	attach_describe(out, attach);
	return out->length ? out->text : "the defaults";
}

static void report_attachment(json_t *changes, const char *verb,
			      const struct cuckoo_attach *attach,
			      const struct cuckoo_attach *old)
{
	json_t *change = add_change(changes, verb, attach->set.name);
	DECLARE_BUFFER(now, BUFFER_LINE);
	DECLARE_BUFFER(was, BUFFER_LINE);
	const char *options = options_text(&now, attach);

	json_put(change, "attachment", attach_json(attach));
	if (old) {
		json_put(change, "was", attach_json(old));
		summary("%s %s: %s; was %s", verb, LABEL(attach), options,
			options_text(&was, old));
	} else {
		summary("%s %s%s%s", verb, LABEL(attach),
			now.length ? ": " : "", now.text);
	}
}

static void report_difference(void *changes, const struct cuckoo_attach *old,
			      const struct cuckoo_attach *now)
{
	if (!now)
		report_attachment(changes, "detach", old, NULL);
	else if (!old)
		report_attachment(changes, "attach", now, NULL);
	else if (attach_equal(old, now))
		report_attachment(changes, "move", now, NULL);
	else
		report_attachment(changes, "reattach", now, old);
}

static void report(const struct apply *apply)
{
	json_t *changes = json_array(), *failed = json_array();
	const struct plan *plan = &apply->plan;

	for_each_described(set, &apply->file) {
		if (wanted_redefines(set->wanted))
			report_definition(changes, set->wanted);
		if (wanted_refills(set->wanted))
			report_entries(changes, set);
		if (set->failed || set->loaded.stale)
			json_add(failed, json_text(wanted_name(set->wanted)));
	}
	order_compare(&plan->live.attachments, &plan->after, report_difference,
		      changes);
	for (size_t i = 0; i < plan->live.count; i++) {
		const char *set = plan->live.sets[i].set.name;

		if (!plan_destroys(plan, &plan->live.sets[i]))
			continue;
		add_change(changes, "destroy", set);
		summary("destroy '%s'", set);
	}
	reply_put("changes", changes);
	reply_put("failed", failed);
}

static void warn_of_device(void *unused, const struct cuckoo_attach *old,
			   const struct cuckoo_attach *now)
{
	if (!old && now->dev[0])
		attach_warn_of_device(now);
}

/* Warnings are only of what has changed, or a timer would repeat them for ever. */
static void warn(const struct args *args, const struct apply *apply)
{
	const struct plan *plan = &apply->plan;

	for_each_described(set, &apply->file)
		if (wanted_refills(set->wanted) && !set->failed)
			load_warn(&set->loaded);
	order_compare(&plan->live.attachments, &plan->after, warn_of_device,
		      NULL);
	if (plan->changes && !plan->commit.dry_run)
		command_warn(args, NULL);
}

static int begin_trial(void *context)
{
	const struct plan *plan = context;
	struct applying *applying = plan->context;

	trial_end(&applying->trial);
	return plan->changes ? trial_begin(&applying->trial, plan) : 0;
}

static int decide_trial(const struct args *args, struct trial *trial)
{
	int status;

	if (!args->quiet)
		fprintf(stderr,
			"Press Enter within %s to keep these changes.\n",
			duration_format(TEXT_BUFFER, trial->seconds));
	status = trial_decide(trial);
	reply_put("undone", json_boolean(status == STATUS_UNDONE));
	if (status == STATUS_UNDONE)
		warning("no line came, so the changes were undone");
	return status;
}

static int check_trial(const struct args *args, const char *path)
{
	struct input answer;

	if (args_given(args, "check"))
		return fail(
			"'--check' changes nothing, so there is nothing to --try; choose one");
	if (!strcmp(path, "-"))
		return fail(
			"'--try' waits for a line on standard input; name a file to apply");
	if (input_open(&answer, "-"))
		return STATUS_ERROR;
	input_close(&answer);
	return 0;
}

static int converge(const struct args *args, struct apply *apply,
		    struct trial *trial)
{
	const char *path = args->count ? args->operands[0] : DEFAULT_FILE;
	struct plan *plan = &apply->plan;
	int undone = 0;

	if ((trial->seconds && check_trial(args, path)) ||
	    description_read(&apply->file, path, args) || apply_stage(apply) ||
	    plan_run(plan))
		return STATUS_ERROR;
	if (trial->keeper)
		trial_start(trial);
	report(apply);
	warn(args, apply);
	if (trial->keeper)
		undone = decide_trial(args, trial);
	reply_changed(plan->changes && undone != STATUS_UNDONE);
	if (plan->commit.dry_run && plan->changes)
		return plan->status ?: STATUS_DIFFERS;
	return undone ?: plan->status;
}

static int run_apply(const struct args *args)
{
	struct applying *applying = args->values;
	struct apply *apply = &applying->apply;
	int status;

	apply->plan = plan_new(args->force, applying);
	apply->plan.commit.dry_run = args_given(args, "check");
	apply->plan.commit.prepare = applying->trial.seconds ? begin_trial :
							       NULL;
	apply->file = (struct description){
		apply->plan.state,
		{ &command_create, &command_add, &command_load,
		  &command_attach },
		apply->file.as,
	};
	reply_changed(false);
	reply_put("changes", json_array());
	status = converge(args, apply, &applying->trial);
	trial_end(&applying->trial);
	feeds_end(!(args->force && apply->plan.commit.dry_run));
	message_set_place(NULL, 0);
	description_free(&apply->file);
	plan_free(&apply->plan);
	return status;
}

static const char *parse_try(void *member, const char *text)
{
	const char *fault = duration_parse(text, member);

	if (!fault && *(__u32 *)member == CUCKOO_TIMEOUT_NEVER)
		return "is no time to wait; write one like 60 or 5m";
	return fault;
}

#define IN_APPLYING(member) OPTION_AT(struct applying, member)

static const struct option_row apply_options[] = {
	{ "check", NULL, "change nothing; exit with 1 if anything would" },
	{ "try", "TIME", "undo it all unless a line is typed in that time",
	  parse_try, IN_APPLYING(trial.seconds) },
	{ "prune", NULL, "also destroy the sets that have left the file",
	  parse_switch, IN_APPLYING(apply.prune) },
	{ "as", "PATH", "take FILE for the file at this path", parse_text,
	  IN_APPLYING(apply.file.as) },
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
		"A set with add or load lines gets exactly those entries, and is emptied when the\n"
		"last such line goes. One that never had any, or that packets write, keeps what\n"
		"it holds. A set that leaves the file is detached.\n"
		"\n"
		"A fault in the file changes nothing. If a URL fails, its last good copy stands\n"
		"in. If a file does, its set keeps its entries. Either way the rest is applied,\n"
		"and the exit status is 2.\n",
	.max = 1,
	.option_table = apply_options,
	.values_size = sizeof(struct applying),
	.json = true,
	.run = run_apply,
};
