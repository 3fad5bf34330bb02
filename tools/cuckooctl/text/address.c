// SPDX-License-Identifier: GPL-2.0
/* IP addresses, prefixes, ranges and MACs. */
#include <arpa/inet.h>
#include "text/field.h"

#define NOT_ADDRESS \
	"is not an IP address; write one like 192.0.2.7 or 2001:db8::7"

/* inet_pton() refuses leading zeros, and inet_aton() reads them as octal. */
static inline bool take_digit(const char **at, const char *end,
			      unsigned int *value)
{
	if (*at == end || !is_digit(**at))
		return false;
	*value = *value * 10 + *(*at)++ - '0';
	return true;
}

/* Most of the time that it takes to read a list is spent here. */
const char *ipv4_scan(struct span text, __u8 *bytes)
{
	const char *at = text.start;

	for (int i = 0; i < 4; i++) {
		unsigned int value = 0;

		if ((i && (at == text.end || *at++ != '.')) ||
		    !take_digit(&at, text.end, &value))
			return NULL;
		if (take_digit(&at, text.end, &value) &&
		    take_digit(&at, text.end, &value) &&
		    (value > 255 || take_digit(&at, text.end, &value)))
			return NULL;
		bytes[i] = value;
	}
	return at;
}

bool host_parse(struct span text, struct address *address)
{
	char copy[INET6_ADDRSTRLEN];
	size_t length = span_length(text);

	*address = (struct address){ .family = 4 };
	if (ipv4_scan(text, address->bytes) == text.end)
		return true;
	if (length >= sizeof(copy) || !span_find(text, ':'))
		return false;
	memcpy(copy, text.start, length);
	copy[length] = '\0';
	address->family = 6;
	return inet_pton(AF_INET6, copy, address->bytes) == 1;
}

void address_unmap(struct address *address)
{
	static const __u8 mapped[12] = { [10] = 0xff, [11] = 0xff };

	if (address->family != 6 || address->host_bits >= 32 ||
	    memcmp(address->bytes, mapped, sizeof(mapped)))
		return;
	memcpy(address->bytes, address->bytes + 12, 4);
	memset(address->bytes + 4, 0, 12);
	address->family = 4;
}

/* Bits are counted from the least significant. */
static __u8 *byte_of_bit(struct address *address, unsigned int bit)
{
	return &address->bytes[(address_bits(address) - 1 - bit) / 8];
}

static bool bit_is_set(const struct address *address, unsigned int bit)
{
	return address->bytes[(address_bits(address) - 1 - bit) / 8] >>
		       bit % 8 &
	       1;
}

bool address_clear(struct address *address)
{
	bool any = false;

	for (unsigned int bit = 0; bit < address->host_bits; bit += 8) {
		unsigned int left = address->host_bits - bit;
		__u8 host = left < 8 ? (1 << left) - 1 : 0xff;
		__u8 *byte = byte_of_bit(address, bit);

		any |= *byte & host;
		*byte &= ~host;
	}
	return any;
}

int netmask_host_bits(const struct address *mask)
{
	unsigned int bits = address_bits(mask), zeros = 0;

	while (zeros < bits && !bit_is_set(mask, zeros))
		zeros++;
	for (unsigned int bit = zeros; bit < bits; bit++)
		if (!bit_is_set(mask, bit))
			return -1;
	return zeros;
}

bool range_take(struct address *first, const struct address *last,
		struct address *prefix)
{
	unsigned int bits = address_bits(first), bit;
	struct address top = *first;

	for (bit = 0; bit < bits && !bit_is_set(first, bit); bit++) {
		struct address wider = top;

		*byte_of_bit(&wider, bit) |= 1 << bit % 8;
		if (memcmp(wider.bytes, last->bytes, 16) > 0)
			break;
		top = wider;
	}
	*prefix = *first;
	prefix->host_bits = bit;
	if (!memcmp(top.bytes, last->bytes, 16))
		return false;

	/* The carry stops inside the address, since top is below last. */
	for (bit = 0; !++*byte_of_bit(&top, bit); bit += 8)
		;
	*first = top;
	return true;
}

