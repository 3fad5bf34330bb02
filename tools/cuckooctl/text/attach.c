// SPDX-License-Identifier: GPL-2.0
#include "text/attach.h"
#include "text/field.h"
#include "util.h"

#define NOT_HOOK \
	"is not a hook; write prerouting, input, forward, output, postrouting, ingress, egress or bridge"
#define TOO_MANY_PORTS \
	"has over 32 ports and ranges; join some into ranges such as 8000-8080"
#define NO_VLAN \
	"the key has a VLAN, which the IP hooks do not see; use --hook ingress, egress or bridge"
#define NO_MAC \
	"the key has a MAC, which packets lack at output and postrouting; use --hook egress"

const char *const hook_names[] = {
	[CUCKOO_HOOK_PREROUTING] = "prerouting",
	[CUCKOO_HOOK_INPUT] = "input",
	[CUCKOO_HOOK_FORWARD] = "forward",
	[CUCKOO_HOOK_OUTPUT] = "output",
	[CUCKOO_HOOK_POSTROUTING] = "postrouting",
	[CUCKOO_HOOK_INGRESS] = "ingress",
	[CUCKOO_HOOK_EGRESS] = "egress",
	[CUCKOO_HOOK_BRIDGE] = "bridge",
};

const char *const match_names[] = {
	[CUCKOO_MATCH_SRC] = "src",
	[CUCKOO_MATCH_DST] = "dst",
	[CUCKOO_MATCH_BOTH] = "both",
};

void attach_init(struct cuckoo_attach_ext *attach)
{
	*attach = (struct cuckoo_attach_ext){
		.hook = CUCKOO_HOOK_PREROUTING,
		.priority = CUCKOO_PRIORITY_DEFAULT,
		.miss.type = CUCKOO_ACTION_PASS,
		.match = CUCKOO_MATCH_SRC,
	};
}

static const char *parse_hook(void *object, const char *text)
{
	struct cuckoo_attach_ext *attach = object;

	for (size_t i = 0; i < ARRAY_SIZE(hook_names); i++) {
		attach->hook = i;
		if (!strcasecmp(text, hook_names[i]))
			return NULL;
	}
	return NOT_HOOK;
}

static const char *parse_dev(void *dev, const char *text)
{
	return dev_parse(text, dev);
}

static const char *parse_match(void *object, const char *text)
{
	struct cuckoo_attach_ext *attach = object;

	for (size_t i = 0; i < ARRAY_SIZE(match_names); i++) {
		attach->match = i;
		if (!strcasecmp(text, match_names[i]))
			return NULL;
	}
	return "is not a direction; write src, dst or both";
}

static const char *parse_miss(void *object, const char *text)
{
	struct cuckoo_attach_ext *attach = object;

	return action_parse(text, &attach->miss);
}

static const char *parse_proto(void *object, const char *text)
{
	struct cuckoo_attach_ext *attach = object;

	attach->flags |= CUCKOO_ATTACH_PROTO;
	return proto_parse(text, &attach->proto);
}

static bool parse_port_range(const char *text, size_t length,
			     struct cuckoo_port_range *range)
{
	char copy[sizeof("0x0000-0x0000")] = "", *last;
	uint64_t low, high;

	if (length >= sizeof(copy))
		return false;
	memcpy(copy, text, length);
	last = strchr(copy, '-');
	if (last)
		*last++ = '\0';
	if (number_parse(copy, UINT16_MAX, &low) ||
	    number_parse(last ?: copy, UINT16_MAX, &high) || low > high)
		return false;
	*range = (struct cuckoo_port_range){ low, high };
	return true;
}

/* Given twice, the ports add up. */
static const char *parse_dport(void *object, const char *text)
{
	struct cuckoo_attach_ext *attach = object;

	do {
		size_t length = strcspn(text, ",");

		if (attach->dport_count == CUCKOO_PORT_RANGES_MAX)
			return TOO_MANY_PORTS;
		if (!parse_port_range(text, length,
				      &attach->dports[attach->dport_count++]))
			return "is not a list of ports; write 22 or 80,443,8000-8080";
		text += length;
	} while (*text++);
	return NULL;
}

static const char *parse_malformed(void *object, const char *text)
{
	struct cuckoo_attach_ext *attach = object;

	if (!strcasecmp(text, "pass"))
		attach->flags |= CUCKOO_ATTACH_PASS_MALFORMED;
	else if (!strcasecmp(text, "drop"))
		attach->flags &= ~CUCKOO_ATTACH_PASS_MALFORMED;
	else
		return "is no fate for a malformed packet; write drop or pass";
	return NULL;
}

static const char *parse_priority(void *object, const char *text)
{
	struct cuckoo_attach_ext *attach = object;
	bool negative = text[0] == '-';
	uint64_t size;

	if (number_parse(text + negative, (uint64_t)INT32_MAX + negative,
			 &size))
		return "is not a priority; write a 32-bit number such as -310";
	attach->priority = negative ? -(int64_t)size : (int64_t)size;
	return NULL;
}

