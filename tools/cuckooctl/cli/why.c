// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include "cli/command.h"
#include "trace/route.h"
#include "cli/why.h"

struct why_line {
	char dev[CUCKOO_DEV_SIZE];
	unsigned int hooks;
	enum packet_kind kind;
};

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
	*packet = (struct packet){ .known = fields_mask(fields) };
	return !key_parse(text, fields, false, &packet->key, NULL);
}

/*
 * An address, a MAC or a flow. Or else a key of the oldest set that holds it, or of
 * the oldest that could.
 */
static int parse_packet(const char *text, __u8 *fields, struct packet *packet)
{
	struct cuckoo_info info = {};
	struct packet other;
	struct entry entry;
	bool held = false;
	struct view view;

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		if (!fields_parse(kinds[i], fields) &&
		    parse_as(text, fields, packet))
			return 0;
	*fields = CUCKOO_FIELD_NONE;
	while (!held && view_next_set(&info)) {
		if (!parse_as(text, info.spec.fields, &other))
			continue;
		held = !view_open(&view, info.set.name, NULL) &&
		       !view_get(&view, &other.key, &entry);
		if (held || !*fields) {
			memcpy(fields, info.spec.fields, CUCKOO_FIELDS_MAX);
			*packet = other;
		}
	}
	if (*fields)
		return 0;
	return fail(
		"'%s' is not one address, MAC or flow, nor a key of any set; write 192.0.2.7, 02:00:5e:10:00:01 or tcp,192.0.2.7,40000,198.51.100.1,443",
		QUOTE(text));
}

static int place_packet(const struct args *args, struct packet *packet)
{
	const struct why_line *line = args->values;

	packet->kind = line->kind;
	packet->hooks = line->hooks ?: ALL_HOOKS;
	if (line->dev[0] && !route_through(packet, line->dev))
		return fail("there is no device '%s'; 'ip link' lists them",
			    line->dev);
	if (!line->dev[0] && packet->key.dev[0])
		route_through(packet, packet->key.dev);
	else if (!line->dev[0] && is_loopback(&packet->key))
		route_through(packet, "lo");
	return 0;
}

/* The key as the set would read it, or else either end of the packet. */
static bool find_holder(const char *text, const struct packet *packet,
			const struct cuckoo_info *info, struct holder *holder)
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
	return true;
}

/* @holder is NULL if the set lacks the key. */
static void find_rules(const struct packet *packet, const char *set,
		       struct holder *holder, struct iptables *rules,
		       struct inquiry *inquiry)
{
	bool matches = holder && iptables_entry_matches(&holder->info.spec,
							&holder->entry);
	struct packet reply = packet_reversed(packet);
	bool decides = !iptables_read(rules, set);

	if (holder)
		holder->unread = decides;
	for (size_t i = 0; i < rules->count; i++) {
		const struct iptables_rule *rule = &rules->at[i];

		if (strcmp(rule->set, set) || (!holder && !rule->inverted) ||
		    !(iptables_rule_takes(rule, packet) ||
		      (reply.known != packet->known &&
		       iptables_rule_takes(rule, &reply))))
			continue;
		decides |= !rule->writes && matches != rule->inverted;
		inquiry->rules = array_grow(inquiry->rules, inquiry->rule_count,
					    sizeof(*rule));
		inquiry->rules[inquiry->rule_count++] = *rule;
	}
	if (decides && !*inquiry->ruling)
		memcpy(inquiry->ruling, set, sizeof(inquiry->ruling));
}

static void find_holders(const char *text, const struct packet *packet,
			 struct iptables *rules, struct inquiry *inquiry)
{
	struct cuckoo_info info = {};
	struct holder holder;

	while (view_next_set(&info)) {
		bool holds = find_holder(text, packet, &info, &holder);

		if (info.rules)
			find_rules(packet, info.set.name,
				   holds ? &holder : NULL, rules, inquiry);
		if (!holds)
			continue;
		inquiry->holders = array_grow(inquiry->holders, inquiry->count,
					      sizeof(holder));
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
	DECLARE_IPTABLES(rules);
	__u8 fields[CUCKOO_FIELDS_MAX];
	struct packet packet, reply;
	DECLARE_TRACER(tracer);
	int status;

	if (tracer_open(&tracer, NULL) ||
	    parse_packet(args->operands[0], fields, &packet) ||
	    place_packet(args, &packet) || tracer_follow(&tracer, &packet))
		return STATUS_ERROR;
	key_format(inquiry.key, fields, &packet.key);
	find_holders(args->operands[0], &packet, &rules, &inquiry);
	form->way(&inquiry, fields[1] ? "of" : "from", &packet, &tracer);

	reply = packet_reversed(&packet);
	tracer.written_count = 0;
	/* A key that has both ends says which way it goes. */
	status = reply.known == packet.known ? 0 :
					       tracer_follow(&tracer, &reply);
	if (!status && reply.known != packet.known && is_looked_up(&tracer))
		form->way(&inquiry, "to", &reply, &tracer);
	form->holders(&inquiry);

	free(inquiry.rules);
	free(inquiry.holders);
	return status;
}

static const char *parse_dev(void *dev, const char *text)
{
	return dev_parse(text, dev);
}

static const char *parse_hooks(void *hooks, const char *text)
{
	do {
		size_t length = strcspn(text, ",");
		DECLARE_BUFFER(name, TEXT_MAX);
		const char *fault;
		__u32 hook;

		buffer_put(&name, text, length);
		fault = hook_parse(name.text, &hook);
		if (fault)
			return fault;
		*(unsigned int *)hooks |= 1U << hook;
		text += length;
	} while (*text++);
	return NULL;
}

static const char *parse_state(void *object, const char *text)
{
	enum packet_kind *kind = object;

	*kind = strcasecmp(text, "new") ? PACKET_ANSWERED : PACKET_FIRST;
	if (*kind == PACKET_FIRST || !strcasecmp(text, "established"))
		return NULL;
	return "is not a state; write new or established";
}

static const struct option_row why_options[] = {
	{ "dev", "DEVICE", "the device that the packets pass through",
	  parse_dev, OPTION_AT(struct why_line, dev) },
	{ "hook", "HOOK,...", "the hooks on their way (default all)",
	  parse_hooks, OPTION_AT(struct why_line, hooks),
	  .traits = OPTION_REPEATS },
	{ "state", "new|established",
	  "a connection's first packet, or a later one", parse_state,
	  OPTION_AT(struct why_line, kind) },
	{}
};

const struct command command_why = {
	.name = "why",
	.usage = "KEY",
	.purpose = "say what happens to an address, MAC or flow",
	.help = "Follows the packets of an address, a MAC, a flow or any set's key through the\n"
		"attachments in order, and prints the entry that matches at each, its time left\n"
		"and the verdict. It then names the other sets that hold the key, and the\n"
		"iptables rules that bear on it. It sends no packet, and spends no token.\n",
	.min = 1,
	.max = 1,
	.option_table = why_options,
	.values_size = sizeof(struct why_line),
	.json = true,
	.run = run_why,
};
