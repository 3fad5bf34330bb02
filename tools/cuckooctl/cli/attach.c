// SPDX-License-Identifier: GPL-2.0
/* attach and detach. */
#include <errno.h>
#include "state/commit.h"
#include "io/device.h"
#include "cli/attach.h"
#include "cli/command.h"
#include "state/line.h"
#include "trace/route.h"
#include "io/json.h"
#include "io/xdp.h"

static bool keeps_ports(const struct cuckoo_attach *old,
			const struct cuckoo_attach *fresh, bool source)
{
	if (!cuckoo_attach_range_count(old, source))
		return true;
	for (int port = 0; port <= UINT16_MAX; port++)
		if (cuckoo_attach_takes_port(old, source, port) &&
		    !cuckoo_attach_takes_port(fresh, source, port))
			return false;
	return cuckoo_attach_range_count(fresh, source);
}

/* Whether @fresh is as narrow in every way, but for more protocols and ports. */
static bool keeps_narrowing(const struct cuckoo_attach *old,
			    const struct cuckoo_attach *fresh)
{
	if (old->flags & ~fresh->flags &
	    (CUCKOO_ATTACH_PROTO | CUCKOO_ATTACH_SYN | CUCKOO_ATTACH_STATE_NEW))
		return false;
	for (int proto = 0; proto <= UINT8_MAX; proto++)
		if (cuckoo_attach_has_proto(old, proto) &&
		    !cuckoo_attach_has_proto(fresh, proto))
			return false;
	for (int source = 0; source < 2; source++)
		if (!keeps_ports(old, fresh, source))
			return false;
	return !(old->icmp_types & ~fresh->icmp_types);
}

static void tell_replaced(const struct cuckoo_attach *old,
			  const struct cuckoo_attach *fresh)
{
	DECLARE_BUFFER(was, BUFFER_LINE);

	attach_describe(&was, old);
	if (keeps_narrowing(old, fresh))
		summary("replaced the options of %s, which were %s", LABEL(old),
			was.length ? was.text : "the defaults");
	else
		warning("%s had '%s', which is now lost; to have both, give each its own --name",
			LABEL(old), was.text);
}

static bool same_order(struct attachments *a, struct attachments *b)
{
	attachments_sort(a);
	attachments_sort(b);
	for (size_t i = 0; i < a->count && a->count == b->count; i++)
		if (!cuckoo_attach_same(&a->at[i], &b->at[i]))
			return false;
	return a->count == b->count;
}

void attach_warn_of_device(const struct cuckoo_attach *attach)
{
	struct link_role role = link_role(attach);
	const char *dev = attach->dev;

	if (!role.name[0])
		warning("there is no device '%s'; the attachment waits for it",
			dev);
	else if (strcmp(role.name, dev))
		warning("'%s' is only an alternative name, so the attachment waits; use --dev %s",
			dev, role.name);
	else if (role.hidden_by[0])
		warning("'%s' is a port of %s, so %s sees none of its packets; use --dev %s, or --hook %s",
			dev, role.hidden_by, hook_names[attach->hook],
			role.hidden_by,
			cuckoo_hook_is_outgoing(attach->hook) ? "egress" :
								"ingress");
	else if (role.unseen)
		warning("'%s' is no port of a bridge, so the bridge hook sees none of its frames; name a port, or use --hook ingress",
			dev);
}

/* An attach or a detach line, and the namespace's attachments around it. */
struct attaching {
	const struct args *args;
	struct attachments before, after;
};

static void attaching_free(struct attaching *attaching)
{
	attachments_free(&attaching->before);
	attachments_free(&attaching->after);
}

static int attaching_begin(struct attaching *attaching, struct commit *commit)
{
	if (attachments_read(&attaching->before))
		return STATUS_ERROR;
	attachments_copy(&attaching->after, &attaching->before);
	commit_attach(commit, &attaching->before, &attaching->after);
	return 0;
}

static int plan_attach(struct commit *commit, void *context)
{
	struct attaching *attaching = context;
	const struct args *args = attaching->args;
	struct cuckoo_info info, add_to;

	if (attaching_begin(attaching, commit))
		return STATUS_ERROR;
	for (size_t i = 0; i < attach_line_count(args); i++) {
		struct cuckoo_attach attach = attach_line_nth(args, i);

		if (device_spec(attach.set.name, &info) ||
		    (attach.add_to[0] && device_spec(attach.add_to, &add_to)) ||
		    attach_refuse(args, &attach, &info.spec, &add_to.spec))
			return STATUS_ERROR;
		attachments_put(&attaching->after, &attach);
	}
	return 0;
}