static const char *length_parse(struct span text, struct address *address)
{
	unsigned int bits = address_bits(address);
	struct address mask;
	uint64_t length;
	int host_bits;

	if (span_length(text) <= 3 && span_number(text, 10, bits, &length)) {
		address->host_bits = bits - length;
		return NULL;
	}
	if (!host_parse(text, &mask) || mask.family != address->family)
		return bits == 32 ? "has a bad prefix length; write /0 to /32" :
				    "has a bad prefix length; write /0 to /128";
	host_bits = netmask_host_bits(&mask);
	/* To a router, 192.0.2.7/0.0.0.0 is one host, not the whole Internet. */
	if (host_bits < 0 ||
	    (host_bits == (int)bits &&
	     memcmp(address->bytes, mask.bytes, sizeof(mask.bytes))))
		return "has a mask that is no netmask; write a prefix length, like /24";
	address->host_bits = host_bits;
	return NULL;
}

static const char *prefix_parse(struct span text, struct address *address)
{
	struct span length, zone;
	bool has_length = span_cut(&text, '/', &length);
	bool has_zone = span_cut(&text, '%', &zone);

	if (!host_parse(text, address) ||
	    (has_zone && (span_empty(zone) || span_find(zone, ':') ||
			  span_find(zone, ' '))))
		return NOT_ADDRESS;
	return has_length ? length_parse(length, address) : NULL;
}

static const char *endpoint_parse(struct span text, struct address *address,
				  int *port)
{
	struct span rest;
	const char *error, *colon;
	uint64_t number;

	if (span_skip(&text, "[")) {
		if (!span_cut(&text, ']', &rest) || prefix_parse(text, address))
			return NOT_ADDRESS;
		if (span_empty(rest))
			return NULL;
		if (!address->host_bits && span_skip(&rest, "/"))
			return length_parse(rest, address);
		if (!span_skip(&rest, ":"))
			return NOT_ADDRESS;
	} else {
		error = prefix_parse(text, address);
		colon = error ? memrchr(text.start, ':', span_length(text)) :
				NULL;
		if (!colon)
			return error;
		rest = span_between(colon + 1, text.end);
		text.end = colon;
		if (prefix_parse(text, address))
			return error;
		/*
		 * 2001:db8::7:40000 can only be read one way, but the next line
		 * may be 2001:db8::7:443, which is an address as it stands.
		 */
		if (span_search(text, "::") && !span_find(text, '.') &&
		    !span_find(text, '%'))
			return "is not an IPv6 address; before a port, write it like [2001:db8::7]:443";
	}
	if (!span_number(rest, 10, UINT16_MAX, &number))
		return "has a bad port after its address; write 0 to 65535";
	*port = number;
	return NULL;
}

const char *address_parse(struct span text, struct address *address, int *port)
{
	const char *error;

	*port = NO_PORT;
	*address = (struct address){ .family = 4 };
	if (ipv4_scan(text, address->bytes) == text.end)
		return NULL;
	error = endpoint_parse(text, address, port);
	if (!error)
		address_unmap(address);
	return error;
}

/* Six groups of one or two digits, three groups of four, or two of six. */
bool mac_parse(struct span text, __u8 *mac)
{
	const char *at = text.start;
	unsigned int width;
	uint64_t value = 0;
	char separator;

	while (at < text.end && hex_digit(*at) >= 0)
		at++;
	if (at == text.end)
		return false;
	separator = *at;
	width = at - text.start < 2 ? 2 : at - text.start;
	if (!(separator == '-' && (width == 2 || width == 4 || width == 6)) &&
	    !(separator == ':' && width == 2) &&
	    !(separator == '.' && width == 4))
		return false;

	at = text.start;
	for (unsigned int groups = 12 / width; groups--;) {
		unsigned int digits = 0, group = 0;

		for (; at < text.end && hex_digit(*at) >= 0; digits++)
			group = group << 4 | hex_digit(*at++);
		if (digits > width || digits < (width > 2 ? width : 1) ||
		    (groups ? at == text.end || *at++ != separator :
			      at != text.end))
			return false;
		value = value << 4 * width | group;
	}
	for (int i = 0; i < 6; i++)
		mac[i] = value >> (40 - 8 * i);
	return true;
}

struct address address_last(struct address address)
{
	__u8 *byte = address.bytes + address_bits(&address) / 8;

	for (; address.host_bits >= 8; address.host_bits -= 8)
		*--byte = 0xff;
	if (address.host_bits)
		byte[-1] |= (1 << address.host_bits) - 1;
	address.host_bits = 0;
	return address;
}
