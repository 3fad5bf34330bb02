// SPDX-License-Identifier: GPL-2.0
/* create and change: the commands that define a set. */
#include <errno.h>
#include "io/attachments.h"
#include "io/device.h"
#include "cli/command.h"
#include "state/line.h"
#include "state/commit.h"
#include "trace/guard.h"
#include "io/json.h"
#include "cli/shape.h"

static int describe_filter(const char *set)
{
	struct cuckoo_stats stats;
	struct cuckoo_info info;
	double rate;

	if (device_info(set, 0, &info) || device_stats(set, &stats))
		return STATUS_ERROR;
	rate = false_positive_rate(&stats, info.spec.bits, info.spec.limit);
	summary("%s: a filter for %s key%s in %s; when full, its false-positive rate is %.2g%% (1 in %s)",
		set, COUNT(info.spec.limit), plural(info.spec.limit),
		SIZE(info.bytes), 100 * rate, COUNT(1 / rate));
	return 0;
}

struct creating {
	const struct args *args;
	struct cuckoo_spec spec;
};

static bool is_named_before(const struct args *args, int index)
{
	for (int i = 0; i < index; i++)
		if (!strcmp(args_set(args, i), args_set(args, index)))
			return true;
	return false;
}

static int plan_create(struct commit *commit, void *context)
{
	const struct creating *creating = context;
	const struct args *args = creating->args;
	DECLARE_BUFFER(options, BUFFER_LINE);
	struct cuckoo_info old;

	for (int i = 0; i <= args->count; i++) {
		const char *set = args_set(args, i);

		if (is_named_before(args, i))
			continue;
		if (device_find(set, 0, &old)) {
			commit_edit(commit, &(struct cuckoo_edit){
						    nfcuckoo_target(set, 0),
						    creating->spec });
		} else if (memcmp(&old.spec, &creating->spec,
				  sizeof(old.spec))) {
			options_format(&options, spec_options, &old.spec,
				       OPTIONS_TYPED);
			return fail(
				"set '%s' already exists with %s; use 'cuckooctl change', destroy it first, or choose another name",
				set, options.text);
		}
	}
	return 0;
}

static int create(const struct args *args)
{
	/* A new set judges no packet, so there is nothing to guard. */
	struct commit commit = { .force = true };
	struct creating creating = { args };

	reply_changed(false);
	if (definition_parse(&creating.spec, args) ||
	    commit_run(&commit, plan_create, &creating))
		return STATUS_ERROR;
	reply_changed(commit.change.edit_count);
	for (int i = 0; i <= args->count && spec_is_filter(&creating.spec); i++)
		if (describe_filter(args_set(args, i)))
			return STATUS_ERROR;
	return 0;
}

const struct command command_create = {
	.name = "create",
	.usage = "SET...",
	.purpose = "make sets",
	.help = "Makes a set, which grows and shrinks in use. Its action (default drop) and\n"
		"timeout serve the entries that name none. The same create again succeeds.\n"
		"\n"
		"The fields of a key are dev smac dmac vlan proto saddr daddr sport dport.\n"
		"ip (default) is saddr, mac is smac, and flow is proto,saddr,sport,daddr,dport.\n"
		"\n"
		"A filter takes about 2 bytes a key, and matches a few keys that were never\n"
		"added. It has a fixed capacity, and no prefixes, timeouts, counters or list.\n"
		"\n"
		"--rate makes a meter, with a token bucket for each key that packets bring, for\n"
		"up to --limit keys (default 1,000,000). --burst is by default the rate's N, or\n"
		"for bytes a second's worth.\n"
		"\n"
		"With --quota, the default action is pass, and the set has counters.\n",
	.takes_set = true,
	.many_sets = true,
	.min = 1,
	.max = INT_MAX,
	.option_table = spec_options,
	.values_size = sizeof(struct cuckoo_spec),
	.json = true,
	.run = create,
};

/* The options that were given are parsed again, over the live definition. */
static void overlay_options(struct cuckoo_spec *spec, const struct args *args)
{
	for (const struct argument *at = args->arguments; at->option; at++)
		if (at->given && at->object == args->values)
			option_parse(at->option, spec, at->value);
}

