// SPDX-License-Identifier: GPL-2.0
/*
 * "load". The set changes only when every file has been read and every guard
 * passed. Until then the entries wait in the kernel, staged.
 */
#include <errno.h>
#include "cli/command.h"
#include "io/device.h"
#include "io/json.h"
#include "state/fill.h"
#include "state/plan.h"

struct load {
	const struct args *args;
	const struct load_values *values;
	struct cuckoo_info live; /* as it was at the start */
	struct loaded loaded;
	bool guarded; /* the lists have passed their guards */
	uint64_t keys; /* that the set has, or for --append gains */
	struct cuckoo_compare difference;
};

static int adjust_load(struct plan *plan)
{
	struct wanted_set *set = plan->state->sets;
	struct load *load = plan->context;
	const struct args *args = load->args;
	bool append = load->values->append;

	/* The list was read for the definition that the set had. */
	if (!set->live || set->live->id != load->live.id ||
	    wanted_redefines(set))
		return device_status(ESTALE, args->set);
	set->edit.note = set->live->note;
	load_note(&set->edit.note, &load->loaded);
	if (load_guard(args->set, &load->loaded, append || args->force))
		return STATUS_ERROR;
	load->guarded = true;
	/* It is compared only for someone who will read that. */
	if (args->json || (append ? load->values->dry_run : !args->quiet))
		return plan_compare(set);
	return 0;
}

static void summarise(const struct load *load)
{
	static const char *const verbs[2][2] = {
		{ "loaded", "added" }, { "would load", "would add" }
	};
	const struct list_report *report = &load->loaded.report;
	const struct cuckoo_compare *difference = &load->difference;
	uint64_t duplicates = report->entries - load->keys;
	DECLARE_BUFFER(formats, TEXT_MAX);
	DECLARE_BUFFER(out, BUFFER_LINE);

	load_put_formats(&formats, &load->loaded);
	buffer_printf(&out, "%s %s key%s",
		      verbs[load->values->dry_run][load->values->append],
		      COUNT(load->keys), plural(load->keys));
	if (report->widest.host_bits)
		buffer_printf(&out, ", widest prefix %s",
			      KEY_TEXT(load->live.spec.fields,
				       &report->widest));
	buffer_printf(&out, ", %s duplicate%s", COUNT(duplicates),
		      plural(duplicates));
	load_put_skipped(&out, &load->loaded);
	if (!load->values->append)
		buffer_printf(&out, "; %s added, %s removed",
			      COUNT(difference->came), COUNT(difference->went));
	if (difference->changed)
		buffer_printf(&out, ", %s changed", COUNT(difference->changed));
	summary("%s: %s; format %s", load->args->set, out.text, formats.text);
}

static void reply(const struct load *load)
{
	const struct list_report *report = &load->loaded.report;
	const struct cuckoo_compare *difference = &load->difference;
	DECLARE_BUFFER(formats, TEXT_MAX);

	load_put_formats(&formats, &load->loaded);
	reply_put("format", json_text(formats.text));
	reply_put("stale", json_boolean(load->loaded.stale));
	reply_put("set", json_text(load->args->set));
	reply_put("keys", json_integer(load->keys));
	reply_put("came", json_integer(difference->came));
	reply_put("went", json_integer(difference->went));
	reply_put("altered", json_integer(difference->changed));
	reply_put("duplicates", json_integer(report->entries - load->keys));
	reply_put("skipped", json_integer(report->skipped.count));
	reply_put("broken", json_integer(report->bad.count));
	reply_put("widest",
		  report->widest.host_bits ?
			  json_key(load->live.spec.fields, &report->widest) :
			  json_null());
	reply_put("source", json_text(load->loaded.source));
	reply_put("dry_run", json_boolean(load->values->dry_run));
	reply_changed(difference->came || difference->went ||
		      difference->changed);
}

/* An append treats the keys that are there as "add" does. */
static __u32 edit_flags(const struct args *args)
{
	__u32 flags = CUCKOO_F_STAGED | CUCKOO_F_KEEP;

	if (!args_given(args, "append"))
		return CUCKOO_F_STAGED;
	flags |= args_given(args, "timeout") ? 0 : CUCKOO_F_EXTEND;
	return flags |
	       (args_given(args, "comment") ? 0 : CUCKOO_F_KEEP_COMMENT);
}

