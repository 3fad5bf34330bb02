// SPDX-License-Identifier: GPL-2.0
/* attach and detach. */
#include <errno.h>
#include "client/commit.h"
#include "client/device.h"
#include "commands/attach.h"
#include "guard/guard.h"
#include "guard/route.h"
#include "output/json.h"

struct attach_line {
	struct cuckoo_attach attach;
	size_t dev_count;
	char devs[CUCKOO_ATTACHMENTS_MAX][CUCKOO_DEV_SIZE];
};

static void init_line(void *line)
{
	attach_init(&((struct attach_line *)line)->attach);
}

static const char *add_dev(struct attach_line *line, const char *dev)
{
	for (size_t i = 0; i < line->dev_count; i++)
		if (!strcmp(line->devs[i], dev))
			return NULL;
	if (line->dev_count == ARRAY_SIZE(line->devs))
		return "is over the limit of 1024 attachments; put the device in the set's key";
	return dev_parse(dev, line->devs[line->dev_count++]);
}

/* Commas part the names, unless a device really has one in its name. */
static const char *parse_devs(void *line, const char *text)
{
	const char *fault;

	if (strchr(text, ',') && link_index(text))
		return add_dev(line, text);
	do {
		size_t length = strcspn(text, ",");
		DECLARE_BUFFER(dev, TEXT_MAX);

		buffer_put(&dev, text, length);
		fault = add_dev(line, dev.text);
		text += length;
	} while (!fault && *text++);
	return fault;
}

size_t attach_line_count(const struct args *args)
{
	const struct attach_line *line = args->values;

	return line->dev_count ?: 1;
}

struct cuckoo_attach attach_line_nth(const struct args *args, size_t index)
{
	const struct attach_line *line = args->values;
	struct cuckoo_attach attach = line->attach;

	attach.set = device_target(args->set, 0);
	memcpy(attach.dev, line->devs[index], sizeof(attach.dev));
	return attach;
}

int attach_refuse(const struct args *args, const struct cuckoo_attach *attach,
		  const struct cuckoo_spec *spec,
		  const struct cuckoo_spec *add_to)
{
	const char *fault = attach_conflict(attach, spec) ?:
				    attach_mistake(attach);

	if (fault)
		return fail("cannot attach %s: %s", LABEL(attach), fault);
	if (attach->add_to[0])
		fault = attach_add_to_conflict(attach, add_to);
	if (fault)
		return fail("cannot attach %s with --add-to %s: %s",
			    LABEL(attach), attach->add_to, fault);
	return guard_miss(args, attach, spec);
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
	for (int i = 0; i < old->dport_count; i++)
		for (int port = old->dports[i].first;
		     port <= old->dports[i].last; port++)
			if (!cuckoo_attach_takes_port(fresh, port))
				return false;
	return !old->dport_count || fresh->dport_count;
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
		warning("there is no device '%s'; the attachment waits for it%s",
			dev,
			strpbrk(dev, "*+") ? ", as a name is no pattern" : "");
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
	commit->attachments = &attaching->after;
	return 0;
}

static int attaching_guard(struct attaching *attaching)
{
	return guard_session(attaching->args,
			     &(struct change){ .attachments =
						       &attaching->after });
}

static int plan_attach(struct commit *commit, void *context)
{
	struct attaching *attaching = context;
	const struct args *args = attaching->args;
	struct cuckoo_attach attach = attach_line_nth(args, 0);
	struct cuckoo_info info, add_to;

	if (device_spec(args->set, &info) ||
	    (attach.add_to[0] && device_spec(attach.add_to, &add_to)) ||
	    attach_refuse(args, &attach, &info.spec, &add_to.spec) ||
	    attaching_begin(attaching, commit))
		return STATUS_ERROR;
	for (size_t i = 0; i < attach_line_count(args); i++) {
		attach = attach_line_nth(args, i);
		attachments_put(&attaching->after, &attach);
	}
	return attaching_guard(attaching);
}

static int run_attach(const struct args *args)
{
	struct attaching attaching __cleanup(attaching_free) = { args };

	if (commit_run(plan_attach, NULL, &attaching, NULL))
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
	guard_warn(args, args->set);
	return 0;
}

#define IN_LINE(member) OPTION_AT(struct attach_line, member)

static const struct option attach_line_options[] = {
	{ "hook", .from = attach_options, IN_LINE(attach) },
	{ "dev", "DEVICE,...", "only at these devices, with an attachment each",
	  parse_devs, .traits = OPTION_REPEATS },
	{ .from = attach_options, IN_LINE(attach) },
	{ "first", NULL, "run before the other sets there",
	  IN_LINE(attach.flags), .bit = CUCKOO_ATTACH_FIRST },
	{}
};

const struct command command_attach = {
	.name = "attach",
	.usage = "SET",
	.purpose = "apply a set to packets",
	.help = "Applies a set to the packets at a hook, with an attachment for each device.\n"
		"Attaching it again with the same hook, device and name replaces all the options\n"
		"in one step, and keeps its place.\n"
		"\n"
		"The hooks are prerouting (default), input, forward, output, postrouting, bridge\n"
		"and, with --dev, ingress and egress. Sets at one hook and priority run in the\n"
		"order attached, and accept skips those after it.\n",
	.takes_set = true,
	.min = 1,
	.max = 1,
	.option_table = attach_line_options,
	.values_size = sizeof(struct attach_line),
	.init = init_line,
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

	if (attaching_begin(attaching, commit) ||
	    (needed && device_spec(args->set, &info)))
		return STATUS_ERROR;
	for (size_t i = 0; i < attach_line_count(args); i++) {
		struct cuckoo_detach request = detach_line_nth(args, i);

		if (!attachments_take(&attaching->after, &request) && needed)
			return device_status(ESRCH, args->set);
	}
	return attaching_guard(attaching);
}

static int run_detach(const struct args *args)
{
	struct attaching attaching __cleanup(attaching_free) = { args };

	if (commit_run(plan_detach, NULL, &attaching, NULL))
		return STATUS_ERROR;
	reply_changed(attaching.after.count < attaching.before.count);
	return 0;
}

static const struct option detach_line_options[] = {
	{ "hook", .from = attach_options, IN_LINE(attach) },
	{ "dev", .from = attach_line_options },
	{ "name", .from = attach_options, IN_LINE(attach) },
	{ "if-exists", NULL, "succeed when there is nothing to remove" },
	{}
};

const struct command command_detach = {
	.name = "detach",
	.usage = "SET",
	.purpose = "stop applying a set",
	.help = "Removes all the attachments of a set, or those with the hook, device and name\n"
		"given. --name '' is that of an attachment that was given none.\n",
	.takes_set = true,
	.min = 1,
	.max = 1,
	.option_table = detach_line_options,
	.values_size = sizeof(struct attach_line),
	.init = init_line,
	.json = true,
	.run = run_detach,
};
