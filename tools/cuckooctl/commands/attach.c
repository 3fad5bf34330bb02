// SPDX-License-Identifier: GPL-2.0
/* attach and detach. */
#include <errno.h>
#include <net/if.h>
#include "client/attachments.h"
#include "commands/command.h"
#include "client/device.h"
#include "guard/guard.h"

static void warn_if_waiting(const char *dev)
{
	char name[IF_NAMESIZE];

	if (!if_indextoname(if_nametoindex(dev), name))
		warning("there is no device '%s'; the attachment waits for it",
			dev);
	else if (strcmp(name, dev))
		warning("'%s' is only an alternative name, so the attachment waits; use --dev %s",
			dev, name);
}

static int run_attach(const struct args *args)
{
	struct cuckoo_attach_ext request = args->attach;
	DECLARE_ATTACHMENTS(after);
	struct change change = { .set = args->set, .attachments = &after };
	struct cuckoo_info_ext info;
	const char *fault;

	request.set = device_target(args->set, 0);
	if (GIVEN(args, FIRST))
		request.flags |= CUCKOO_ATTACH_FIRST;
	if (GIVEN(args, DRY_RUN))
		request.flags |= CUCKOO_ATTACH_DRY_RUN;

	if (device_spec(args->set, &info))
		return STATUS_ERROR;
	fault = attach_check(&request, info.spec.fields);
	if (fault)
		return fail("cannot attach '%s' at %s: %s", args->set,
			    PLACE(&request), fault);
	if (guard_miss(args, &request, &info.spec) || attachments_read(&after))
		return STATUS_ERROR;
	attachments_put(&after, &request);
	if (guard_session(args, &change) ||
	    device_do(CUCKOO_ATTACH_EXT, &request))
		return STATUS_ERROR;

	if (request.dev[0])
		warn_if_waiting(request.dev);
	guard_networks(args);
	return 0;
}

const struct command command_attach = {
	.name = "attach",
	.usage = "SET",
	.purpose = "apply a set to packets",
	.help = "Applies a set to the packets at a hook. Attaching it again at the same hook and\n"
		"device replaces all the options in one step, and keeps its place.\n"
		"\n"
		"The hooks are prerouting (default), input, forward, output, postrouting, bridge\n"
		"and, with --dev, ingress and egress. Sets at one hook and priority run in the\n"
		"order attached, and accept skips those after it.\n",
	.takes_set = true,
	.min = 1,
	.max = 1,
	.options = OPTION(HOOK) | OPTION(DEV) | OPTION(MATCH) | OPTION(MISS) |
		   OPTION(PROTO) | OPTION(DPORT) | OPTION(MALFORMED) |
		   OPTION(PRIORITY) | OPTION(FIRST) | OPTION(DRY_RUN),
	.run = run_attach,
};

static bool is_named(const struct args *args,
		     const struct cuckoo_attach_ext *at)
{
	return !strcmp(at->set.name, args->set) &&
	       (!GIVEN(args, HOOK) || at->hook == args->attach.hook) &&
	       (!GIVEN(args, DEV) || !strcmp(at->dev, args->attach.dev));
}

static int run_detach(const struct args *args)
{
	struct cuckoo_detach_ext request = { .set = device_target(args->set,
								  0) };
	DECLARE_ATTACHMENTS(after);
	struct change change = { .set = args->set, .attachments = &after };
	int error;

	request.hook = args->attach.hook;
	memcpy(request.dev, args->attach.dev, sizeof(request.dev));
	if (!GIVEN(args, HOOK))
		request.flags |= CUCKOO_DETACH_ANY_HOOK;
	if (!GIVEN(args, DEV))
		request.flags |= CUCKOO_DETACH_ANY_DEV;

	if (attachments_read(&after))
		return STATUS_ERROR;
	for (size_t i = after.count; i--;)
		if (is_named(args, &after.at[i]))
			attachments_remove(&after, &after.at[i]);
	if (guard_session(args, &change))
		return STATUS_ERROR;

	error = device_call(CUCKOO_DETACH_EXT, &request);
	if (!error ||
	    ((error == ENOENT || error == ESRCH) && GIVEN(args, IF_EXISTS)))
		return 0;
	return fail("%s", device_reason(error, args->set));
}

const struct command command_detach = {
	.name = "detach",
	.usage = "SET",
	.purpose = "stop applying a set",
	.help = "Removes all the attachments of a set, or those at the hook or device named.\n",
	.takes_set = true,
	.min = 1,
	.max = 1,
	.options = OPTION(HOOK) | OPTION(DEV) | OPTION(IF_EXISTS),
	.run = run_detach,
};
