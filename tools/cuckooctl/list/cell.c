// SPDX-License-Identifier: GPL-2.0
/* What is wholly a value of a field, and what is plainly meant as one and is not. */
#include "list/reader.h"

#define DIGITS "0123456789"
#define HEX DIGITS "abcdefABCDEF"

static size_t run_of(struct span text, const char *characters)
{
	const char *at = text.start;

	while (at < text.end && *at && strchr(characters, *at))
		at++;
	return at - text.start;
}

static bool is_only(struct span text, const char *characters)
{
	return !span_empty(text) &&
	       run_of(text, characters) == span_length(text);
}

static unsigned int count_of(struct span text, char character)
{
	unsigned int count = 0;

	for (const char *at = text.start; at < text.end; at++)
		count += *at == character;
	return count;
}

/* Without the "sshd:" of "sshd:192.0.2.7". */
static struct span without_label(struct span text)
{
	struct span label = text, rest;

	if (span_skip(&text, "ip6:") || span_skip(&text, "ipv6:"))
		return span_length(text) > 1 ? text : label;
	if (span_cut(&label, ':', &rest) && !span_empty(label) &&
	    is_letter(*label.start) && !span_find(label, '.') &&
	    run_of(rest, DIGITS) &&
	    run_of(rest, DIGITS) < run_of(rest, DIGITS ".") &&
	    rest.start[run_of(rest, DIGITS)] == '.')
		return rest;
	return text;
}

/* IP2Location writes addresses as numbers, and IPv4 in its IPv6 files as mapped. */
static bool integer_parse(struct span text, struct address *address)
{
	*address = (struct address){ .family = 6 };
	if (!is_only(text, DIGITS))
		return false;
	for (const char *at = text.start; at < text.end; at++) {
		unsigned int carry = *at - '0';

		for (int i = 15; i >= 0; i--, carry >>= 8) {
			carry += 10 * address->bytes[i];
			address->bytes[i] = carry;
		}
		if (carry)
			return false;
	}
	return true;
}

static bool ends_are_ordered(struct network *network)
{
	address_unmap(&network->first);
	address_unmap(&network->last);
	return network->first.family == network->last.family &&
	       memcmp(network->first.bytes, network->last.bytes,
		      sizeof(network->last.bytes)) <= 0;
}

bool cell_ends(struct span first, struct span last, struct network *network)
{
	static const __u8 zeros[12];

	*network = (struct network){ .port = NO_PORT };
	if (host_parse(first, &network->first) &&
	    host_parse(last, &network->last))
		return ends_are_ordered(network);
	if (!integer_parse(first, &network->first) ||
	    !integer_parse(last, &network->last))
		return false;
	if (!memcmp(network->first.bytes, zeros, 12) &&
	    !memcmp(network->last.bytes, zeros, 12)) {
		memset(network->first.bytes + 10, 0xff, 2);
		memset(network->last.bytes + 10, 0xff, 2);
	}
	return ends_are_ordered(network);
}

static void set_host_bits(struct network *network, unsigned int host_bits)
{
	network->first.host_bits = host_bits;
	network->cleared = address_clear(&network->first);
	network->last = network->first;
}

static bool network_parse(struct span text, struct network *network)
{
	struct span first = text, last;
	DECLARE_BUFFER(whole, sizeof("255.255.255.0/24"));

	if (!address_parse(text, &network->first, &network->port)) {
		set_host_bits(network, network->first.host_bits);
		return true;
	}
	if (span_cut(&first, '-', &last))
		return !is_only(span_trim(first), DIGITS) &&
		       cell_ends(span_trim(first), span_trim(last), network);
	if (span_cut(&first, '/', &last))
		return network_parse(span_trim(first), network) &&
		       network_is_host(network) &&
		       cell_mask(span_trim(last), true, network) &&
		       !network->cleared;
	/* hosts.deny has "198.51.100." for a /24. */
	if (count_of(text, '.') != 3 || text.end[-1] != '.' ||
	    span_length(text) > strlen("255.255.255."))
		return false;
	buffer_printf(&whole, "%.*s0/24", (int)span_length(text), text.start);
	return network_parse(span_of(whole.text), network);
}

bool cell_network(struct span text, struct network *network)
{
	if (span_length(text) < strlen("::") ||
	    !(span_find(text, '.') || span_find(text, ':')))
		return false;
	text = without_label(text);
	if (network_parse(text, network))
		return true;
	return (text.end[-1] == '.' || text.end[-1] == ':') &&
	       !span_find(text, '/') &&
	       !address_parse(span_between(text.start, text.end - 1),
			      &network->first, &network->port) &&
	       network_parse(span_between(text.start, text.end - 1), network);
}

/* A spreadsheet may have written 22 as 22.0. */
static struct span without_decimals(struct span text)
{
	if (span_length(text) > 2 && !memcmp(text.end - 2, ".0", 2) &&
	    count_of(text, '.') == 1)
		text.end -= 2;
	return text;
}

bool cell_mask(struct span mask, bool length, struct network *network)
{
	unsigned int bits = address_bits(&network->first);
	struct address dotted;
	uint64_t number;

	if (length)
		span_skip(&mask, "/");
	if (length && span_number(without_decimals(mask), 10, bits, &number))
		set_host_bits(network, bits - number);
	else if (bits == 32 && host_parse(mask, &dotted) &&
		 dotted.family == 4 && netmask_host_bits(&dotted) >= 0)
		set_host_bits(network, netmask_host_bits(&dotted));
	else
		return false;
	return true;
}

