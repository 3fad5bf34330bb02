// SPDX-License-Identifier: GPL-2.0
/* destroy, flush, zero and check: the commands about a set as a whole. */
#include <errno.h>
#include "io/overview.h"
#include "cli/command.h"
#include "io/device.h"
#include "trace/guard.h"
#include "io/json.h"

static int fail_in_use(const char *set)
{
	DECLARE_ATTACHMENTS(list);
	struct cuckoo_info info;

	if (device_spec(set, &info) || attachments_read(&list))
		return STATUS_ERROR;
	for (size_t i = 0; i < list.count; i++)
		if (!strcmp(list.at[i].add_to, set))
			return fail(
				"set '%s' is in use, as '%s' at %s adds to it; attach that without --add-to first",
				set, list.at[i].set.name, PLACE(&list.at[i]));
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
	return device_status(EBUSY, set);
}

static int destroy(const struct args *args)
{
	int error;

	if (device_open())
		return STATUS_ERROR;
	error = -nfcuckoo_destroy(device, args->set);
	reply_changed(!error);
	if (error == ENOENT && args_given(args, "if-exists"))
		return 0;
	if (error == EBUSY)
		return fail_in_use(args->set);
	return device_status(error, args->set);
}

static const struct option_row destroy_options[] = {
	{ "if-exists", NULL, "succeed when there is nothing to remove" },
	{},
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
	.json = true,
	.run = destroy,
};

static int flush(const struct args *args)
{
	struct cuckoo_edit edit = { nfcuckoo_target(args->set, 0) };
	struct cuckoo_info info;

	if (device_info(args->set, args->json ? 0 : CUCKOO_F_ROUGH, &info))
		return STATUS_ERROR;
	edit.spec = info.spec;
	if ((!args->force && guard_session(&(struct change){ &edit, 1 })) ||
	    device_status(-nfcuckoo_flush(device, args->set), args->set))
		return STATUS_ERROR;
	reply_changed(info.entries);
	if (info.attachments)
		command_warn(args, args->set);
	return 0;
}

const struct command command_flush = {
	.name = "flush",
	.usage = "SET",
	.purpose = "empty a set",
	.help = "Deletes every entry of a set in one step. Its attachments stay.\n",
	.takes_set = true,
	.min = 1,
	.max = 1,
	.json = true,
	.run = flush,
};

static int note_counted(void *counted, const struct entry *entry)
{
	*(bool *)counted |= entry->packets || entry->bytes;
	return 0;
}

static bool has_counts(const struct overview *overview,
		       struct cuckoo_info *info)
{
	const struct attachments *list = &overview->attachments;
	bool counted = info->added || info->evicted || info->refused;

	for (size_t i = 0; i < list->count; i++)
		for (int outcome = 0; outcome < CUCKOO_OUTCOMES; outcome++)
			counted |=
				list->at[i].packets[outcome] &&
				!strcmp(list->at[i].set.name, info->set.name);
	if (!counted && info->spec.flags & CUCKOO_SET_COUNTERS)
		device_list(info->set.name, CUCKOO_F_START, note_counted,
			    &counted);
	return counted;
}

static int zero(const struct args *args)
{
	struct overview overview __cleanup(overview_free) = {};

	if (overview_read(&overview, args->set, CUCKOO_F_ROUGH))
		return STATUS_ERROR;
	reply_changed(false);
	for (size_t i = 0; i < overview.count; i++) {
		struct cuckoo_target target =
			nfcuckoo_target(overview.sets[i].set.name, 0);
		bool counted = args->json &&
			       has_counts(&overview, &overview.sets[i]);
		int error = device_call(CUCKOO_ZERO, &target);

		if (error && (error != ENOENT || args->set))
			return device_status(error, target.name);
		reply_changed(counted);
	}
	return 0;
}

const struct command command_zero = {
	.name = "zero",
	.usage = "[SET]",
	.purpose = "clear counters",
	.help = "Clears the counts of a set, its entries and its attachments, or of every set.\n",
	.takes_set = true,
	.max = 1,
	.json = true,
	.run = zero,
};

static int check(const struct args *args)
{
	struct cuckoo_check request = { .set = nfcuckoo_target(args->set, 0) };
	int error;

	if (device_open())
		return STATUS_ERROR;
	error = device_call(CUCKOO_CHECK, &request);
	if (error == EUCLEAN)
		return fail(
			"set '%s' is damaged (%.*s); load it again, and report this",
			args->set, (int)sizeof(request.fault), request.fault);
	if (error)
		return device_status(error, args->set);
	reply_put("ok", json_true());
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
	.json = true,
	.run = check,
};
