// SPDX-License-Identifier: GPL-2.0
/* import: stages every set of a dump, and commits them together. */
#include <inttypes.h>
#include <stdlib.h>
#include "cli/command.h"
#include "state/plan.h"
#include "io/device.h"
#include "trace/guard.h"
#include "io/json.h"
#include "import/dump.h"
#include "io/feed.h"
#include "io/url.h"

struct import_values {
	struct cuckoo_spec spec; /* its key and action, or zeros */
	const char *only;
};

struct import {
	const struct args *args;
	const struct import_values *values;
	struct plan plan;
	struct source source;
	struct dump_set *fed;
	uint64_t entries;
	unsigned int replaced;
	bool key_used;
	struct queue queue;
	struct dump dump;
};

static bool flush_entries(struct import *import)
{
	struct queue *queue = &import->queue;

	if (!import->fed)
		return true;
	if (queue_flush(queue)) {
		char line[TEXT_MAX] = "";

		if (queue->error_line)
			snprintf(line, sizeof(line), ":%" PRIu64,
				 queue->error_line);
		return !fail("%s%s: %s", import->source.input.name, line,
			     device_reason(queue->error, queue->set.name));
	}
	import->entries += queue->changed;
	import->fed->keys += queue->changed;
	import->fed = NULL;
	return true;
}

/* Importing again must not undo what the operator has said of a set. */
static void keep_choices(struct dump_set *set, const struct cuckoo_spec *old)
{
	set->spec.action = old->action;
	set->basis = "as before";
	if (fields_alike(set->spec.fields, old->fields) &&
	    memcmp(set->spec.fields, old->fields, sizeof(old->fields))) {
		memcpy(set->spec.fields, old->fields, sizeof(old->fields));
		set->by_destination = false;
	}
}

static bool define_set(void *context, struct dump_set *set)
{
	struct import *import = context;
	const struct cuckoo_spec *given = &import->values->spec;
	struct cuckoo_spec *spec = &set->spec;
	struct wanted_set *wanted;
	struct cuckoo_info old;
	bool exists = !device_find(set->name, 0, &old);
	bool in_use = exists && (old.attachments || old.rules);

	import->replaced += exists;
	if (exists)
		keep_choices(set, &old.spec);
	if (given->action.type) {
		spec->action = given->action;
		set->basis = "as given";
	}
	if (fields_alike(spec->fields, given->fields)) {
		memcpy(spec->fields, given->fields, sizeof(spec->fields));
		set->by_destination = false;
		import->key_used = true;
	}
	/* The entries come cut, so they match the same without it. */
	if (in_use && !old.spec.netmask[0])
		memset(spec->netmask, 0, sizeof(spec->netmask));
	set->skipped = in_use && (memcmp(spec->fields, old.spec.fields,
					 sizeof(spec->fields)) ||
				  memcmp(spec->netmask, old.spec.netmask,
					 sizeof(spec->netmask)));
	if (set->skipped)
		dump_fail(
			&import->dump,
			"set '%s' is in use with another key; detach it, and delete the iptables rules that name it",
			set->name);
	if (set->skipped)
		return true;
	wanted = allocated(
		state_add(import->plan.state, set->name, CUCKOO_F_STAGED));
	wanted->edit.spec = *spec;
	return !device_status(device_stage(set->name, 0, spec), set->name);
}

static bool add_entry(void *context, struct dump_set *set,
		      const struct entry *entry)
{
	struct import *import = context;
	struct queue *queue = &import->queue;

	if (import->fed != set) {
		if (!flush_entries(import))
			return false;
		queue_start(queue, false, set->name, CUCKOO_F_STAGED);
		import->fed = set;
	}
	if (queue_put(queue, entry, lines_number(import->dump.lines)))
		return flush_entries(import);
	if (!queue->count)
		input_progress(&import->source.input, "Importing",
			       import->entries + queue->changed);
	return true;
}

static void tell_fault(void *context, const char *sentence)
{
	message_error("%s", sentence);
}

static int check_choices(struct import *import)
{
	const struct import_values *values = import->values;
	const char *file = import->source.input.name;
	struct span name = span_of(values->only ?: ""), rest;
	char text[TEXT_MAX];

	for (bool more = values->only; more; name = rest) {
		more = span_cut(&name, ',', &rest);
		if (!dump_find(&import->dump, name))
			return fail(
				"--only: %s has no set '%s'; check the name",
				file,
				text_quote(text, name.start,
					   span_length(name)));
	}
	if (!import->plan.state->set_count)
		return fail(
			"%s has no set; give the output of 'ipset save' or 'nft -j list ruleset'",
			file);
	if (!values->spec.fields[0] || import->key_used)
		return 0;
	return fail(
		"--key: '%s' fits no set in %s; name the parts of the set's type in order, like daddr,proto,dport for hash:ip,port",
		FIELDS_TEXT(values->spec.fields), file);
}

static int open_dump(struct import *import, const char *operand)
{
	struct source *source = &import->source;
	struct feed *feed;

	if (!is_url(operand))
		return source_open(source, operand, NULL);
	feed = feed_want(operand, NULL, NULL);
	feeds_fetch();
	if (feed->fault.length)
		return fail("%s: %s", feed->name, feed->fault.text);
	source_open_body(source, &feed->fresh, feed->name);
	return source->text ? 0 : source_close(source, false, "");
}