/* DHCP's client id is 01 and then the MAC, which Cisco groups as a whole. */
static bool mac_read(struct span text, bool bare, __u8 *mac)
{
	DECLARE_BUFFER(digits, sizeof("0102005e100001"));
	uint64_t number;

	if (!span_empty(text) && text.end[-1] == '.')
		text.end--;
	if (mac_parse(text, mac) ||
	    (count_of(text, ':') == 6 &&
	     (span_skip(&text, "01:") || span_skip(&text, "1:")) &&
	     mac_parse(text, mac)))
		return true;
	if (span_length(text) == strlen("0102.005e.1000.01") &&
	    span_starts(text, "01") && text.start[4] == '.' &&
	    text.start[9] == '.' && text.start[14] == '.') {
		buffer_printf(&digits, "%.2s%.4s%.4s%.2s", text.start + 2,
			      text.start + 5, text.start + 10, text.start + 15);
		text = span_of(digits.text);
		bare = true;
	}
	if (!bare || span_length(text) != 12 ||
	    !span_number(text, 16, UINT64_MAX, &number))
		return false;
	for (int i = 0; i < 6; i++)
		mac[i] = number >> (40 - 8 * i);
	return true;
}

bool cell_value(struct span text, __u8 field, bool bare,
		struct key_range *range)
{
	struct span last = without_decimals(text);

	if (field == CUCKOO_FIELD_SMAC)
		return mac_read(text, bare, range->first.smac) &&
		       mac_read(text, bare, range->last.smac);
	if (field == CUCKOO_FIELD_DMAC)
		return mac_read(text, bare, range->first.dmac) &&
		       mac_read(text, bare, range->last.dmac);
	if (field == CUCKOO_FIELD_DEV)
		last = text;
	text = last;
	if (field_in(field, PORT_FIELDS) && span_find(text, '-'))
		span_cut(&text, '-', &last);
	return !key_set_text(&range->first, field, span_trim(text)) &&
	       !key_set_text(&range->last, field, span_trim(last));
}

bool cell_holds(struct span text, __u8 field)
{
	struct key_range unused = {};
	struct network network;

	return field_in(field, ADDRESS_FIELDS) ?
		       cell_network(text, &network) :
		       cell_value(text, field, false, &unused);
}

/* A group of four digits between dots is a year, and a name ends in letters. */
static bool looks_like_ipv4(struct span text, bool alone)
{
	unsigned int dots;
	struct span rest;
	uint64_t first = 0;

	text = without_label(text);
	text.start += span_length(text) > 1 &&
		      (*text.start == '-' || is_letter(*text.start)) &&
		      count_of(text, '.') > 2 && !span_starts(text, "v");
	rest = span_between(text.start,
			    text.start + run_of(text, DIGITS ".*x"));
	dots = count_of(rest, '.');
	if (!dots ||
	    !span_number(span_between(text.start,
				      text.start + run_of(text, DIGITS)),
			 10, 999, &first) ||
	    (span_length(text) > 2 && is_letter(text.end[-1]) &&
	     is_letter(text.end[-2]) && !span_find(text, '/')))
		return false;
	if (dots > 2 || span_find(rest, '*'))
		return true;
	if (dots == 2)
		return first > 31 || (rest.end < text.end && *rest.end == '/');
	return alone && (first > 31 || text.end[-1] == '.') &&
	       rest.end == text.end;
}

/* A time has at most two digits before its first colon, and a date two after it. */
static bool looks_like_ipv6(struct span text)
{
	span_skip(&text, "[");
	if (span_search(text, "::"))
		return run_of(text, HEX ":") > 3;
	return count_of(text, ':') > 1 && run_of(text, HEX) == 4 &&
	       text.start[4] == ':' &&
	       run_of(span_between(text.start + 5, text.end), HEX) > 2;
}

static bool looks_like_mac(struct span text, bool alone)
{
	size_t width = run_of(text, HEX);
	char separator = width < span_length(text) ? text.start[width] : '\0';
	unsigned int groups = count_of(text, separator) + 1;

	if (width == 2 && (separator == ':' || separator == '-'))
		return !span_search(text, "::") &&
		       (groups > 4 ||
			(groups > 2 &&
			 run_of(text, DIGITS ":-.") < run_of(text, HEX ":-.")));
	if (width == 4 && separator == '.')
		return run_of(span_between(text.start + 5, text.end), HEX) == 4;
	/* Digits that were lost, or "2.00E+10", as a spreadsheet makes of bare ones. */
	return alone && (is_only(text, HEX) ? span_length(text) > 8 :
					      span_search(text, "E+") &&
						      is_only(text, HEX ".,+"));
}

const char *cell_broken(struct span text, __u8 field, bool alone)
{
	struct key_range unused = {};

	if (span_empty(text) || cell_holds(text, field))
		return NULL;
	if (field_in(field, MAC_FIELDS))
		return looks_like_mac(text, alone) ?
			       "is not a MAC address; write one like 02:00:5e:10:00:01" :
			       NULL;
	if (!field_in(field, ADDRESS_FIELDS))
		return run_of(text, DIGITS "-") &&
				       is_only(text, DIGITS "-/tcpud") &&
				       count_of(text, '-') < 2 &&
				       count_of(text, '/') < 2 &&
				       !is_only(text, "-") ?
			       key_set_text(&unused.first, field, text) :
			       NULL;
	/* A spreadsheet takes the dots of 192.168.100.200 for those of thousands. */
	if (!looks_like_ipv4(text, alone) && !looks_like_ipv6(text) &&
	    !(alone && span_length(text) > 9 && is_only(text, DIGITS ", ")))
		return NULL;
	if (span_find(text, '-') && *text.start != '-')
		return "is not a range; write both ends in full, the lower first";
	return address_parse(without_label(text), &(struct address){},
			     &(int){ 0 });
}
