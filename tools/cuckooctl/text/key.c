// SPDX-License-Identifier: GPL-2.0
/* Lists of fields, and keys written as those fields joined by commas. */
#include <endian.h>
#include <arpa/inet.h>
#include "set/netmask.h"
#include "text/field.h"
#include "text/range.h"
#include "text/word.h"

#define VLAN_MAX 4095

#define NOT_KEY \
	"is not a kind of key; write ip, mac, flow, or some of dev,smac,dmac,vlan,proto,saddr,daddr,sport,dport"
#define NO_PREFIX \
	"covers several addresses, which only the first address in the key of an exact set can; write single addresses"
#define FEWER_FIELDS \
	"has fewer fields than this set's key; write them all, joined by commas, in the order that 'cuckooctl show' gives"

static const char *const field_names[] = {
	[CUCKOO_FIELD_SMAC] = "smac",	[CUCKOO_FIELD_DMAC] = "dmac",
	[CUCKOO_FIELD_VLAN] = "vlan",	[CUCKOO_FIELD_PROTO] = "proto",
	[CUCKOO_FIELD_SADDR] = "saddr", [CUCKOO_FIELD_DADDR] = "daddr",
	[CUCKOO_FIELD_SPORT] = "sport", [CUCKOO_FIELD_DPORT] = "dport",
	[CUCKOO_FIELD_DEV] = "dev",
};

static const struct named_key {
	const char *name;
	__u8 fields[CUCKOO_FIELDS_MAX];
} named_keys[] = {
	{ "ip", { CUCKOO_FIELD_SADDR } },
	{ "mac", { CUCKOO_FIELD_SMAC } },
	{ "flow",
	  { CUCKOO_FIELD_PROTO, CUCKOO_FIELD_SADDR, CUCKOO_FIELD_SPORT,
	    CUCKOO_FIELD_DADDR, CUCKOO_FIELD_DPORT } },
	{},
};

const char *field_name(__u8 field)
{
	return field_names[field];
}

unsigned int fields_count(const __u8 *fields)
{
	return strnlen((const char *)fields, CUCKOO_FIELDS_MAX);
}

unsigned int fields_mask(const __u8 *fields)
{
	unsigned int mask = 0;

	for (unsigned int i = 0; i < CUCKOO_FIELDS_MAX && fields[i]; i++)
		mask |= 1U << fields[i];
	return mask;
}

__u8 fields_first_address(const __u8 *fields)
{
	for (unsigned int i = 0; i < CUCKOO_FIELDS_MAX; i++)
		if (field_in(fields[i], ADDRESS_FIELDS))
			return fields[i];
	return CUCKOO_FIELD_NONE;
}

/* Gives the fields that one name stands for; none if it is unknown. */
static struct named_key name_lookup(struct span name)
{
	for (const struct named_key *key = named_keys; key->name; key++)
		if (span_is(name, key->name))
			return *key;
	for (__u8 field = 1; field < ARRAY_SIZE(field_names); field++)
		if (span_is(name, field_names[field]))
			return (struct named_key){ .fields = { field } };
	return (struct named_key){};
}

const char *fields_parse(const char *text, __u8 *fields)
{
	struct span name = span_of(text), rest;
	bool more = true;

	memset(fields, 0, CUCKOO_FIELDS_MAX);
	for (; more; name = rest) {
		struct named_key key;

		more = span_cut(&name, ',', &rest);
		key = name_lookup(span_trim(name));
		if (!key.fields[0])
			return NOT_KEY;
		if (fields_mask(fields) & fields_mask(key.fields))
			return "names a field twice; name each once";
		if (fields_count(fields) + fields_count(key.fields) >
		    CUCKOO_FIELDS_MAX)
			return "has over 8 fields; leave one out";
		memcpy(fields + fields_count(fields), key.fields,
		       fields_count(key.fields));
	}
	return NULL;
}

const char *fields_format(char *out, const __u8 *fields)
{
	struct buffer text = buffer_on(out, TEXT_MAX);

	for (const struct named_key *key = named_keys; key->name; key++) {
		if (!memcmp(fields, key->fields, CUCKOO_FIELDS_MAX)) {
			buffer_add(&text, key->name);
			return out;
		}
	}
	for (unsigned int i = 0; i < fields_count(fields); i++) {
		buffer_separate(&text, ",");
		buffer_add(&text, field_names[fields[i]]);
	}
	return out;
}

