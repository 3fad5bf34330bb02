// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include "commands/command.h"
#include "guard/route.h"
#include "output/why.h"

static const char *const kinds[] = { "ip", "mac", "flow" };

static bool is_loopback(const struct key *key)
{
	static const __u8 loopback[16] = { [15] = 1 };

	if (key->family == 4)
		return key->saddr[0] == 127;
	return key->family == 6 && !memcmp(key->saddr, loopback, 16);
}

static bool parse_as(const char *text, const __u8 *fields,
		     struct packet *packet)
{
	*packet = (struct packet){ .known = fields_mask(fields),
				   .hooks = ALL_HOOKS };
	return !key_parse(text, fields, false, &packet->key, NULL);
}

/* An address, a MAC or a flow; or else a key of the oldest set that takes it. */
static int parse_packet(const char *text, __u8 *fields, struct packet *packet)
{
	struct cuckoo_info_ext info = {};

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		if (!fields_parse(kinds[i], fields) &&
		    parse_as(text, fields, packet))
			return 0;
	while (view_next_set(&info)) {
		memcpy(fields, info.spec.fields, sizeof(info.spec.fields));
		if (parse_as(text, fields, packet))
			return 0;
	}
	return fail(
		"'%s' is not one address, MAC or flow, nor a key of any set; write 192.0.2.7, 02:00:5e:10:00:01 or tcp,192.0.2.7,40000,198.51.100.1,443",
		QUOTE(text));
}

static int place_packet(const struct args *args, struct packet *packet)
{
	const struct cuckoo_attach_ext *place = args->values;

	if (args_given(args, "hook"))
		packet->hooks = 1U << place->hook;
	if (place->dev[0] && !route_through(packet, place->dev))
		return fail("there is no device '%s'; 'ip link' lists them",
			    place->dev);
	if (!place->dev[0] && packet->key.dev[0])
		route_through(packet, packet->key.dev);
	else if (!place->dev[0] && is_loopback(&packet->key))
		route_through(packet, "lo");
	return 0;
}

/* The key as the set would read it, or else either end of the packet. */
static bool find_holder(const char *text, const struct packet *packet,
			const struct cuckoo_info_ext *info,
			struct holder *holder)
{
	const struct stack *stack = &packet->stack;
	struct buffer comment;
	struct entry entry;
	struct view view;
	struct key key;
	bool found;

	if (view_open(&view, info->set.name, NULL))
		return false;
	found = !key_parse(text, view.spec.fields, false, &key, NULL) &&
		!view_get(&view, &key, &entry);
	for (int i = 0; i < 2 * (stack->count ?: 1) && !found; i++)
		found = packet_key(packet,
				   stack->count ? &stack->layers[i / 2] : NULL,
				   &view.spec, i % 2, &key) &&
			!view_get(&view, &key, &entry);
	if (!found)
		return false;

	*holder = (struct holder){ .info = *info, .entry = entry };
	comment = buffer_on(holder->comment, sizeof(holder->comment));
	buffer_add(&comment, entry.comment ?: "");
	if (info->rules)
		holder->rule_count = iptables_rules(info->set.name, key.family,
						    &holder->rules);
	return true;
}

static void find_holders(const char *text, const struct packet *packet,
			 struct inquiry *inquiry)
{
	struct cuckoo_info_ext info = {};
	struct holder holder;

	while (view_next_set(&info)) {
		if (!find_holder(text, packet, &info, &holder))
			continue;
		inquiry->holders = allocated(reallocarray(
			inquiry->holders, inquiry->count + 1, sizeof(holder)));
		inquiry->holders[inquiry->count++] = holder;
	}
}

static bool is_looked_up(const struct tracer *tracer)
{
	for (size_t i = 0; i < tracer->list.count; i++)
		if (tracer->steps[i].outcome == STEP_HIT ||
		    tracer->steps[i].outcome == STEP_MISS)
			return true;
	return false;
}

static int run_why(const struct args *args)
{
	const struct why_form *form = args->json ? &why_json : &why_text;
	struct inquiry inquiry = {};
	__u8 fields[CUCKOO_FIELDS_MAX];
	struct packet packet, reply;
	DECLARE_TRACER(tracer);
	int status;

	if (tracer_open(&tracer, NULL) ||
	    parse_packet(args->operands[0], fields, &packet) ||
	    place_packet(args, &packet) || tracer_follow(&tracer, &packet))
		return STATUS_ERROR;
	key_format(inquiry.key, fields, &packet.key);
	find_holders(args->operands[0], &packet, &inquiry);
	form->way(&inquiry, fields[1] ? "of" : "from", &packet, &tracer);

	reply = packet_reversed(&packet);
	tracer.written_count = 0;
	status = fields[1] ? 0 : tracer_follow(&tracer, &reply);
	if (!status && !fields[1] && is_looked_up(&tracer))
		form->way(&inquiry, "to", &reply, &tracer);
	form->holders(&inquiry);

	for (size_t i = 0; i < inquiry.count; i++)
		free(inquiry.holders[i].rules);
	free(inquiry.holders);
	return status;
}

static const struct option why_options[] = { { "dev", .from = attach_options },
					     { "hook", .from = attach_options },
					     {} };

const struct command command_why = {
	.name = "why",
	.usage = "KEY",
	.purpose = "say what happens to an address, MAC or flow",
	.help = "Follows the packets of an address, a MAC, a flow or any set's key through the\n"
		"attachments in order, and prints the entry that matches at each, its time left\n"
		"and the verdict. It then names the other sets that hold the key, and the\n"
		"iptables rules that use such a set. It sends no packet, and spends no token.\n",
	.min = 1,
	.max = 1,
	.option_table = why_options,
	.values_size = sizeof(struct cuckoo_attach_ext),
	.json = true,
	.run = run_why,
};
