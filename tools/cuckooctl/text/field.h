/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The single fields of a key, for the key, list and ipset parsers. Functions
 * that return a string follow the convention of text.h.
 */
#ifndef CUCKOOCTL_TEXT_FIELD_H
#define CUCKOOCTL_TEXT_FIELD_H

#include "packet/options.h"
#include "text/text.h"
#include "text/span.h"

#define FIELD_BIT(name) (1U << CUCKOO_FIELD_##name)
#define ADDRESS_FIELDS (FIELD_BIT(SADDR) | FIELD_BIT(DADDR))
#define MAC_FIELDS (FIELD_BIT(SMAC) | FIELD_BIT(DMAC))
#define PORT_FIELDS (FIELD_BIT(SPORT) | FIELD_BIT(DPORT))
#define FLOW_FIELDS (FIELD_BIT(PROTO) | ADDRESS_FIELDS | PORT_FIELDS)

#define QUOTED(text) text_quote(TEXT_BUFFER, (text).start, span_length(text))

#define NO_PORT (-1)

/* Members mean what they do in struct key. */
struct address {
	__u8 bytes[16];
	__u8 family;
	__u8 host_bits;
};

static inline bool field_in(__u8 field, unsigned int mask)
{
	return mask & 1U << field;
}

static inline unsigned int address_bits(const struct address *address)
{
	return address->family == 4 ? 32 : 128;
}

/* Reads a dotted quad at the start of @text. Returns its end, or NULL. */
const char *ipv4_scan(struct span text, __u8 *bytes);

/* An address and nothing else. IPv4-mapped ones stay IPv6. */
bool host_parse(struct span text, struct address *address);

/*
 * An address with any of brackets, %ZONE, /LEN or /NETMASK, and :PORT. Host
 * bits are left in. *@port is NO_PORT if there is none.
 */
const char *address_parse(struct span text, struct address *address, int *port);

/* Turns an IPv4-mapped host or prefix into IPv4. Bogon lists mean ::ffff:0:0/96. */
void address_unmap(struct address *address);
/* Clears the host bits, and returns whether any was set. */
bool address_clear(struct address *address);
/* The last address of a prefix. */
struct address address_last(struct address address);
/* Returns the zero bits that end a contiguous netmask, or -1 if it is none. */
int netmask_host_bits(const struct address *mask);

/*
 * Takes the largest prefix off the front of the range from *@first to @last,
 * which is not empty. Returns false if nothing is left after it.
 */
bool range_take(struct address *first, const struct address *last,
		struct address *prefix);

bool mac_parse(struct span text, __u8 *mac);
bool proto_lookup(struct span text, __u8 *proto);

/* The name that --key gives the field. */
const char *field_name(__u8 field);
unsigned int fields_count(const __u8 *fields);
unsigned int fields_mask(const __u8 *fields);
/* The field that takes prefixes and a netmask, or CUCKOO_FIELD_NONE. */
__u8 fields_first_address(const __u8 *fields);

/* One address of a key, without the key's host_bits. */
struct address key_address(const struct key *key, __u8 field);
/* @source is @field, or its like at the other end. */
void key_copy_field(struct key *to, __u8 field, const struct key *from,
		    __u8 source);
/* Cuts the first address to the set's netmask, as the kernel will. */
void key_cut(struct key *key, const struct cuckoo_spec *spec);

/* These set one field of a key that started as all zeros. */
const char *key_set_address(struct key *key, __u8 field,
			    const struct address *address);
const char *key_set_port(struct key *key, __u8 field, int port);
/* For any field but an address. */
const char *key_set_text(struct key *key, __u8 field, struct span text);

static inline unsigned int key_length(const struct key *key)
{
	return (key->family == 4 ? 32 : 128) - key->host_bits;
}

/* Host bits in such a prefix are likelier a typo in its length than an interface's address. */
static inline bool key_is_wide(const struct key *key)
{
	return key->host_bits && key_length(key) < (key->family == 4 ? 16 : 32);
}

#define WIDE_WITH_HOST_BITS \
	"has host bits set, and would cover far more than that address; correct its length, or write the first address of the prefix"

/* Whether the key's prefix covers so much of the Internet that it may be a mistake. */
bool key_is_vast(const struct key *key, const __u8 *fields);

/* Refuses a finished key that the set cannot hold or no packet can have. */
const char *key_check(const struct key *key, unsigned int mask, bool prefixes);

/*
 * Whether @text is meant as "[PROTO] SOURCE -> DESTINATION" or as a line from
 * conntrack, for a key of several fields that these can supply.
 */
bool flow_meant(struct span text, unsigned int mask);
/* Fills the fields in @mask from such a text. */
const char *flow_parse(struct span text, unsigned int mask, struct key *key);

#endif
