// SPDX-License-Identifier: GPL-2.0
#include <strings.h>
#include "text/attach.h"
#include "text/model.h"
#include "text/span.h"
#include "util.h"

#define NOT_HOOK \
	"is not a hook; write prerouting, input, forward, output, postrouting, xdp, ingress, egress or bridge"
#define TOO_MANY_PORTS \
	"makes over 32 ports and ranges in all; join some into ranges such as 8000-8080"

#define LOG_DEFAULT "5/s"

const char *const hook_names[] = {
	[CUCKOO_HOOK_PREROUTING] = "prerouting",
	[CUCKOO_HOOK_INPUT] = "input",
	[CUCKOO_HOOK_FORWARD] = "forward",
	[CUCKOO_HOOK_OUTPUT] = "output",
	[CUCKOO_HOOK_POSTROUTING] = "postrouting",
	[CUCKOO_HOOK_INGRESS] = "ingress",
	[CUCKOO_HOOK_EGRESS] = "egress",
	[CUCKOO_HOOK_BRIDGE] = "bridge",
	[CUCKOO_HOOK_XDP] = "xdp",
};

const char *const match_names[] = {
	[CUCKOO_MATCH_SRC] = "src",
	[CUCKOO_MATCH_DST] = "dst",
	[CUCKOO_MATCH_BOTH] = "both",
};

const char *const outcome_names[] = {
	[CUCKOO_HIT] = "hit",
	[CUCKOO_MISS] = "miss",
	[CUCKOO_SKIPPED] = "skipped",
	[CUCKOO_MALFORMED] = "malformed",
};

void attach_init(struct cuckoo_attach *attach)
{
	*attach = (struct cuckoo_attach){
		.hook = CUCKOO_HOOK_PREROUTING,
		.priority = CUCKOO_PRIORITY_DEFAULT,
		.miss.type = CUCKOO_ACTION_PASS,
		.match = CUCKOO_MATCH_SRC,
	};
}

const char *hook_parse(const char *text, __u32 *hook)
{
	for (*hook = 0; *hook < ARRAY_SIZE(hook_names); ++*hook)
		if (!strcasecmp(text, hook_names[*hook]))
			return NULL;
	return NOT_HOOK;
}

static const char *parse_hook(void *attach, const char *text)
{
	return hook_parse(text, &((struct cuckoo_attach *)attach)->hook);
}

static const char *parse_dev(void *dev, const char *text)
{
	return dev_parse(text, dev);
}

static const char *parse_name(void *name, const char *text)
{
	memset(name, 0, CUCKOO_NAME_SIZE);
	if (!*text || !name_parse(text, name))
		return NULL;
	return "is not a name; use up to 31 of A-Z a-z 0-9 _ . - with no - first";
}

static const char *parse_set(void *set, const char *text)
{
	return name_parse(text, set);
}

static const char *parse_match(void *object, const char *text)
{
	struct cuckoo_attach *attach = object;

	for (size_t i = 0; i < ARRAY_SIZE(match_names); i++) {
		attach->match = i;
		if (!strcasecmp(text, match_names[i]))
			return NULL;
	}
	return "is not a direction; write src, dst or both";
}

static const char *parse_miss(void *object, const char *text)
{
	struct cuckoo_attach *attach = object;

	return action_parse(text, &attach->miss);
}

