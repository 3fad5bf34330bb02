// SPDX-License-Identifier: GPL-2.0
/* import: stages every set of an ipset dump, and commits them together. */
#include <inttypes.h>
#include "client/device.h"
#include "guard/guard.h"
#include "read/input.h"
#include "read/ipset.h"

struct import {
	const struct args *args;
	struct input input;
	uint64_t entries;
	unsigned int replaced;
	bool key_used;
	struct feed feed;
};

static bool flush(struct import *import)
{
	struct feed *feed = &import->feed;

	if (feed_flush(feed)) {
		message_error("%s:%" PRIu64 ": %s", import->input.name,
			      feed->error_line,
			      device_reason(feed->error, feed->set.name));
		return false;
	}
	import->entries += feed->changed;
	feed->changed = 0;
	return true;
}

static bool define(void *context, const char *set, struct cuckoo_spec_ext *spec,
		   uint64_t line)
{
	struct cuckoo_info_ext old = { .set = device_target(set, 0) };
	struct import *import = context;
	const struct args *args = import->args;

	/*
	 * The dump has neither action nor direction. Importing it again must not
	 * turn a set that accepts into one that drops.
	 */
	if (!device_call(CUCKOO_INFO_EXT, &old)) {
		import->replaced++;
		spec->action = old.spec.action;
		if (ipset_fields_alike(spec->fields, old.spec.fields))
			memcpy(spec->fields, old.spec.fields,
			       sizeof(spec->fields));
	}
	if (GIVEN(args, ACTION))
		spec->action = args->action;
	if (GIVEN(args, KEY) &&
	    ipset_fields_alike(spec->fields, args->fields)) {
		memcpy(spec->fields, args->fields, sizeof(spec->fields));
		import->key_used = true;
	}
	if ((old.attachments || old.rules) &&
	    memcmp(spec->fields, old.spec.fields, sizeof(spec->fields))) {
		message_error(
			"%s:%" PRIu64
			": set '%s' is in use with another key; detach it, and delete the iptables rules that name it",
			import->input.name, line, set);
		return false;
	}
	return !device_stage(set, spec);
}

static bool add(void *context, const char *set, const struct entry *entry,
		uint64_t line)
{
	struct import *import = context;
	struct feed *feed = &import->feed;

	if (strcmp(feed->set.name, set)) {
		if (!flush(import))
			return false;
		feed_start(feed, CUCKOO_ADD, set, CUCKOO_F_STAGED);
	}
	if (feed_put(feed, entry, line))
		return flush(import);
	if (!feed->count)
		input_progress(&import->input, "importing",
			       import->entries + feed->changed);
	return true;
}

static int stage(struct import *import, struct ipset_report *report)
{
	static const struct ipset_sink sink = { .define = define, .add = add };
	const struct args *args = import->args;
	char key[TEXT_MAX];

	if (!ipset_read(import->input.file, import->input.name, &sink, import,
			report))
		return report->error[0] ? fail("%s", report->error) :
					  STATUS_ERROR;
	if (!flush(import))
		return STATUS_ERROR;
	if (!report->sets)
		return fail("%s has no set; give the output of 'ipset save'",
			    import->input.name);
	fields_format(key, args->fields);
	if (GIVEN(args, KEY) && !import->key_used)
		return fail(
			"--key: '%s' fits no set in %s; name the parts of the set's type in order, like daddr,proto,dport for hash:ip,port",
			key, import->input.name);
	return guard_session(args, &(struct change){ .kind = CHANGE_COMMIT });
}

static int run(const struct args *args)
{
	static struct import import;
	struct ipset_report report = {};
	int status, error;

	import = (struct import){ .args = args };
	if (device_open() || input_open(&import.input, args->operands[0]))
		return STATUS_ERROR;
	status = stage(&import, &report);
	input_close(&import.input);
	if (status)
		return status;
	error = device_call(CUCKOO_COMMIT, NULL);
	if (error)
		return fail("%s", device_reason(error, ""));

	if (report.comments)
		warning("left out %s comment%s, as entries have none",
			COUNT(report.comments), plural(report.comments));
	if (report.forceadds)
		warning("left out forceadd in %u set%s: an imported set has no limit, so it evicts nothing",
			report.forceadds, plural(report.forceadds));
	summary("imported %u set%s (%u replaced) with %s key%s; attach them, or name them in iptables rules",
		report.sets, plural(report.sets), import.replaced,
		COUNT(import.entries), plural(import.entries));
	return 0;
}

const struct command command_import = {
	.name = "import",
	.usage = "FILE",
	.purpose = "make sets from the output of 'ipset save'",
	.help = "Makes sets from the output of 'ipset save' (- is standard input), all or\n"
		"nothing, and attaches none. A set that exists is replaced, but keeps its action.\n"
		"\n"
		"  hash:ip, hash:net  ip           hash:ip,port     saddr,proto,dport\n"
		"  hash:mac           mac          hash:ip,port,ip  saddr,proto,dport,daddr\n"
		"  hash:ip,mac        saddr,smac\n"
		"\n"
		"--key chooses other ends for the sets that it fits: daddr,proto,dport serves a\n"
		"hash:ip,port that rules match as dst,dst. nomatch becomes the action pass.\n",
	.min = 1,
	.max = 1,
	.options = OPTION(KEY) | OPTION(ACTION),
	.run = run,
};
