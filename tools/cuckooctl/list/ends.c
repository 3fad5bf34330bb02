// SPDX-License-Identifier: GPL-2.0
/* Ranges whose ends stand apart: in two columns, or as a start and a count. */
#include "list/parts.h"

#define NOT_RANGE \
	"is not a range; write two addresses or integers of one family, the lower first"

/* Multiplies a big-endian number and adds to it. Returns false if it overflows. */
static bool multiply_add(__u8 *bytes, size_t size, unsigned int factor,
			 uint64_t carry)
{
	while (size--) {
		carry += bytes[size] * factor;
		bytes[size] = carry;
		carry >>= 8;
	}
	return !carry;
}

static bool integer_parse(struct span text, struct address *address)
{
	*address = (struct address){ .family = 6 };
	for (const char *at = text.start; at < text.end; at++)
		if (!is_digit(*at) ||
		    !multiply_add(address->bytes, sizeof(address->bytes), 10,
				  *at - '0'))
			return false;
	return !span_empty(text);
}

static bool integers_parse(struct span first, struct span last,
			   struct address *ends)
{
	static const __u8 zeros[12];

	if (!integer_parse(whole_number(first), &ends[0]) ||
	    !integer_parse(whole_number(last), &ends[1]))
		return false;
	/* What fits in 32 bits is IPv4, which is read here as if it were mapped. */
	if (!memcmp(ends[0].bytes, zeros, sizeof(zeros)) &&
	    !memcmp(ends[1].bytes, zeros, sizeof(zeros)))
		for (int i = 0; i < 2; i++)
			memset(ends[i].bytes + 10, 0xff, 2);
	return true;
}

const char *ends_parse(struct span first, struct span last, __u8 field,
		       struct key_range *keys)
{
	struct address ends[2];

	if (!(host_parse(first, &ends[0]) && host_parse(last, &ends[1])) &&
	    !integers_parse(first, last, ends))
		return NOT_RANGE;
	address_unmap(&ends[0]);
	address_unmap(&ends[1]);
	if (ends[0].family != ends[1].family ||
	    memcmp(ends[0].bytes, ends[1].bytes, sizeof(ends->bytes)) > 0)
		return NOT_RANGE;
	key_set_address(&keys->last, field, &ends[1]);
	return key_set_address(&keys->first, field, &ends[0]);
}

enum likeness ends_likeness(struct span first, struct span last)
{
	struct address low, high;
	size_t size;

	if (span_empty(first) || span_empty(last) || !host_parse(first, &low) ||
	    !host_parse(last, &high) || low.family != high.family)
		return ENDS_UNLIKE;
	size = address_bits(&low) / 8;
	if (memcmp(low.bytes, high.bytes, size) >= 0)
		return ENDS_UNLIKE;
	if (low.bytes[size - 1] % 8 == 0 && high.bytes[size - 1] % 8 == 7 &&
	    (!memcmp(low.bytes, high.bytes, size / 2) ||
	     high.bytes[size - 1] == 0xff))
		return ENDS_ALIGNED;
	return memcmp(low.bytes, high.bytes, size / 2) ? ENDS_IN_ORDER :
							 ENDS_NEAR;
}

enum {
	REGISTRY,
	COUNTRY,
	TYPE,
	START,
	VALUE,
	DATE,
	STATUS,
	REGISTRY_COLUMNS
};

static enum verdict registry_keys(const struct span *cells, __u8 field,
				  struct finding *finding)
{
	bool is_ipv4 = span_is(cells[TYPE], "ipv4");
	struct address first, last;
	uint64_t value;

	finding->token = span_between(cells[START].start, cells[VALUE].end);
	if (!host_parse(cells[START], &first) ||
	    (first.family == 4) != is_ipv4 ||
	    !span_number(whole_number(cells[VALUE]), 10,
			 is_ipv4 ? 1ULL << 32 : 128, &value) ||
	    !value)
		return VERDICT_BROKEN;
	if (!is_ipv4) {
		first.host_bits = 128 - value;
		finding->cleared = address_clear(&first);
		address_unmap(&first);
	}
	last = first;
	if (is_ipv4 && !multiply_add(last.bytes, 4, 1, value - 1))
		return VERDICT_BROKEN;
	key_set_address(&finding->keys.first, field, &first);
	key_set_address(&finding->keys.last, field, &last);
	return VERDICT_KEY;
}

/* REGISTRY|CC|TYPE|START|VALUE|DATE|STATUS, under a header and summaries. */
bool registry_block(struct span text, char separator, __u8 field,
		    enum verdict *verdict, struct finding *finding)
{
	struct span cells[REGISTRY_COLUMNS] = {};
	unsigned int count = 0;
	uint64_t number;

	if (separator != '|' &&
	    (separator == ' ' ||
	     (!span_search(text, "v4") && !span_search(text, "v6") &&
	      !span_search(text, "V"))))
		return false;
	while (text.start && count < REGISTRY_COLUMNS)
		cells[count++] = span_unquote(column_next(&text, separator));
	*verdict = VERDICT_NONE;
	if (count == REGISTRY_COLUMNS &&
	    span_among(cells[REGISTRY], "2 2.1 2.2 2.3 ") &&
	    span_number(cells[TYPE], 10, UINT64_MAX, &number) &&
	    span_number(cells[START], 10, UINT64_MAX, &number) &&
	    span_number(cells[DATE], 10, UINT64_MAX, &number) &&
	    !span_find(cells[COUNTRY], '.') && !span_find(cells[COUNTRY], ':'))
		return separator == '|';
	if (count <= START || !span_among(cells[TYPE], "ipv4 ipv6 asn ") ||
	    span_length(cells[COUNTRY]) > 2 ||
	    (separator != '|' &&
	     !span_among(cells[STATUS],
			 "allocated assigned available reserved ")))
		return false;
	if (span_is(cells[TYPE], "asn") || span_is(cells[START], "*"))
		return true;
	if (count <= VALUE)
		cells[VALUE] = span_between(cells[START].end, cells[START].end);
	finding->open_ended = count <= DATE;
	finding->why =
		"is not a registry's block; write ipv4|START|COUNT or ipv6|START|LENGTH";
	*verdict = registry_keys(cells, field, finding);
	return true;
}