static int adjust_stale(struct plan *plan)
{
	struct wanted_set *set = plan->state->sets;

	if (!set->live)
		return device_status(ENOENT, wanted_name(set));
	set->edit.spec = set->live->spec;
	set->edit.note = set->live->note;
	set->edit.note.flags |= CUCKOO_NOTE_STALE;
	return 0;
}

/* The set keeps its entries. If they came from these URLs, it notes that those failed. */
static int give_up(const struct load *load)
{
	struct plan plan __cleanup(plan_free) = plan_new(true, NULL);

	feeds_judge(true);
	plan.adjust = adjust_stale;
	allocated(state_add(plan.state, load->args->set, CUCKOO_F_KEEP));
	if (!load->values->dry_run &&
	    !strcmp(load->live.note.source, load->loaded.source))
		plan_run(&plan);
	return STATUS_ERROR;
}

static int fill_set(struct load *load)
{
	const struct args *args = load->args;
	struct plan plan __cleanup(plan_free) = plan_new(args->force, load);
	struct wanted_set *set =
		allocated(state_add(plan.state, args->set, edit_flags(args)));
	const struct cuckoo_spec *spec = &load->live.spec;
	bool append = load->values->append;
	int status;

	status = append ? load_stage_appendix(args->set, spec) :
			  device_status(device_stage(args->set, CUCKOO_F_CARRY,
						     spec),
					args->set);
	status = status ?: load_stage(args, NULL, &load->loaded);
	load_free(&load->loaded);
	if (!status && load_is_lacking(args->set, &load->loaded))
		return give_up(load);
	set->edit.spec = *spec;
	plan.adjust = adjust_load;
	plan.commit.dry_run = load->values->dry_run;
	status = status ?: plan_run(&plan);
	feeds_judge(load->guarded);
	load->difference = set->difference;
	if (append && !load->values->dry_run)
		load->difference.came = plan.commit.reply.added;
	load->keys = append ? load->difference.came : load->loaded.keys;
	return status;
}

static int run_load(const struct args *args)
{
	struct load load = { .args = args, .values = args->values };
	int status;

	if (device_spec(args->set, &load.live))
		return STATUS_ERROR;
	if (spec_is_meter(&load.live.spec))
		return fail(
			"the keys of meter '%s' come from packets; load the list into another set",
			args->set);
	status = fill_set(&load);
	/* A trial must not make the copy of what only --force lets through. */
	feeds_end(!(args->force && load.values->dry_run));
	if (status)
		return status;
	load_warn(&load.loaded);
	summarise(&load);
	reply(&load);
	if (!load.values->dry_run)
		command_warn(args, args->set);
	return load.loaded.stale ? STATUS_ERROR : 0;
}

#define IN_VALUES(member) OPTION_AT(struct load_values, member)

static const struct option_row load_options[] = {
	{ "append", NULL, "add to the set, and replace nothing", parse_switch,
	  IN_VALUES(append) },
	{ .from = entry_options, IN_VALUES(template) },
	{ .from = list_option_table, IN_VALUES(list) },
	{ .from = feed_option_table, IN_VALUES(feed) },
	{ "allow-empty", NULL, "take a file that has no key", parse_switch,
	  IN_VALUES(allow_empty) },
	{ "dry-run", NULL, "say what would change, and change nothing",
	  parse_switch, IN_VALUES(dry_run) },
	{}
};

const struct command command_load = {
	.name = "load",
	.usage = "SET FILE...",
	.purpose = "replace a set's contents with lists",
	.help = "Reads lists as they are published, and replaces the set's contents in one step.\n"
		"If a file fails, or the load is killed, the old contents stay. A FILE may be -\n"
		"for standard input, or an http or https URL, and packed by gzip, xz, zstd, bzip2\n"
		"or zip. If one URL of several fails, its last good copy stands in.\n"
		"\n"
		"The key is the cell or JSON member that is wholly one. Comments, titles and\n"
		"duplicates are fine. A broken key, a web page or a file with no key is a\n"
		"failure. Keys that stay keep their counters.\n",
	.takes_set = true,
	.min = 2,
	.max = INT_MAX,
	.option_table = load_options,
	.values_size = sizeof(struct load_values),
	.json = true,
	.run = run_load,
};