struct address key_address(const struct key *key, __u8 field)
{
	struct address address = { .family = key->family };

	memcpy(address.bytes,
	       field == CUCKOO_FIELD_SADDR ? key->saddr : key->daddr,
	       sizeof(address.bytes));
	return address;
}

#define MEMBER(name)                                                        \
	{                                                                   \
		offsetof(struct key, name), sizeof(((struct key *)0)->name) \
	}

void key_copy_field(struct key *to, __u8 field, const struct key *from,
		    __u8 source)
{
	static const struct {
		size_t offset, size;
	} members[] = {
		[CUCKOO_FIELD_SMAC] = MEMBER(smac),
		[CUCKOO_FIELD_DMAC] = MEMBER(dmac),
		[CUCKOO_FIELD_VLAN] = MEMBER(vlan),
		[CUCKOO_FIELD_PROTO] = MEMBER(proto),
		[CUCKOO_FIELD_SADDR] = MEMBER(saddr),
		[CUCKOO_FIELD_DADDR] = MEMBER(daddr),
		[CUCKOO_FIELD_SPORT] = MEMBER(sport),
		[CUCKOO_FIELD_DPORT] = MEMBER(dport),
		[CUCKOO_FIELD_DEV] = MEMBER(dev),
	};

	memcpy((char *)to + members[field].offset,
	       (const char *)from + members[source].offset,
	       members[field].size);
	if (field_in(field, ADDRESS_FIELDS))
		to->family = from->family;
}

void key_cut(struct key *key, const struct cuckoo_spec *spec)
{
	__u8 field = fields_first_address(spec->fields);
	struct address address;
	__u64 top;

	if (!spec->netmask[0] && !spec->netmask[1])
		return;
	address = key_address(key, field);
	address.host_bits =
		address_bits(&address) - spec->netmask[key->family == 6];
	memcpy(&top, address.bytes, sizeof(top));
	if (key->family == 6 &&
	    cuckoo_netmask_spares(be64toh(top), spec->netmask[1]))
		return;
	if (address.host_bits > key->host_bits) {
		address_clear(&address);
		key_set_address(key, field, &address);
	}
}

const char *key_set_address(struct key *key, __u8 field,
			    const struct address *address)
{
	if (key->family && key->family != address->family)
		return "mixes IPv4 and IPv6; write both addresses in one family";
	memcpy(field == CUCKOO_FIELD_SADDR ? key->saddr : key->daddr,
	       address->bytes, sizeof(address->bytes));
	key->family = address->family;
	if (address->host_bits)
		key->host_bits = address->host_bits;
	return NULL;
}

const char *key_set_port(struct key *key, __u8 field, int port)
{
	if (field == CUCKOO_FIELD_SPORT)
		key->sport = port;
	else if (field == CUCKOO_FIELD_DPORT)
		key->dport = port;
	else
		return "has a port where this set's key has none; write the address alone";
	return NULL;
}

static const char *key_set_dev(struct key *key, struct span text)
{
	DECLARE_BUFFER(name, TEXT_MAX);

	buffer_put(&name, text.start, span_length(text));
	if (!word_unescape(name.text) || dev_parse(name.text, key->dev))
		return "has a bad device name; 'ip link' lists the devices";
	return NULL;
}

const char *key_set_text(struct key *key, __u8 field, struct span text)
{
	uint64_t number;

	switch (field) {
	case CUCKOO_FIELD_SMAC:
	case CUCKOO_FIELD_DMAC:
		if (!mac_parse(text, field == CUCKOO_FIELD_SMAC ? key->smac :
								  key->dmac))
			return "is not a MAC address; write one like 02:00:5e:10:00:01";
		return NULL;
	case CUCKOO_FIELD_DEV:
		return key_set_dev(key, text);
	case CUCKOO_FIELD_VLAN:
		if (!span_number(text, 10, VLAN_MAX, &number))
			return "has a bad VLAN id; write 0 to 4095";
		key->vlan = number;
		return NULL;
	case CUCKOO_FIELD_PROTO:
		if (!proto_lookup(text, &key->proto))
			return "has a bad protocol; write a name like tcp, udp or icmp, or 0 to 255";
		return NULL;
	default:
		if (!span_number(text, 10, UINT16_MAX, &number))
			return "has a bad port; write 0 to 65535";
		return key_set_port(key, field, number);
	}
}

