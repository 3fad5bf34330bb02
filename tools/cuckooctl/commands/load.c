// SPDX-License-Identifier: GPL-2.0
/*
 * "load". The set changes only when every file has been read and every guard
 * passed. Until then the entries wait in the kernel, staged.
 */
#include <errno.h>
#include <time.h>
#include "client/commit.h"
#include "client/device.h"
#include "commands/load.h"
#include "guard/guard.h"
#include "output/json.h"

struct load {
	const struct args *args;
	const struct load_values *values;
	struct cuckoo_info live; /* as it was at the start */
	struct loaded loaded;
	uint64_t keys; /* that the set has, or for --append gains */
	bool compared;
	struct cuckoo_compare difference;
};

static int stage_empty(const struct load *load)
{
	struct cuckoo_define define = { .set = device_target(load->args->set,
							     0) };
	const struct cuckoo_spec *spec = &load->live.spec;

	/* What is appended waits in an exact set, which drops its duplicates. */
	if (load->values->append && spec_is_filter(spec)) {
		define.set.flags = CUCKOO_F_DEFINE;
		define.spec = *spec;
		define.spec.flags &= ~CUCKOO_SET_FILTER;
		define.spec.limit = 0;
		define.spec.bits = 0;
	} else if (!load->values->append) {
		define.set.flags = CUCKOO_F_CARRY;
	}
	return device_do(CUCKOO_STAGE, &define);
}

/* It takes a lookup for each key, so it is done only for someone who will read it. */
static int compare_stage(struct load *load)
{
	const struct args *args = load->args;

	if (load->values->append && (!(load->values->dry_run || args->json) ||
				     spec_is_filter(&load->live.spec))) {
		load->difference.came = load->keys;
		return 0;
	}
	if (args->quiet && !args->json)
		return 0;
	load->compared = !load->values->append;
	load->difference.set = device_target(args->set, 0);
	if (device_do(CUCKOO_COMPARE, &load->difference))
		return STATUS_ERROR;
	if (load->values->append) {
		load->keys = load->difference.came;
		load->difference.went = 0;
	}
	return 0;
}

static int guard_stage(const struct load *load)
{
	struct change change = { .set = load->args->set,
				 .kind = load->values->append ? CHANGE_MERGE :
								CHANGE_COMMIT };

	if (!load->values->append && load_guard(load->args, &load->loaded))
		return STATUS_ERROR;
	return guard_session(load->args, &change);
}

static int plan_load(struct commit *commit, void *context)
{
	struct load *load = context;
	const char *set = load->args->set;
	struct cuckoo_edit *edit = commit_edit(
		commit, set,
		CUCKOO_F_STAGED | (load->values->append ? CUCKOO_F_KEEP : 0));
	struct cuckoo_info now;

	if (device_spec(set, &now))
		return STATUS_ERROR;
	/* The list was read for the definition that the set had. */
	if (now.id != load->live.id ||
	    memcmp(&now.spec, &load->live.spec, sizeof(now.spec)))
		return device_status(ESTALE, set);
	edit->spec = now.spec;
	edit->note = (struct cuckoo_note){ time(NULL), now.note.flags };
	memcpy(edit->note.source, load->loaded.source,
	       sizeof(edit->note.source));
	commit->withheld = load->values->dry_run;
	return guard_stage(load) ?: compare_stage(load);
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
	if (load->compared)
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

static int run_load(const struct args *args)
{
	struct load load = { .args = args, .values = args->values };
	uint64_t added;
	int status;

	if (device_spec(args->set, &load.live))
		return STATUS_ERROR;
	if (spec_is_meter(&load.live.spec))
		return fail(
			"the keys of meter '%s' come from packets; load the list into another set",
			args->set);
	status = stage_empty(&load) ?: load_stage(args, NULL, &load.loaded);
	load_free(&load.loaded);
	load.keys = load.loaded.keys;
	if (status || commit_run(plan_load, NULL, &load, &added))
		return STATUS_ERROR;
	if (load.values->append && !load.values->dry_run) {
		load.keys = added;
		load.difference.came = added;
	}

	load_warn(&load.loaded);
	summarise(&load);
	reply(&load);
	if (!load.values->dry_run)
		guard_warn(args, args->set);
	return 0;
}

#define IN_VALUES(member) OPTION_AT(struct load_values, member)

static const struct option load_options[] = {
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
