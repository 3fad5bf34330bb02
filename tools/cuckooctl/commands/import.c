// SPDX-License-Identifier: GPL-2.0
/* import: stages every set of a dump, and commits them together. */
#include <inttypes.h>
#include <stdlib.h>
#include "client/commit.h"
#include "client/device.h"
#include "guard/guard.h"
#include "output/json.h"
#include "read/dump.h"
#include "read/source.h"

struct import_values {
	struct cuckoo_spec spec; /* its key and action, or zeros */
	const char *only;
};

struct import {
	const struct args *args;
	const struct import_values *values;
	struct source source;
	struct dump_set *fed;
	uint64_t entries;
	unsigned int sets, replaced;
	bool key_used;
	struct feed feed;
	struct dump dump;
};

static bool flush_entries(struct import *import)
{
	struct feed *feed = &import->feed;

	if (!import->fed)
		return true;
	if (feed_flush(feed)) {
		char line[TEXT_MAX] = "";

		if (feed->error_line)
			snprintf(line, sizeof(line), ":%" PRIu64,
				 feed->error_line);
		return !fail("%s%s: %s", import->source.input.name, line,
			     device_reason(feed->error, feed->set.name));
	}
	import->entries += feed->changed;
	import->fed->keys += feed->changed;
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
	struct cuckoo_info old;
	bool exists = !device_find(set->name, 0, &old);
	bool in_use = exists && (old.attachments || old.rules);

	import->sets++;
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
	return set->skipped || !device_stage(set->name, 0, spec);
}

static bool add_entry(void *context, struct dump_set *set,
		      const struct entry *entry)
{
	struct import *import = context;
	struct feed *feed = &import->feed;

	if (import->fed != set) {
		if (!flush_entries(import))
			return false;
		feed_start(feed, CUCKOO_ADD, set->name, CUCKOO_F_STAGED);
		import->fed = set;
	}
	if (feed_put(feed, entry, lines_number(import->dump.lines)))
		return flush_entries(import);
	if (!feed->count)
		input_progress(&import->source.input, "Importing",
			       import->entries + feed->changed);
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
	if (!import->sets)
		return fail(
			"%s has no set; give the output of 'ipset save' or 'nft -j list ruleset'",
			file);
	if (!values->spec.fields[0] || import->key_used)
		return 0;
	return fail(
		"--key: '%s' fits no set in %s; name the parts of the set's type in order, like daddr,proto,dport for hash:ip,port",
		FIELDS_TEXT(values->spec.fields), file);
}

static int stage_dump(struct import *import, const char *operand)
{
	static const struct dump_sink sink = { define_set, add_entry,
					       tell_fault };
	struct source *source = &import->source;
	struct dump *dump = &import->dump;
	bool whole;

	if (device_open() || source_open(source, operand, NULL))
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
	buffer_add(&attach, set->by_destination ? " --match dst" : "");
	buffer_add(&attach, set->tcp_and_udp ? " --proto tcp,udp" : "");
	buffer_add(&attach, set->inverted ? " --miss drop" : "");
	summary("%s: %s key%s of %s, action %s (%s)%s%s", set->name,
		COUNT(set->keys), plural(set->keys),
		FIELDS_TEXT(set->spec.fields), ACTION_TEXT(&set->spec.action),
		set->basis ?:
			"the default; for an allowlist, 'cuckooctl change SET --action accept'",
		attach.length ? ", for an attachment with" : "", attach.text);
}

static void summarise(const struct import *import)
{
	for (unsigned int i = 0; i < import->dump.count; i++)
		if (!import->dump.sets[i].skipped)
			describe_set(&import->dump.sets[i]);
	summary("imported %u set%s (%u replaced) with %s key%s; check each action before you attach a set",
		import->sets, plural(import->sets), import->replaced,
		COUNT(import->entries), plural(import->entries));
	reply_put("sets", json_integer(import->sets));
	reply_put("replaced", json_integer(import->replaced));
	reply_put("keys", json_integer(import->entries));
	reply_changed(true);
}

static int plan_import(struct commit *commit, void *context)
{
	const struct import *import = context;

	for (unsigned int i = 0; i < import->dump.count; i++)
		if (!import->dump.sets[i].skipped &&
		    commit_stage(commit, import->dump.sets[i].name))
			return STATUS_ERROR;
	return guard_session(import->args,
			     &(struct change){ .kind = CHANGE_COMMIT });
}

static int run_import(const struct args *args)
{
	struct import *import = allocated(calloc(1, sizeof(*import)));
	int status;

	import->args = args;
	import->values = args->values;
	status = stage_dump(import, args->operands[0]) ?:
			 commit_run(plan_import, NULL, import, NULL);
	if (!status)
		summarise(import);
	free(import);
	return status;
}

static const char *parse_names(void *names, const char *text)
{
	*(const char **)names = text;
	return NULL;
}

#define IN_VALUES(member) OPTION_AT(struct import_values, member)

static const struct option import_options[] = {
	{ "key", .from = spec_options, IN_VALUES(spec) },
	{ "action", .from = spec_options, IN_VALUES(spec) },
	{ "only", "SET,...", "import these sets, and leave out the others",
	  parse_names, IN_VALUES(only) },
	{}
};

const struct command command_import = {
	.name = "import",
	.usage = "FILE",
	.purpose = "make sets from those of ipset or nftables",
	.help = "Makes sets from the output of 'ipset save', 'nft -j list ruleset' or\n"
		"'nft -j list sets' (- is standard input), all or nothing, and attaches none. It\n"
		"names all that it cannot take.\n"
		"\n"
		"A set's action is --action, or the one that it had here, or that of its nftables\n"
		"rule. Failing those it is drop, or accept for a name like 'whitelist'.\n"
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