bool key_is_vast(const struct key *key, const __u8 *fields)
{
	/* The first bytes of 2001::, 2400::, 2600:: and 2a00::. */
	static const __u8 busy[] = { 0x20, 0x24, 0x26, 0x2a };
	unsigned int length = key_length(key);
	__u8 first;

	if (!key->host_bits || length > 8)
		return false;
	first = key_address(key, fields_first_address(fields)).bytes[0];
	if (key->family == 4)
		return length <= 4 && first < 224;
	for (size_t i = 0; i < ARRAY_SIZE(busy); i++)
		if (!((first ^ busy[i]) >> (8 - length)))
			return true;
	return false;
}

const char *key_check(const struct key *key, unsigned int mask, bool prefixes)
{
	if (key->host_bits && !prefixes)
		return NO_PREFIX;
	if (mask & FIELD_BIT(PROTO) && (key->sport || key->dport) &&
	    !cuckoo_proto_has_ports(key->proto))
		return "gives a port to a protocol that has none, so it could never match; write port 0";
	return NULL;
}

/* A zone may have a '-' in it, so both ends must be plain addresses. */
static bool address_range_parse(struct span text, struct address *first,
				struct address *last)
{
	struct span rest;

	if (!span_cut(&text, '-', &rest) ||
	    !host_parse(span_trim(text), first) ||
	    !host_parse(span_trim(rest), last))
		return false;
	address_unmap(first);
	address_unmap(last);
	return true;
}

/* Fills the field at *@index, and the next one too if the address has a port. */
static const char *range_set_address(struct key_range *range,
				     const __u8 *fields, unsigned int *index,
				     struct span text, bool *cleared)
{
	__u8 field = fields[*index];
	struct address first, last;
	const char *error;
	int port;

	error = address_parse(text, &first, &port);
	if (!error) {
		*cleared |= address_clear(&first);
		last = first;
	} else if (!address_range_parse(text, &first, &last)) {
		return fields[1] ?
			       "has a bad IP address; write one like 192.0.2.7 or 2001:db8::7" :
			       error;
	}
	if (first.host_bits && field != fields_first_address(fields))
		return NO_PREFIX;
	if (first.family != last.family)
		return "mixes IPv4 and IPv6; write both ends in one family";
	key_set_address(&range->last, field, &last);
	error = key_set_address(&range->first, field, &first);
	if (error || port == NO_PORT)
		return error;
	field = ++*index < CUCKOO_FIELDS_MAX ? fields[*index] :
					       CUCKOO_FIELD_NONE;
	return key_set_port(&range->first, field, port) ?:
		       key_set_port(&range->last, field, port);
}

static const char *range_set_text(struct key_range *range, const __u8 *fields,
				  unsigned int index, struct span first)
{
	__u8 field = fields[index];
	const char *error;
	struct span last;

	if (!field_in(field, PORT_FIELDS) || !span_cut(&first, '-', &last))
		last = first;
	error = key_set_text(&range->first, field, span_trim(first)) ?:
			key_set_text(&range->last, field, span_trim(last));
	if (error && fields[1] && field_in(field, MAC_FIELDS))
		return "has a bad MAC address; write one like 02:00:5e:10:00:01";
	return error;
}

static const char *joined_parse(struct span text, const __u8 *fields,
				struct key_range *range, bool *cleared)
{
	unsigned int count = fields_count(fields), i;
	const char *error = NULL;
	struct span rest;
	bool more = true;

	for (i = 0; i < count && more && !error; i++, text = rest) {
		more = span_cut(&text, ',', &rest);
		text = span_trim(text);
		if (field_in(fields[i], ADDRESS_FIELDS))
			error = range_set_address(range, fields, &i, text,
						  cleared);
		else
			error = range_set_text(range, fields, i, text);
	}
	if (!error && more)
		return "has more fields than this set's key; see the key with 'cuckooctl show'";
	return error ?: i < count ? FEWER_FIELDS : NULL;
}

static const char *ends_parse(const char *text, const __u8 *fields,
			      bool prefixes, struct key_range *range,
			      bool *cleared)
{
	unsigned int mask = fields_mask(fields);
	struct span whole = span_of(text);
	bool had_host_bits = false;
	const char *error;

	memset(range, 0, sizeof(*range));
	if (flow_meant(whole, mask)) {
		error = flow_parse(whole, mask, &range->first);
		range->last = range->first;
	} else {
		error = joined_parse(whole, fields, range, &had_host_bits);
	}
	if (cleared)
		*cleared = had_host_bits;
	return error ?: key_check(&range->last, mask, prefixes);
}

