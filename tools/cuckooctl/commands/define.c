// SPDX-License-Identifier: GPL-2.0
/* create and change: the commands that define a set. */
#include <errno.h>
#include "client/attachments.h"
#include "client/device.h"
#include "commands/define.h"
#include "guard/guard.h"
#include "output/json.h"
#include "output/shape.h"

#define DEFAULT_BITS 16

static int check_kind(const struct args *args)
{
	if (!args_given(args, "filter")) {
		if (args_given(args, "capacity") || args_given(args, "bits"))
			return fail(
				"'%s' is for filters, and an exact set needs no size; leave it out, or add --filter",
				args_given(args, "bits") ? "--bits" :
							   "--capacity");
		return 0;
	}
	if (args_given(args, "limit"))
		return fail(
			"a filter has no '--limit'; give its size with --capacity");
	if (!args_given(args, "capacity"))
		return fail(
			"a filter cannot grow; say with --capacity how many keys it must hold");
	return 0;
}

static int check_spec(const struct cuckoo_spec *spec)
{
	const char *fault = spec_check(spec);

	return fault ? fail("%s", fault) : 0;
}

int definition_parse(struct cuckoo_spec *spec, const struct args *args)
{
	*spec = *(struct cuckoo_spec *)args->values;
	if (spec_is_meter(spec) && !spec->limit && args_given(args, "limit"))
		return check_spec(spec);
	spec_complete(spec);
	if (spec_is_filter(spec) && !spec->bits)
		spec->bits = DEFAULT_BITS;
	return check_kind(args) ?: check_spec(spec);
}

static int fail_different(const char *set)
{
	DECLARE_BUFFER(options, BUFFER_LINE);
	struct cuckoo_info info;

	if (device_spec(set, &info))
		return STATUS_ERROR;
	options_format(&options, spec_options, &info.spec, OPTIONS_TYPED);
	return fail(
		"set '%s' already exists with %s; use 'cuckooctl change', destroy it first, or choose another name",
		set, options.text);
}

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

static int create(const struct args *args)
{
	struct cuckoo_define define = { .set = device_target(args->set, 0) };
	struct cuckoo_info old;
	bool existed;
	int error;

	if (definition_parse(&define.spec, args) || device_open())
		return STATUS_ERROR;
	existed = args->json && !device_find(args->set, 0, &old);
	error = device_call(CUCKOO_CREATE, &define);
	reply_changed(!error && !existed);
	if (error == EEXIST)
		return fail_different(args->set);
	if (error)
		return device_status(error, args->set);
	return spec_is_filter(&define.spec) ? describe_filter(args->set) : 0;
}

const struct command command_create = {
	.name = "create",
	.usage = "SET",
	.purpose = "make a set",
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
		"up to --limit keys (default 1,000,000). --burst is by default the rate's N.\n",
	.takes_set = true,
	.min = 1,
	.max = 1,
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
	struct cuckoo_define define = { device_target(set, 0), *spec };
	int error = device_call(CUCKOO_CHANGE, &define);
	struct cuckoo_info info;

	if (error == EDQUOT && !device_find(set, 0, &info))
		return fail(
			"set '%s' has %s entries, more than a --limit of %s; delete some first",
			set, COUNT(info.entries), COUNT(spec->limit));
	if (error == EBUSY)
		return fail(
			"packets write to set '%s', so it needs its %s; keep that, or change what writes to it first",
			set,
			spec->limit   ? "--timeout" :
			spec->timeout ? "--limit" :
					"--limit or --timeout");
	return device_status(error, set);
}

/* The kernel would refuse it too, but cannot say that a dry run is the cause. */
static int check_dry_runs(const char *set, const struct cuckoo_spec *spec)
{
	DECLARE_ATTACHMENTS(list);

	if (attachments_read(&list))
		return STATUS_ERROR;
	for (size_t i = 0; i < list.count; i++) {
		const struct cuckoo_attach *at = &list.at[i];

		if (at->flags & CUCKOO_ATTACH_DRY_RUN &&
		    ((!strcmp(at->set.name, set) && attach_conflict(at, spec)) ||
		     (!strcmp(at->add_to, set) &&
		      attach_add_to_conflict(at, spec))))
			return fail(
				"the dry run of %s needs that limit or timeout; detach it first",
				LABEL(at));
	}
	return 0;
}

static int run_change(const struct args *args)
{
	struct cuckoo_info info;
	struct cuckoo_spec spec;
	struct change change = { .set = args->set, .spec = &spec };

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
	if (check_spec(&spec))
		return STATUS_ERROR;
	reply_changed(false);
	if (!memcmp(&spec, &info.spec, sizeof(spec)))
		return 0;
	if (check_dry_runs(args->set, &spec) || guard_session(args, &change) ||
	    definition_change(args->set, &spec))
		return STATUS_ERROR;
	reply_changed(true);
	guard_warn(args, args->set);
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

static const struct option change_options[] = {
	{ "action", .from = spec_options },
	{ "timeout", .from = spec_options },
	{ "limit", .from = spec_options },
	{ "counters", .from = spec_options },
	{ "no-counters", NULL, "stop counting, and forget the counts",
	  parse_no_counters },
	{ "evict", .from = spec_options },
	{ "no-evict", NULL, "when full, refuse new keys", parse_no_evict },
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
		"rate keeps the old burst, and --limit 0 is no limit. The key, the netmask and\n"
		"the kind of set cannot change.\n",
	.takes_set = true,
	.min = 1,
	.max = 1,
	.option_table = change_options,
	.values_size = sizeof(struct cuckoo_spec),
	.json = true,
	.run = run_change,
};
