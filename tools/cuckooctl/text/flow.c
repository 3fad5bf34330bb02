// SPDX-License-Identifier: GPL-2.0
/*
 * The two written forms of a flow that name their own fields, and so serve a
 * key with those fields in any order:
 *
 *	tcp [2001:db8::7]:40000 -> [2001:db8::1]:443
 *	tcp 6 117 SYN_SENT src=192.0.2.7 dst=192.0.2.1 sport=40000 dport=443 ...
 */
#include "text/field.h"

#define NOT_FLOW \
	"is not a flow; write one like 'tcp 192.0.2.7:40000 -> 198.51.100.1:443'"

struct flow {
	struct key key;
	unsigned int mask; /* the fields found */
};

/* Returns the text from the "src=" of its first tuple on, or an empty one. */
static struct span conntrack_tuple(struct span text)
{
	struct span word = span_word(&text), previous;

	do {
		previous = word;
		word = span_word(&text);
		if (span_starts(previous, "src=") && span_starts(word, "dst="))
			return span_between(previous.start, text.end);
	} while (!span_empty(word));
	return word;
}

bool flow_meant(struct span text, unsigned int mask)
{
	if (mask & ~FLOW_FIELDS || !(mask & (mask - 1)))
		return false;
	return span_search(text, "->") ||
	       (span_find(text, '=') && !span_empty(conntrack_tuple(text)));
}

static const char *end_parse(struct span text, __u8 address_field,
			     __u8 port_field, struct flow *flow)
{
	struct address address;
	int port;

	if (address_parse(text, &address, &port))
		return "has a bad IP address or port; write them like 192.0.2.7:80 or [2001:db8::7]:80";
	flow->mask |= 1U << address_field;
	if (port != NO_PORT) {
		key_set_port(&flow->key, port_field, port);
		flow->mask |= 1U << port_field;
	}
	return key_set_address(&flow->key, address_field, &address);
}

static const char *arrow_parse(struct span text, const char *arrow,
			       struct flow *flow)
{
	struct span before = { text.start, arrow };
	struct span after = { arrow + 2, text.end };
	struct span first = span_word(&before), source = span_word(&before);

	if (!span_empty(span_trim(before)))
		return NOT_FLOW;
	if (span_empty(source))
		source = first;
	else if (proto_lookup(first, &flow->key.proto))
		flow->mask |= FIELD_BIT(PROTO);
	else
		return NOT_FLOW;
	return end_parse(source, CUCKOO_FIELD_SADDR, CUCKOO_FIELD_SPORT, flow) ?:
		       end_parse(span_trim(after), CUCKOO_FIELD_DADDR,
				 CUCKOO_FIELD_DPORT, flow);
}

/*
 * The protocol is a name and then its number; the name may be "unknown". Before
 * it there may be a time, an event, and the family as another such pair.
 */
static void conntrack_proto(struct span text, struct flow *flow)
{
	struct span name = span_word(&text);
	uint64_t number;

	while (!span_empty(name) && !is_letter(*name.start))
		name = span_word(&text);
	if ((span_is(name, "ipv4") || span_is(name, "ipv6")) &&
	    span_number(span_word(&text), 10, UINT8_MAX, &number))
		name = span_word(&text);
	if (span_is(name, "unknown"))
		name = span_word(&text);
	if (proto_lookup(name, &flow->key.proto))
		flow->mask |= FIELD_BIT(PROTO);
}

static const char *conntrack_parse(struct span text, struct flow *flow)
{
	const char *error;
	struct span word;

	conntrack_proto(text, flow);
	text = conntrack_tuple(text);
	word = span_word(&text);
	span_skip(&word, "src=");
	error = end_parse(word, CUCKOO_FIELD_SADDR, CUCKOO_FIELD_SPORT, flow);
	word = span_word(&text);
	span_skip(&word, "dst=");
	error = error ?:
			end_parse(word, CUCKOO_FIELD_DADDR, CUCKOO_FIELD_DPORT,
				  flow);

	for (__u8 field = CUCKOO_FIELD_SPORT; field <= CUCKOO_FIELD_DPORT;
	     field++) {
		word = span_word(&text);
		if (error || !span_skip(&word, field_name(field)) ||
		    !span_skip(&word, "="))
			break;
		error = key_set_text(&flow->key, field, word);
		flow->mask |= 1U << field;
	}
	return error;
}

const char *flow_parse(struct span text, unsigned int mask, struct key *key)
{
	const char *arrow = span_search(text, "->"), *error;
	struct flow flow = {};

	error = arrow ? arrow_parse(text, arrow, &flow) :
			conntrack_parse(text, &flow);
	error = error ?: key_check(&flow.key, flow.mask, false);
	if (error)
		return error;
	if (flow.mask & FIELD_BIT(PROTO) &&
	    !cuckoo_proto_has_ports(flow.key.proto))
		flow.mask |= PORT_FIELDS;
	if (mask & ~flow.mask)
		return "lacks a protocol or port that this set's key needs; write it like 'tcp 192.0.2.7:40000 -> 198.51.100.1:443'";

	*key = flow.key;
	if (!(mask & FIELD_BIT(PROTO)))
		key->proto = 0;
	if (!(mask & FIELD_BIT(SADDR)))
		memset(key->saddr, 0, sizeof(key->saddr));
	if (!(mask & FIELD_BIT(DADDR)))
		memset(key->daddr, 0, sizeof(key->daddr));
	if (!(mask & ADDRESS_FIELDS))
		key->family = 0;
	if (!(mask & FIELD_BIT(SPORT)))
		key->sport = 0;
	if (!(mask & FIELD_BIT(DPORT)))
		key->dport = 0;
	return NULL;
}