const char *range_parse(const char *text, const __u8 *fields, bool prefixes,
			struct key_range *range, bool *cleared)
{
	return ends_parse(text, fields, prefixes, range, cleared) ?:
		       range_check(range, fields, prefixes);
}

const char *key_parse(const char *text, const __u8 *fields, bool prefixes,
		      struct key *key, bool *cleared)
{
	struct key_range range;
	const char *error = ends_parse(text, fields, prefixes, &range, cleared);

	*key = range.first;
	if (!error && memcmp(key, &range.last, sizeof(*key)))
		return "is a range; write one key here";
	return error;
}

static void put_address(struct buffer *out, const struct key *key, __u8 field,
			unsigned int host_bits)
{
	struct address address = key_address(key, field);
	char text[INET6_ADDRSTRLEN];

	if (key->family == 6)
		buffer_add(out, inet_ntop(AF_INET6, address.bytes, text,
					  sizeof(text)));
	for (int i = 0; key->family != 6 && i < 4; i++) {
		if (i)
			buffer_char(out, '.');
		buffer_number(out, address.bytes[i]);
	}
	if (host_bits) {
		buffer_char(out, '/');
		buffer_number(out, address_bits(&address) - host_bits);
	}
}

static void put_mac(struct buffer *out, const __u8 *mac)
{
	for (int i = 0; i < 6; i++) {
		if (i)
			buffer_char(out, ':');
		buffer_hex(out, &mac[i], 1);
	}
}

const char *key_format(char *out, const __u8 *fields, const struct key *key)
{
	struct buffer text = buffer_on(out, TEXT_MAX);
	unsigned int host_bits = key->host_bits;
	char proto[TEXT_MAX];

	for (unsigned int i = 0; i < CUCKOO_FIELDS_MAX && fields[i]; i++) {
		if (i)
			buffer_char(&text, ',');
		switch (fields[i]) {
		case CUCKOO_FIELD_SMAC:
			put_mac(&text, key->smac);
			break;
		case CUCKOO_FIELD_DMAC:
			put_mac(&text, key->dmac);
			break;
		case CUCKOO_FIELD_VLAN:
			buffer_number(&text, key->vlan);
			break;
		case CUCKOO_FIELD_PROTO:
			buffer_add(&text, proto_format(proto, key->proto));
			break;
		case CUCKOO_FIELD_SADDR:
		case CUCKOO_FIELD_DADDR:
			put_address(&text, key, fields[i], host_bits);
			host_bits = 0;
			break;
		case CUCKOO_FIELD_SPORT:
			buffer_number(&text, key->sport);
			break;
		case CUCKOO_FIELD_DPORT:
			buffer_number(&text, key->dport);
			break;
		case CUCKOO_FIELD_DEV:
			buffer_escape(&text, key->dev, " \\,'\"#");
			break;
		}
	}
	return out;
}

static int field_compare(__u8 field, const struct key *a, const struct key *b)
{
	switch (field) {
	case CUCKOO_FIELD_SMAC:
		return memcmp(a->smac, b->smac, sizeof(a->smac));
	case CUCKOO_FIELD_DMAC:
		return memcmp(a->dmac, b->dmac, sizeof(a->dmac));
	case CUCKOO_FIELD_VLAN:
		return a->vlan - b->vlan;
	case CUCKOO_FIELD_PROTO:
		return a->proto - b->proto;
	case CUCKOO_FIELD_SADDR:
		return a->family - b->family				    ?:
			       memcmp(a->saddr, b->saddr, sizeof(a->saddr)) ?:
			       b->host_bits - a->host_bits;
	case CUCKOO_FIELD_DADDR:
		return a->family - b->family				    ?:
			       memcmp(a->daddr, b->daddr, sizeof(a->daddr)) ?:
			       b->host_bits - a->host_bits;
	case CUCKOO_FIELD_SPORT:
		return a->sport - b->sport;
	case CUCKOO_FIELD_DPORT:
		return a->dport - b->dport;
	default:
		return strverscmp(a->dev, b->dev);
	}
}

int key_compare(const __u8 *fields, const struct key *a, const struct key *b)
{
	int order = 0;

	for (unsigned int i = 0; i < CUCKOO_FIELDS_MAX && fields[i] && !order;
	     i++)
		order = field_compare(fields[i], a, b);
	return order;
}
