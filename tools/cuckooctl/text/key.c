// SPDX-License-Identifier: GPL-2.0
/* Lists of fields, and keys written as those fields joined by commas. */
#include <arpa/inet.h>
#include <stdio.h>
#include "text/field.h"

#define VLAN_MAX 4095

static const char *const field_names[] = {
	[CUCKOO_FIELD_SMAC] = "smac",	[CUCKOO_FIELD_DMAC] = "dmac",
	[CUCKOO_FIELD_VLAN] = "vlan",	[CUCKOO_FIELD_PROTO] = "proto",
	[CUCKOO_FIELD_SADDR] = "saddr", [CUCKOO_FIELD_DADDR] = "daddr",
	[CUCKOO_FIELD_SPORT] = "sport", [CUCKOO_FIELD_DPORT] = "dport",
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

/* Gives the fields that one name stands for; none if it is unknown. */
static struct named_key name_lookup(struct span name)
{
	for (const struct named_key *key = named_keys; key->name; key++)
		if (span_is(name, key->name))
			return *key;
	for (__u8 field = 1; field <= CUCKOO_FIELD_DPORT; field++)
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
			return "is not a kind of key; write ip, mac, flow, or some of smac,dmac,vlan,proto,saddr,daddr,sport,dport";
		if (fields_mask(fields) & fields_mask(key.fields))
			return "names a field twice; name each once";
		memcpy(fields + fields_count(fields), key.fields,
		       fields_count(key.fields));
	}
	return NULL;
}

size_t fields_format(char *out, const __u8 *fields)
{
	char *at = out;

	for (const struct named_key *key = named_keys; key->name; key++)
		if (!memcmp(fields, key->fields, CUCKOO_FIELDS_MAX))
			return stpcpy(out, key->name) - out;
	*at = '\0';
	for (unsigned int i = 0; i < fields_count(fields); i++)
		at += sprintf(at, "%s%s", i ? "," : "", field_names[fields[i]]);
	return at - out;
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

const char *key_check(const struct key *key, unsigned int mask, bool prefixes)
{
	if (key->host_bits && !prefixes)
		return "covers several addresses, which only an exact set whose key is one address can hold; write single addresses";
	if (mask & FIELD_BIT(PROTO) && (key->sport || key->dport) &&
	    !proto_has_ports(key->proto))
		return "gives a port to a protocol that has none, so it could never match; write port 0";
	return NULL;
}

static bool is_range(struct span text)
{
	struct address address;
	struct span last;

	return span_cut(&text, '-', &last) &&
	       host_parse(span_trim(text), &address) &&
	       host_parse(span_trim(last), &address);
}

static const char *joined_parse(struct span text, const __u8 *fields,
				struct key *key, bool *cleared)
{
	unsigned int count = fields_count(fields), i;
	const char *error = NULL;
	struct span rest;
	bool more = true;

	for (i = 0; i < count && more && !error; text = rest) {
		__u8 field = fields[i++];
		struct address address;
		int port;

		more = span_cut(&text, ',', &rest);
		text = span_trim(text);
		if (!field_in(field, ADDRESS_FIELDS)) {
			error = key_set_text(key, field, text);
			if (error && count > 1 && field_in(field, MAC_FIELDS))
				return "has a bad MAC address; write one like 02:00:5e:10:00:01";
			continue;
		}
		error = address_parse(text, &address, &port);
		if (error && count > 1)
			return "has a bad IP address; write one like 192.0.2.7 or 2001:db8::7";
		if (error)
			return is_range(text) ?
				       "is a range; write prefixes, or put it in a file for load" :
				       error;
		*cleared |= address_clear(&address);
		error = key_set_address(key, field, &address);
		if (!error && port != NO_PORT)
			error = key_set_port(key,
					     i < count ? fields[i++] :
							 CUCKOO_FIELD_NONE,
					     port);
	}
	if (error)
		return error;
	if (more)
		return "has more fields than this set's key; see the key with 'cuckooctl show'";
	if (i < count)
		return "has fewer fields than this set's key; write them all, joined by commas, in the order that 'cuckooctl show' gives";
	return NULL;
}

const char *key_parse(const char *text, const __u8 *fields, bool prefixes,
		      struct key *key, bool *cleared)
{
	unsigned int mask = fields_mask(fields);
	struct span whole = span_of(text);
	bool had_host_bits = false;
	const char *error;

	memset(key, 0, sizeof(*key));
	if (flow_meant(whole, mask))
		error = flow_parse(whole, mask, key);
	else
		error = joined_parse(whole, fields, key, &had_host_bits);
	if (cleared)
		*cleared = had_host_bits;
	return error ?: key_check(key, mask, prefixes);
}

/* Listing millions of keys through sprintf() takes several times as long. */
static char *put_decimal(char *at, unsigned int number)
{
	if (number >= 10)
		at = put_decimal(at, number / 10);
	*at = '0' + number % 10;
	return at + 1;
}

static char *put_address(char *at, const __u8 *bytes, const struct key *key)
{
	if (key->family == 6) {
		at += strlen(inet_ntop(AF_INET6, bytes, at, INET6_ADDRSTRLEN));
	} else {
		for (int i = 0; i < 4; i++) {
			if (i)
				*at++ = '.';
			at = put_decimal(at, bytes[i]);
		}
	}
	if (!key->host_bits)
		return at;
	*at++ = '/';
	return put_decimal(at, (key->family == 6 ? 128 : 32) - key->host_bits);
}

static char *put_mac(char *at, const __u8 *mac)
{
	static const char digits[] = "0123456789abcdef";

	for (int i = 0; i < 6; i++) {
		if (i)
			*at++ = ':';
		*at++ = digits[mac[i] >> 4];
		*at++ = digits[mac[i] & 15];
	}
	return at;
}

size_t key_format(char *out, const __u8 *fields, const struct key *key)
{
	char *at = out;

	for (unsigned int i = 0; i < CUCKOO_FIELDS_MAX && fields[i]; i++) {
		if (i)
			*at++ = ',';
		switch (fields[i]) {
		case CUCKOO_FIELD_SMAC:
			at = put_mac(at, key->smac);
			break;
		case CUCKOO_FIELD_DMAC:
			at = put_mac(at, key->dmac);
			break;
		case CUCKOO_FIELD_VLAN:
			at = put_decimal(at, key->vlan);
			break;
		case CUCKOO_FIELD_PROTO:
			at += proto_format(at, key->proto);
			break;
		case CUCKOO_FIELD_SADDR:
			at = put_address(at, key->saddr, key);
			break;
		case CUCKOO_FIELD_DADDR:
			at = put_address(at, key->daddr, key);
			break;
		case CUCKOO_FIELD_SPORT:
			at = put_decimal(at, key->sport);
			break;
		case CUCKOO_FIELD_DPORT:
			at = put_decimal(at, key->dport);
			break;
		}
	}
	*at = '\0';
	return at - out;
}