static bool format_hook(const void *object, struct buffer *out)
{
	const struct cuckoo_attach_ext *attach = object;

	buffer_add(out, hook_names[attach->hook]);
	return true;
}

static bool format_dev(const void *dev, struct buffer *out)
{
	buffer_add(out, dev);
	return out->length;
}

static bool format_priority(const void *object, struct buffer *out)
{
	const struct cuckoo_attach_ext *attach = object;

	buffer_printf(out, "%d", attach->priority);
	return true;
}

static bool format_match(const void *object, struct buffer *out)
{
	const struct cuckoo_attach_ext *attach = object;

	buffer_add(out, match_names[attach->match]);
	return attach->match != CUCKOO_MATCH_SRC;
}

static bool format_miss(const void *object, struct buffer *out)
{
	const struct cuckoo_attach_ext *attach = object;
	char text[TEXT_MAX];

	buffer_put(out, text, action_format(text, &attach->miss));
	return attach->miss.type != CUCKOO_ACTION_PASS;
}

static bool format_proto(const void *object, struct buffer *out)
{
	const struct cuckoo_attach_ext *attach = object;
	char text[TEXT_MAX];

	buffer_put(out, text, proto_format(text, attach->proto));
	return attach->flags & CUCKOO_ATTACH_PROTO;
}

static bool format_dport(const void *object, struct buffer *out)
{
	const struct cuckoo_attach_ext *attach = object;

	for (int i = 0; i < attach->dport_count; i++) {
		const struct cuckoo_port_range *range = &attach->dports[i];

		buffer_separate(out, ",");
		buffer_printf(out, range->first == range->last ? "%u" : "%u-%u",
			      range->first, range->last);
	}
	return attach->dport_count;
}

static bool format_malformed(const void *object, struct buffer *out)
{
	const struct cuckoo_attach_ext *attach = object;

	buffer_add(out, "pass");
	return attach->flags & CUCKOO_ATTACH_PASS_MALFORMED;
}

#define IN_ATTACH(member) OPTION_AT(struct cuckoo_attach_ext, member)

const struct option attach_options[] = {
	{ "hook", "HOOK", "the netfilter hook", parse_hook, format_hook,
	  .traits = OPTION_COLUMN },
	{ "dev", "DEVICE", "the device that packets pass through", parse_dev,
	  format_dev, IN_ATTACH(dev),
	  .traits = OPTION_COLUMN | OPTION_ESCAPED },
	{ "priority", "N", "netfilter's priority (default -310)",
	  parse_priority, format_priority, .traits = OPTION_COLUMN },
	{ "match", "src|dst|both",
	  "the end of the packet to look up (default src)", parse_match,
	  format_match },
	{ "miss", "ACTION", "for keys that are not in the set (default pass)",
	  parse_miss, format_miss },
	{ "proto", "PROTOCOL", "only packets of this protocol", parse_proto,
	  format_proto },
	{ "dport", "PORT,...",
	  "only packets to these ports, or FIRST-LAST ranges", parse_dport,
	  format_dport, .traits = OPTION_REPEATS },
	{ "malformed", "drop|pass",
	  "for packets too short for the key (default drop)", parse_malformed,
	  format_malformed },
	{ "dry-run", NULL, "count, and change no packet", IN_ATTACH(flags),
	  .bit = CUCKOO_ATTACH_DRY_RUN },
	{}
};

const char *attach_check(const struct cuckoo_attach_ext *attach,
			 const __u8 *fields)
{
	__u32 hook = attach->hook;

	if (hook_needs_dev(hook) && !attach->dev[0])
		return "the ingress and egress hooks belong to one device; name it with --dev";
	if (fields_mask(fields) & FIELD_BIT(VLAN) && !hook_needs_dev(hook) &&
	    hook != CUCKOO_HOOK_BRIDGE)
		return NO_VLAN;
	if (fields_mask(fields) & MAC_FIELDS &&
	    (hook == CUCKOO_HOOK_OUTPUT || hook == CUCKOO_HOOK_POSTROUTING))
		return NO_MAC;
	if (attach->dport_count && attach->flags & CUCKOO_ATTACH_PROTO &&
	    !proto_has_ports(attach->proto))
		return "that protocol has no ports, so no packet would match; leave out --dport";
	return NULL;
}

bool attach_same(const struct cuckoo_attach_ext *a,
		 const struct cuckoo_attach_ext *b)
{
	return a->hook == b->hook && !strcmp(a->set.name, b->set.name) &&
	       !strcmp(a->dev, b->dev);
}

const char *dports_format(char *out, const struct cuckoo_attach_ext *attach)
{
	struct buffer text = buffer_on(out, ATTACH_TEXT_MAX);

	format_dport(attach, &text);
	return out;
}

const char *attach_format(char *out, const struct cuckoo_attach_ext *attach)
{
	struct buffer text = buffer_on(out, ATTACH_TEXT_MAX);

	options_format(&text, attach_options, attach, OPTIONS_SHOWN);
	return out;
}