static int stage_dump(struct import *import, const char *operand)
{
	static const struct dump_sink sink = { define_set, add_entry,
					       tell_fault };
	struct source *source = &import->source;
	struct dump *dump = &import->dump;
	bool whole;

	if (device_open() || open_dump(import, operand))
		return STATUS_ERROR;
	dump->sink = &sink;
	dump->context = import;
	dump->only = import->values->only;
	whole = dump_read(dump, source->text, source->input.name);
	if (source_close(source, whole, dump->error) || !flush_entries(import))
		return STATUS_ERROR;
	return check_choices(import);
}

/* No dump says all that a set is for, so the operator has to see what it became. */
static void describe_set(const struct dump_set *set)
{
	DECLARE_BUFFER(attach, TEXT_MAX);

	if (set->spec.flags & CUCKOO_SET_EVICT && !set->spec.timeout)
		warning("set '%s' had forceadd, but only entries with a timeout are evicted; use 'cuckooctl change %s' to give it a --timeout or a higher --limit",
			set->name, set->name);
	if (set->by_destination || set->both_ends)
		buffer_printf(&attach, " --match %s",
			      set->both_ends ? "both" : "dst");
	buffer_add(&attach, set->tcp_and_udp ? " --proto tcp,udp" : "");
	buffer_add(&attach, set->inverted ? " --miss drop" : "");
	if (strcmp(set->name, set->dumped_name))
		warning("'%s' is no name for a set here, so it is now '%s'",
			set->dumped_name, set->name);
	summary("%s: %s key%s of %s, action %s (%s)%s%s", set->name,
		COUNT(set->keys), plural(set->keys),
		FIELDS_TEXT(set->spec.fields), ACTION_TEXT(&set->spec.action),
		set->basis ?:
			"the default; for an allowlist, 'cuckooctl change SET --action accept'",
		attach.length ? ", for an attachment with" : "", attach.text);
}

static void summarise(const struct import *import)
{
	unsigned int sets = import->plan.state->set_count;

	for (unsigned int i = 0; i < import->dump.count; i++)
		if (!import->dump.sets[i].skipped)
			describe_set(&import->dump.sets[i]);
	summary("imported %u set%s (%u replaced) with %s key%s; check each action before you attach a set",
		sets, plural(sets), import->replaced, COUNT(import->entries),
		plural(import->entries));
	reply_put("sets", json_integer(sets));
	reply_put("replaced", json_integer(import->replaced));
	reply_put("keys", json_integer(import->entries));
	reply_changed(true);
}

/* Some listings of nft leave out the elements, and look like those of empty sets. */
static int adjust_import(struct plan *plan)
{
	for_each_wanted(set, plan->state) {
		const char *name = wanted_name(set);
		uint64_t old = device_count(name, 0),
			 fresh = device_count(name, CUCKOO_F_STAGED);

		if (set->live)
			set->edit.note = (struct cuckoo_note){
				0, set->live->note.flags & ~CUCKOO_NOTE_STALE,
				set->live->note.file
			};
		if (plan->commit.force)
			continue;
		if (old && !fresh)
			return fail(
				"the dump has no entry for set '%s', and would empty it; import 'nft -j list ruleset' or 'ipset save', or use --force",
				name);
		if (guard_shrink(name, old, fresh))
			return STATUS_ERROR;
	}
	return 0;
}

static int run_import(const struct args *args)
{
	struct import *import = allocated(calloc(1, sizeof(*import)));
	int status;

	import->args = args;
	import->values = args->values;
	import->plan = plan_new(args->force, import);
	import->plan.adjust = adjust_import;
	status = stage_dump(import, args->operands[0]) ?:
							 plan_run(&import->plan);
	if (!status)
		summarise(import);
	feeds_end(false);
	plan_free(&import->plan);
	free(import);
	return status;
}

#define IN_VALUES(member) OPTION_AT(struct import_values, member)

static const struct option_row import_options[] = {
	{ "key", .from = spec_options, IN_VALUES(spec) },
	{ "action", .from = spec_options, IN_VALUES(spec) },
	{ "only", "SET,...", "import these sets, and leave out the others",
	  parse_text, IN_VALUES(only) },
	{}
};

const struct command command_import = {
	.name = "import",
	.usage = "FILE",
	.purpose = "make sets from those of ipset or nftables",
	.help = "Makes sets from the output of 'ipset save' or 'nft -j list ruleset' (- is\n"
		"standard input), all or nothing, and attaches none. It names all that it cannot\n"
		"take.\n"
		"\n"
		"A set's action is --action, or the one that it had here, or that of its nftables\n"
		"rule. Failing those it is drop, as for create.\n"
		"\n"
		"--key chooses other ends for the sets that it fits: daddr,proto,dport serves a\n"
		"hash:ip,port that rules match as dst,dst. nomatch becomes the action pass.\n",
	.min = 1,
	.max = 1,
	.option_table = import_options,
	.values_size = sizeof(struct import_values),
	.json = true,
	.run = run_import,
};