static int run_attach(const struct args *args)
{
	struct attaching attaching __cleanup(attaching_free) = { args };

	if (commit_run(&(struct commit){ args->force }, plan_attach,
		       &attaching))
		return STATUS_ERROR;
	reply_changed(!same_order(&attaching.before, &attaching.after));
	for (size_t i = 0; i < attach_line_count(args); i++) {
		struct cuckoo_attach attach = attach_line_nth(args, i);
		const struct cuckoo_attach *old =
			attachments_find(&attaching.before, &attach);

		if (old && !attach_equal(old, &attach)) {
			reply_changed(true);
			tell_replaced(old, &attach);
		}
		if (attach.dev[0])
			attach_warn_of_device(&attach);
	}
	for (int i = 0; i <= args->count; i++)
		command_warn(args, args_set(args, i));
	return 0;
}

const struct command command_attach = {
	.name = "attach",
	.usage = "SET...",
	.purpose = "apply a set to packets",
	.help = "Applies sets to the packets at a hook, with an attachment for each device.\n"
		"Attaching one again with the same hook, device and name replaces all the options\n"
		"in one step, and keeps its place.\n"
		"\n"
		"The hooks are prerouting (default), input, forward, output, postrouting, bridge\n"
		"and, with --dev, xdp, ingress and egress. Sets at one hook and priority run in\n"
		"the order attached, and accept skips those after it.\n",
	.takes_set = true,
	.many_sets = true,
	.min = 1,
	.max = INT_MAX,
	.option_table = attach_line_options,
	.values_size = sizeof(struct attach_line),
	.init = attach_line_init,
	.json = true,
	.run = run_attach,
};

static struct cuckoo_detach detach_line_nth(const struct args *args,
					    size_t index)
{
	struct cuckoo_attach attach = attach_line_nth(args, index);
	__u32 flags = 0;

	if (!args_given(args, "hook"))
		flags |= CUCKOO_DETACH_ANY_HOOK;
	if (!args_given(args, "dev"))
		flags |= CUCKOO_DETACH_ANY_DEV;
	if (args_given(args, "name"))
		flags |= CUCKOO_DETACH_NAMED;
	return detach_request(&attach, flags);
}

static int plan_detach(struct commit *commit, void *context)
{
	struct attaching *attaching = context;
	const struct args *args = attaching->args;
	bool needed = !args_given(args, "if-exists");
	struct cuckoo_info info;

	if (attaching_begin(attaching, commit))
		return STATUS_ERROR;
	for (size_t i = 0; i < attach_line_count(args); i++) {
		struct cuckoo_detach request = detach_line_nth(args, i);

		if (!attachments_take(&attaching->after, &request) && needed)
			return device_spec(request.set.name, &info) ?:
				       device_status(ESRCH, request.set.name);
	}
	return 0;
}

static int run_detach(const struct args *args)
{
	struct attaching attaching __cleanup(attaching_free) = { args };

	if (commit_run(&(struct commit){ args->force }, plan_detach,
		       &attaching))
		return STATUS_ERROR;
	reply_changed(attaching.after.count < attaching.before.count);
	return 0;
}

static const struct option_row detach_line_options[] = {
	{ "hook", .from = attach_options,
	  OPTION_AT(struct attach_line, attach) },
	{ "dev", .from = attach_line_options },
	{ "name", .from = attach_options,
	  OPTION_AT(struct attach_line, attach) },
	{ "if-exists", NULL, "succeed when there is nothing to remove" },
	{}
};

const struct command command_detach = {
	.name = "detach",
	.usage = "SET...",
	.purpose = "stop applying a set",
	.help = "Removes all the attachments of a set, or those with the hook, device and name\n"
		"given. --name '' is that of an attachment that was given none.\n",
	.takes_set = true,
	.many_sets = true,
	.min = 1,
	.max = INT_MAX,
	.option_table = detach_line_options,
	.values_size = sizeof(struct attach_line),
	.init = attach_line_init,
	.json = true,
	.run = run_detach,
};

static int run_xdp(const struct args *args)
{
	DECLARE_ATTACHMENTS(before);
	DECLARE_ATTACHMENTS(after);
	bool placed;

	if (attachments_read(&before))
		return STATUS_ERROR;
	placed = xdp_place(args_given(args, "off") ? &after : &before);
	if (attachments_read(&after))
		return STATUS_ERROR;
	reply_changed(false);
	for (size_t i = 0; i < before.count && i < after.count; i++)
		reply_changed(before.at[i].flags != after.at[i].flags);
	return placed ? STATUS_DONE : STATUS_NOT_FOUND;
}

static const struct option_row xdp_options[] = {
	{ "off", NULL, "take it off; the sets go on working at ingress" },
	{}
};

const struct command command_xdp = {
	.name = "xdp",
	.usage = "",
	.purpose = "put the XDP program back on its devices",
	.help = "Puts the XDP program on each device that has an attachment at the xdp hook, and\n"
		"exits with 1 if one cannot have it. attach, apply and restore do this\n"
		"themselves, and udev does it when such a device comes up.\n",
	.option_table = xdp_options,
	.json = true,
	.run = run_xdp,
};