static const char *parse_proto(void *object, const char *text)
{
	do {
		size_t length = strcspn(text, ",");
		DECLARE_BUFFER(one, TEXT_MAX);
		const char *fault;
		__u8 proto;

		buffer_put(&one, text, length);
		fault = proto_parse(one.text, &proto);
		if (fault)
			return fault;
		cuckoo_attach_add_proto(object, proto);
		text += length;
	} while (*text++);
	return NULL;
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

static const char *parse_ports(struct cuckoo_attach *attach, bool source,
			       const char *text)
{
	__u8 *count = source ? &attach->sport_count : &attach->dport_count;

	do {
		size_t length = strcspn(text, ",");

		if (attach->dport_count + attach->sport_count ==
		    CUCKOO_PORT_RANGES_MAX)
			return TOO_MANY_PORTS;
		if (!parse_port_range(text, length,
				      &attach->dports[cuckoo_range_index(
					      source, (*count)++)]))
			return "is not a list of ports; write 22 or 80,443,8000-8080";
		text += length;
	} while (*text++);
	return NULL;
}

static const char *parse_dport(void *attach, const char *text)
{
	return parse_ports(attach, false, text);
}

static const char *parse_sport(void *attach, const char *text)
{
	return parse_ports(attach, true, text);
}

/* As nftables spells them. */
static const char *const icmp_names[CUCKOO_ICMP_TYPES] = {
	[CUCKOO_ICMP_ECHO_REQUEST] = "echo-request",
	[CUCKOO_ICMP_ECHO_REPLY] = "echo-reply",
	[CUCKOO_ICMP_UNREACHABLE] = "destination-unreachable",
	[CUCKOO_ICMP_TOO_BIG] = "packet-too-big",
	[CUCKOO_ICMP_TIME_EXCEEDED] = "time-exceeded",
	[CUCKOO_ICMP_PARAMETER_PROBLEM] = "parameter-problem",
	[CUCKOO_ICMP_REDIRECT] = "redirect",
	[CUCKOO_ICMP_ROUTER_SOLICITATION] = "router-solicitation",
	[CUCKOO_ICMP_ROUTER_ADVERTISEMENT] = "router-advertisement",
	[CUCKOO_ICMP_TIMESTAMP_REQUEST] = "timestamp-request",
	[CUCKOO_ICMP_TIMESTAMP_REPLY] = "timestamp-reply",
};

static const char *parse_icmp(void *object, const char *text)
{
	struct cuckoo_attach *attach = object;
	struct span name = span_of(text), rest;

	for (bool more = true; more; name = rest) {
		unsigned int type = 0;

		more = span_cut(&name, ',', &rest);
		while (type < CUCKOO_ICMP_TYPES &&
		       !span_is(name, icmp_names[type]))
			type++;
		if (type == CUCKOO_ICMP_TYPES)
			return "is not a list of ICMP types; write names such as echo-request, which 'man cuckooctl' lists";
		attach->icmp_types |= 1U << type;
	}
	return NULL;
}

static const char *parse_state(void *flags, const char *text)
{
	if (!strcasecmp(text, "new"))
		return NULL;
	return "is not a state that an attachment can keep to; write new";
}

static const char *parse_log(void *rate, const char *text)
{
	return rate_parse(text ?: LOG_DEFAULT, rate, NULL);
}

static const char *parse_log_group(void *object, const char *text)
{
	struct cuckoo_attach *attach = object;
	uint64_t group;

	if (number_parse(text, UINT16_MAX, &group))
		return "is not an NFLOG group; write a number from 0 to 65535";
	attach->flags |= CUCKOO_ATTACH_NFLOG;
	attach->log_group = group;
	return attach->log.count ? NULL : parse_log(&attach->log, NULL);
}

static const char *parse_malformed(void *object, const char *text)
{
	struct cuckoo_attach *attach = object;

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
	struct cuckoo_attach *attach = object;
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
	const struct cuckoo_attach *attach = object;

	buffer_add(out, hook_names[attach->hook]);
	return true;
}

static bool format_name(const void *name, struct buffer *out)
{
	buffer_add(out, name);
	return out->length;
}

static bool format_priority(const void *object, struct buffer *out)
{
	const struct cuckoo_attach *attach = object;

	buffer_printf(out, "%d", attach->priority);
	return true;
}

static bool format_match(const void *object, struct buffer *out)
{
	const struct cuckoo_attach *attach = object;

	buffer_add(out, match_names[attach->match]);
	return attach->match != CUCKOO_MATCH_SRC;
}

static bool format_miss(const void *object, struct buffer *out)
{
	const struct cuckoo_attach *attach = object;
	char text[TEXT_MAX];

	buffer_add(out, action_format(text, &attach->miss));
	return attach->miss.type != CUCKOO_ACTION_PASS;
}

static bool format_proto(const void *object, struct buffer *out)
{
	const struct cuckoo_attach *attach = object;
	char text[TEXT_MAX];

	for (int proto = 0; proto <= UINT8_MAX; proto++) {
		if (!cuckoo_attach_has_proto(attach, proto))
			continue;
		buffer_separate(out, ",");
		buffer_add(out, proto_format(text, proto));
	}
	return out->length;
}

static bool format_ports(const struct cuckoo_attach *attach, bool source,
			 struct buffer *out)
{
	for (unsigned int i = 0; i < cuckoo_attach_range_count(attach, source);
	     i++) {
		const struct cuckoo_port_range *range =
			&attach->dports[cuckoo_range_index(source, i)];

		buffer_separate(out, ",");
		buffer_printf(out, range->first == range->last ? "%u" : "%u-%u",
			      range->first, range->last);
	}
	return out->length;
}

static bool format_dport(const void *attach, struct buffer *out)
{
	return format_ports(attach, false, out);
}

static bool format_sport(const void *attach, struct buffer *out)
{
	return format_ports(attach, true, out);
}

static bool format_icmp(const void *object, struct buffer *out)
{
	const struct cuckoo_attach *attach = object;

	for (int type = 0; type < CUCKOO_ICMP_TYPES; type++) {
		if (attach->icmp_types >> type & 1) {
			buffer_separate(out, ",");
			buffer_add(out, icmp_names[type]);
		}
	}
	return out->length;
}

static bool format_state(const void *flags, struct buffer *out)
{
	buffer_add(out, "new");
	return *(const __u32 *)flags & CUCKOO_ATTACH_STATE_NEW;
}

static bool format_log(const void *member, struct buffer *out)
{
	const struct cuckoo_rate *rate = member;
	char text[TEXT_MAX];

	buffer_add(out, rate_format(text, rate, CUCKOO_UNIT_PACKET));
	return rate->count;
}

static bool format_log_group(const void *object, struct buffer *out)
{
	const struct cuckoo_attach *attach = object;

	buffer_number(out, attach->log_group);
	return attach->flags & CUCKOO_ATTACH_NFLOG;
}

static bool format_malformed(const void *object, struct buffer *out)
{
	const struct cuckoo_attach *attach = object;

	buffer_add(out, "pass");
	return attach->flags & CUCKOO_ATTACH_PASS_MALFORMED;
}

#define IN_ATTACH(member) OPTION_AT(struct cuckoo_attach, member)

const struct option_row attach_options[] = {
	{ "hook", "HOOK", "where packets are met (default prerouting)",
	  parse_hook, format_hook, .traits = OPTION_COLUMN },
	{ "dev", "DEVICE", "the device that packets pass through", parse_dev,
	  format_name, IN_ATTACH(dev),
	  .traits = OPTION_COLUMN | OPTION_ESCAPED },
	{ "priority", "N", "netfilter's priority (default -310)",
	  parse_priority, format_priority, .traits = OPTION_COLUMN },
	{ "name", "NAME", "tells attachments of a set at one place apart",
	  parse_name, format_name, IN_ATTACH(name) },
	{ "match", "src|dst|both",
	  "the end of the packet to look up (default src)", parse_match,
	  format_match },
	{ "miss", "ACTION", "for keys that are not in the set (default pass)",
	  parse_miss, format_miss },
	{ "proto", "PROTOCOL,...", "only packets of these protocols",
	  parse_proto, format_proto, .traits = OPTION_REPEATS },
	{ "dport", "PORT,...",
	  "only packets to these ports, or FIRST-LAST ranges", parse_dport,
	  format_dport, .traits = OPTION_REPEATS },
	{ "sport", "PORT,...", "only packets from these ports, or ranges",
	  parse_sport, format_sport, .traits = OPTION_REPEATS },
	{ "icmp-type", "TYPE,...",
	  "only ICMP and ICMPv6 of these types, by name", parse_icmp,
	  format_icmp, .traits = OPTION_REPEATS },
	{ "syn", NULL, "only TCP packets with SYN and without ACK",
	  IN_ATTACH(flags), .bit = CUCKOO_ATTACH_SYN },
	{ "state", "new", "spare replies and answered connections", parse_state,
	  format_state, IN_ATTACH(flags), .bit = CUCKOO_ATTACH_STATE_NEW },
	{ "neighbours", NULL,
	  "also look up what ARP and IPv6 discovery announce", IN_ATTACH(flags),
	  .bit = CUCKOO_ATTACH_NEIGHBOURS },
	{ "learn", NULL, "add absent keys, and restart a hit's timeout",
	  IN_ATTACH(flags), .bit = CUCKOO_ATTACH_LEARN },
	{ "refresh", NULL, "restart a hit's timeout", IN_ATTACH(flags),
	  .bit = CUCKOO_ATTACH_REFRESH },
	{ "add-to", "SET", "add the key of each hit to another set", parse_set,
	  format_name, IN_ATTACH(add_to) },
	{ "log", "RATE",
	  "log drops, rejects and marks (default " LOG_DEFAULT ")", parse_log,
	  format_log, IN_ATTACH(log), .traits = OPTION_OPTIONAL },
	{ "log-group", "N", "log to this NFLOG group, not the kernel log",
	  parse_log_group, format_log_group },
	{ "malformed", "drop|pass",
	  "for packets too short for the key (default drop)", parse_malformed,
	  format_malformed },
	{ "dry-run", NULL, "count, and change no packet", IN_ATTACH(flags),
	  .bit = CUCKOO_ATTACH_DRY_RUN },
	{}
};

static const char *const conflicts[] = {
	[CUCKOO_CONFLICT_NO_DEV] =
		"the xdp, ingress and egress hooks belong to one device; name it with --dev",
	[CUCKOO_CONFLICT_XDP_PRIORITY] =
		"XDP has no priorities; leave out --priority, and order the sets with --first",
	[CUCKOO_CONFLICT_XDP_MARK] =
		"a frame has no mark at XDP; use --hook ingress",
	[CUCKOO_CONFLICT_NO_VLAN] =
		"the key has a VLAN, which XDP and the IP hooks do not see; use --hook ingress, egress or bridge",
	[CUCKOO_CONFLICT_NO_MAC] =
		"the key has a MAC, which packets lack at output and postrouting; use --hook egress",
	[CUCKOO_CONFLICT_STATE_HOOK] =
		"--state new needs connection tracking, which frames do not have; use an IP hook such as prerouting, or --syn",
	[CUCKOO_CONFLICT_STATE_PRIORITY] =
		"--state new cannot tell the fragments of a reply until they are reassembled, at priority -400; use a --priority of -399 or more",
	[CUCKOO_CONFLICT_SYN_PROTO] =
		"--syn takes only TCP, and --proto names another protocol; use --state new, or leave that protocol out",
	[CUCKOO_CONFLICT_ICMP] =
		"--icmp-type takes only ICMP, and --proto, a port or --syn asks for something else; attach again with another --name",
	[CUCKOO_CONFLICT_NEIGHBOURS_HOOK] =
		"--neighbours reads ARP, which the IP hooks do not see; use --hook ingress, egress or bridge",
	[CUCKOO_CONFLICT_NEIGHBOURS_KEY] =
		"--neighbours needs a key with saddr or smac, and no protocol or port; use one such as dev,smac,saddr",
	[CUCKOO_CONFLICT_NEIGHBOURS_OPTION] =
		"--neighbours judges every sender and writes nothing; leave out --match, --proto, --dport, --sport, --icmp-type, --syn, --learn, --refresh and --add-to, and use no meter",
	[CUCKOO_CONFLICT_BOTH_WRITES] =
		"--match both gives two keys, and --learn, --refresh, --add-to and meters write one; use --match src or dst",
	[CUCKOO_CONFLICT_ADD_TO_SELF] =
		"--add-to names the set itself; use --learn or --refresh",
	[CUCKOO_CONFLICT_WRITES_FILTER] =
		"packets cannot write to a filter; give --learn, --refresh or --add-to an exact set",
	[CUCKOO_CONFLICT_WRITES_METER] =
		"a meter keeps its own keys; give --learn, --refresh or --add-to an exact set",
	[CUCKOO_CONFLICT_NO_LIMIT] =
		"a set that --learn or --add-to adds to needs a limit; give it one with 'cuckooctl change SET --limit N'",
	[CUCKOO_CONFLICT_NO_TIMEOUT] =
		"--refresh restarts the set's timeout, and it has none; give it one with 'cuckooctl change SET --timeout TIME'",
	[CUCKOO_CONFLICT_NO_PORTS] = NULL,
};

const char *attach_conflict(const struct cuckoo_attach *attach,
			    const struct cuckoo_spec *spec)
{
	return conflicts[cuckoo_attach_conflict(attach, spec)];
}

const char *attach_add_to_conflict(const struct cuckoo_attach *attach,
				   const struct cuckoo_spec *spec)
{
	return conflicts[cuckoo_add_to_conflict(attach, spec)];
}

const char *attach_mistake(const struct cuckoo_attach *attach)
{
	if (cuckoo_proto_conflict(attach) != CUCKOO_CONFLICT_NO_PORTS)
		return NULL;
	return "a protocol in --proto has no ports, so none of its packets would match; leave out --dport and --sport, or attach again with another --name";
}

bool attach_equal(const struct cuckoo_attach *a, const struct cuckoo_attach *b)
{
	char first[ATTACH_TEXT_MAX], second[ATTACH_TEXT_MAX];

	return cuckoo_attach_same(a, b) && a->priority == b->priority &&
	       !strcmp(attach_format(first, a), attach_format(second, b));
}

const char *protos_format(char *out, const struct cuckoo_attach *attach)
{
	struct buffer text = buffer_on(out, ATTACH_TEXT_MAX);

	format_proto(attach, &text);
	return out;
}

const char *ports_format(char *out, const struct cuckoo_attach *attach,
			 bool source)
{
	struct buffer text = buffer_on(out, ATTACH_TEXT_MAX);

	format_ports(attach, source, &text);
	return out;
}

const char *icmp_types_format(char *out, const struct cuckoo_attach *attach)
{
	struct buffer text = buffer_on(out, ATTACH_TEXT_MAX);

	format_icmp(attach, &text);
	return out;
}

const char *attach_format(char *out, const struct cuckoo_attach *attach)
{
	struct buffer text = buffer_on(out, ATTACH_TEXT_MAX);

	options_format(&text, attach_options, attach, OPTIONS_SHOWN);
	return out;
}

void attach_describe(struct buffer *out, const struct cuckoo_attach *attach)
{
	if (attach->priority != CUCKOO_PRIORITY_DEFAULT)
		buffer_printf(out, "priority=%d", attach->priority);
	options_format(out, attach_options, attach, OPTIONS_SHOWN);
}