static int definition_change(const char *set, const struct cuckoo_spec *spec)
{
	int error = -nfcuckoo_change(device, set, spec);
	struct cuckoo_info info;

	if (error == EDQUOT && !device_find(set, 0, &info))
		return fail(
			"set '%s' has %s entries, more than a --limit of %s; delete some first",
			set, COUNT(info.entries), COUNT(spec->limit));
	if (error == EBUSY && spec_has_quota(spec) &&
	    !device_find(set, 0, &info) && info.rules)
		return fail(
			"an iptables rule matches set '%s', and could not enforce a quota; delete the rule, and attach the set",
			set);
	if (error == EBUSY)
		return fail(
			"packets write to set '%s', or would but for a dry run, so it needs its %s; keep that, or change what writes to it first",
			set,
			spec->limit   ? "--timeout" :
			spec->timeout ? "--limit" :
					"--limit or --timeout");
	return device_status(error, set);
}

static int run_change(const struct args *args)
{
	struct cuckoo_info info;
	struct cuckoo_spec spec;
	struct cuckoo_edit edit = { nfcuckoo_target(args->set, CUCKOO_F_KEEP) };

	if (device_spec(args->set, &info))
		return STATUS_ERROR;
	spec = info.spec;
	overlay_options(&spec, args);
	if (spec_is_filter(&spec) && args_given(args, "limit"))
		return fail(
			"a filter has no '--limit', and its capacity cannot change; create another");
	if (args_given(args, "counters") && args_given(args, "no-counters"))
		return fail(
			"'--counters' and '--no-counters' contradict each other; choose one");
	if (args_given(args, "evict") && args_given(args, "no-evict"))
		return fail(
			"'--evict' and '--no-evict' contradict each other; choose one");
	if (spec_is_meter(&spec) && !spec_is_meter(&info.spec))
		return fail(
			"set '%s' is no meter, and '--rate' cannot make it one; create another",
			args->set);
	if (!spec.rate_unit != !info.spec.rate_unit)
		return fail(
			"meter '%s' counts %s, and that cannot change; create another",
			args->set, info.spec.rate_unit ? "bytes" : "packets");
	if (spec_is_meter(&spec))
		spec_settle_burst(&spec);
	if (definition_check(&spec))
		return STATUS_ERROR;
	reply_changed(false);
	if (!memcmp(&spec, &info.spec, sizeof(spec)))
		return 0;
	edit.spec = spec;
	if ((!args->force && guard_session(&(struct change){ &edit, 1 })) ||
	    definition_change(args->set, &spec))
		return STATUS_ERROR;
	reply_changed(true);
	command_warn(args, args->set);
	return 0;
}

static const char *parse_no_counters(void *spec, const char *text)
{
	((struct cuckoo_spec *)spec)->flags &= ~CUCKOO_SET_COUNTERS;
	return NULL;
}

static const char *parse_no_evict(void *spec, const char *text)
{
	((struct cuckoo_spec *)spec)->flags &= ~CUCKOO_SET_EVICT;
	return NULL;
}

static const struct option_row change_options[] = {
	{ "action", .from = spec_options },
	{ "timeout", .from = spec_options },
	{ "limit", .from = spec_options },
	{ "counters", .from = spec_options },
	{ "no-counters", NULL, "stop counting, and forget the counts",
	  parse_no_counters },
	{ "evict", .from = spec_options },
	{ "no-evict", NULL, "when full, refuse new keys", parse_no_evict },
	{ "quota", .from = spec_options },
	{ "rate", .from = spec_options },
	{ "burst", .from = spec_options },
	{},
};

const struct command command_change = {
	.name = "change",
	.usage = "SET",
	.purpose = "change a set's definition in place",
	.help = "Changes the options named, in one step, and loses no entry. Entries that have no\n"
		"action of their own take the new one. A new timeout is for later adds, a new\n"
		"rate keeps the old burst, and --limit 0 and --quota 0 are none. The key, the\n"
		"netmask and the kind of set cannot change.\n",
	.takes_set = true,
	.min = 1,
	.max = 1,
	.option_table = change_options,
	.values_size = sizeof(struct cuckoo_spec),
	.json = true,
	.run = run_change,
};
