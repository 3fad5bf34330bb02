// SPDX-License-Identifier: GPL-2.0
/* create, destroy, flush and check: the commands about a set as a whole. */
#include <errno.h>
#include <inttypes.h>
#include "client/attachments.h"
#include "commands/command.h"
#include "client/device.h"
#include "guard/guard.h"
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
	if (args_given(args, "timeout") || args_given(args, "counters"))
		return fail(
			"a filter keeps nothing but fingerprints; leave out '%s', or --filter",
			args_given(args, "timeout") ? "--timeout" :
						      "--counters");
	if (!args_given(args, "capacity"))
		return fail(
			"a filter cannot grow; say with --capacity how many keys it must hold");
	return 0;
}

static int fail_different(const char *set)
{
	DECLARE_BUFFER(options, BUFFER_LINE);
	struct cuckoo_info_ext info;

	if (device_spec(set, &info))
		return STATUS_ERROR;
	options_format(&options, spec_options, &info.spec, OPTIONS_TYPED);
	return fail(
		"set '%s' already exists with %s; destroy it first, or choose another name",
		set, options.text);
}

static int describe_filter(const char *set)
{
	struct cuckoo_stats stats;
	struct cuckoo_info_ext info;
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
	struct cuckoo_define_ext define = {
		.set = device_target(args->set, 0),
		.spec = *(struct cuckoo_spec_ext *)args->values,
	};
	struct cuckoo_spec_ext *spec = &define.spec;
	int error;

	if (check_kind(args) || device_open())
		return STATUS_ERROR;
	spec_complete(spec);
	if (spec_is_filter(spec) && !spec->bits)
		spec->bits = DEFAULT_BITS;

	error = device_call(CUCKOO_CREATE_EXT, &define);
	if (error == EEXIST)
		return fail_different(args->set);
	if (error)
		return fail("%s", device_reason(error, args->set));
	return spec_is_filter(spec) ? describe_filter(args->set) : 0;
}

const struct command command_create = {
	.name = "create",
	.usage = "SET",
	.purpose = "make a set",
	.help = "Makes a set, which grows and shrinks in use. Its action (default drop) and\n"
		"timeout serve the entries that name none. The same create again succeeds.\n"
		"\n"
		"The fields of a key are smac dmac vlan proto saddr daddr sport dport.\n"
		"ip is saddr, mac is smac, and flow is proto,saddr,sport,daddr,dport.\n"
		"\n"
		"A filter takes about 2 bytes a key, and matches a few keys that were never\n"
		"added. It has a fixed capacity, and no prefixes, timeouts, counters or list.\n",
	.takes_set = true,
	.min = 1,
	.max = 1,
	.option_table = spec_options,
	.values_size = sizeof(struct cuckoo_spec_ext),
	.run = create,
};

static int fail_in_use(const char *set)
{
	DECLARE_ATTACHMENTS(list);
	struct cuckoo_info_ext info;

	if (device_spec(set, &info) || attachments_read(&list))
		return STATUS_ERROR;
	for (size_t i = 0; i < list.count; i++)
		if (!strcmp(list.at[i].set.name, set))
			return fail(
				"set '%s' is in use, attached at %s%s; run 'cuckooctl detach %s' first",
				set, PLACE(&list.at[i]),
				info.attachments > 1 ? " and elsewhere" : "",
				set);
	if (info.rules)
		return fail(
			"set '%s' is in use by %u iptables rule%s; find it in 'iptables-save' or 'ip6tables-save', and delete what names it",
			set, info.rules, plural(info.rules));
	return fail("%s", device_reason(EBUSY, set));
}

static int destroy(const struct args *args)
{
	struct cuckoo_target target = device_target(args->set, 0);
	int error;

	if (device_open())
		return STATUS_ERROR;
	error = device_call(CUCKOO_DESTROY, &target);
	if (!error || (error == ENOENT && args_given(args, "if-exists")))
		return 0;
	if (error == EBUSY)
		return fail_in_use(args->set);
	return fail("%s", device_reason(error, args->set));
}

static const struct option destroy_options[] = {
	{ "if-exists", NULL, "succeed when there is nothing to remove" },
	{}
};

const struct command command_destroy = {
	.name = "destroy",
	.usage = "SET",
	.purpose = "remove a set",
	.help = "Removes a set, unless an attachment or an iptables rule uses it.\n",
	.takes_set = true,
	.min = 1,
	.max = 1,
	.option_table = destroy_options,
	.run = destroy,
};

static int flush(const struct args *args)
{
	struct cuckoo_target target = device_target(args->set, 0);
	struct change change = { .kind = CHANGE_FLUSH, .set = args->set };

	return guard_session(args, &change) ?: device_do(CUCKOO_FLUSH, &target);
}

const struct command command_flush = {
	.name = "flush",
	.usage = "SET",
	.purpose = "empty a set",
	.help = "Deletes every entry of a set in one step. Its attachments stay.\n",
	.takes_set = true,
	.min = 1,
	.max = 1,
	.run = flush,
};

static int check(const struct args *args)
{
	struct cuckoo_check request = { .set = device_target(args->set, 0) };
	int error;

	if (device_open())
		return STATUS_ERROR;
	error = device_call(CUCKOO_CHECK, &request);
	if (error == EUCLEAN)
		return fail(
			"set '%s' is damaged (%.*s); load it again, and report this",
			args->set, (int)sizeof(request.fault), request.fault);
	if (error)
		return fail("%s", device_reason(error, args->set));
	summary("%s: ok", args->set);
	return 0;
}

const struct command command_check = {
	.name = "check",
	.usage = "SET",
	.purpose = "verify a set's structure in the kernel",
	.help = "Verifies every invariant of a set's structure in the kernel.\n",
	.takes_set = true,
	.min = 1,
	.max = 1,
	.run = check,
};
