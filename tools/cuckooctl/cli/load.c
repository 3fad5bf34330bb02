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
	uint64_t keys; /* that the set has, or for --append gains */
	struct cuckoo_compare difference;
};

static int adjust_load(struct plan *plan)
{
	struct wanted_set *set = plan->state->sets;
	const struct load *load = plan->context;
	const struct args *args = load->args;
	bool append = load->values->append;

	/* The list was read for the definition that the set had. */
	if (!set->live || set->live->id != load->live.id ||
	    wanted_redefines(set))
		return device_status(ESTALE, args->set);
	set->edit.note = set->live->note;
	load_note(&set->edit.note, &load->loaded);
	if (!append && load_guard(args->set, &load->loaded, args->force))
		return STATUS_ERROR;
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
	DECLARE_BUFFER(out, BUFFER_LINE);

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
		buffer_printf(&out, "; %s came, %s went",
			      COUNT(difference->came), COUNT(difference->went));
	if (difference->changed)
		buffer_printf(&out, ", %s changed", COUNT(difference->changed));
	summary("%s: %s", load->args->set, out.text);
}

static void reply(const struct load *load)
{
	const struct list_report *report = &load->loaded.report;
	const struct cuckoo_compare *difference = &load->difference;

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

static int run_load(const struct args *args)
{
	struct load load = { .args = args, .values = args->values };
	struct plan plan __cleanup(plan_free) = plan_new(args->force, &load);
	struct wanted_set *set =
		allocated(state_add(plan.state, args->set, edit_flags(args)));
	const struct cuckoo_spec *spec = &load.live.spec;
	bool append = load.values->append;
	int status;

	if (device_spec(args->set, &load.live))
		return STATUS_ERROR;
	if (spec_is_meter(spec))
		return fail(
			"the keys of meter '%s' come from packets; load the list into another set",
			args->set);
	status = append ? load_stage_appendix(args->set, spec) :
			  device_status(device_stage(args->set, CUCKOO_F_CARRY,
						     spec),
					args->set);
	status = status ?: load_stage(args, NULL, &load.loaded);
	load_free(&load.loaded);
	set->edit.spec = *spec;
	plan.adjust = adjust_load;
	plan.commit.dry_run = load.values->dry_run;
	if (status || plan_run(&plan))
		return STATUS_ERROR;
	load.difference = set->difference;
	if (append && !load.values->dry_run)
		load.difference.came = plan.commit.reply.added;
	load.keys = append ? load.difference.came : load.loaded.keys;

	load_warn(&load.loaded);
	summarise(&load);
	reply(&load);
	if (!load.values->dry_run)
		command_warn(args, args->set);
	return 0;
}

#define IN_VALUES(member) OPTION_AT(struct load_values, member)

static const struct option_row load_options[] = {
	{ "append", NULL, "add to the set, and replace nothing", parse_switch,
	  IN_VALUES(append) },
	{ .from = entry_options, IN_VALUES(template) },
	{ .from = list_option_table, IN_VALUES(list) },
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
		"On any failure, or if killed, the old contents stay. A FILE may be - for\n"
		"standard input, or an http or https URL, and packed by gzip, xz, zstd, bzip2 or\n"
		"zip.\n"
		"\n"
		"The key is found in whatever column or JSON member it is. Comments, titles and\n"
		"duplicates are fine. A broken key, a web page or a file with no key refuses the\n"
		"whole load. Keys that stay keep their counters.\n",
	.takes_set = true,
	.min = 2,
	.max = INT_MAX,
	.option_table = load_options,
	.values_size = sizeof(struct load_values),
	.json = true,
	.run = run_load,
};
