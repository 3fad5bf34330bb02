// SPDX-License-Identifier: GPL-2.0
/*
 * Tells a damaged key from the other things that lists hold: dates, times,
 * versions, host names, URLs and fingerprints. A token that is alone in its line
 * or column has nothing else to be, so less evidence will do.
 */
#include "list/parts.h"

#define GROUPS_KEPT 4

/* A token as groups of characters between separators. */
struct shape {
	struct span first[GROUPS_KEPT], last;
	unsigned int groups;
	unsigned int decimal, hex; /* groups made of such digits */
	unsigned int wild; /* groups like "*" and "xxx" */
	unsigned int empty;
	unsigned int of_width[5];
};

static const char *find_any(struct span text, const char *set)
{
	while (!span_empty(text) && !strchr(set, *text.start))
		text.start++;
	return text.start;
}

static bool made_of(struct span text, const char *set)
{
	for (const char *at = text.start; at < text.end; at++)
		if (!strchr(set, *at))
			return false;
	return !span_empty(text);
}

static bool is_decimal(struct span text)
{
	return made_of(text, "0123456789");
}

static bool is_hex(struct span text)
{
	return made_of(text, "0123456789abcdefABCDEF");
}

static bool is_year(struct span text)
{
	return span_length(text) == 4 && is_decimal(text) &&
	       (span_starts(text, "19") || span_starts(text, "20"));
}

static struct shape shape_of(struct span text, const char *separators)
{
	struct shape shape = {};

	for (;; text.start = shape.last.end + 1) {
		struct span group = { text.start, find_any(text, separators) };

		if (shape.groups < GROUPS_KEPT)
			shape.first[shape.groups] = group;
		shape.last = group;
		shape.groups++;
		shape.decimal += is_decimal(group);
		shape.hex += is_hex(group);
		shape.wild += made_of(group, "*xX");
		shape.empty += span_empty(group);
		if (span_length(group) <= 4)
			shape.of_width[span_length(group)]++;
		if (group.end == text.end)
			return shape;
	}
}

/* 2026.03.11 and 11.03.2026, with or without a time, and 11.03.26. */
static bool is_dotted_date(const struct shape *shape)
{
	bool padded = false;

	if (shape->groups < 3 || span_length(shape->first[1]) > 2)
		return false;
	if (is_year(shape->first[0]) ||
	    (span_length(shape->first[0]) <= 2 &&
	     span_length(shape->first[2]) >= 4 &&
	     is_year(span_between(shape->first[2].start,
				  shape->first[2].start + 4))))
		return shape->groups != 4 || shape->decimal != 4;
	for (int i = 0; i < 3; i++)
		padded |= span_starts(shape->first[i], "0");
	return shape->groups == 3 && shape->of_width[2] == 3 && padded;
}

bool is_date(struct span token)
{
	struct shape shape = shape_of(token, ".");

	return is_dotted_date(&shape);
}

/* One may start with an address, as 7.2.0.192-dsl.example.org does. */
static bool is_host_name(struct span token)
{
	struct shape shape = shape_of(token, ".");

	return shape.groups > 4 && !span_find(token, '/') &&
	       span_length(shape.last) > 1 && is_letter(*shape.last.start);
}

static bool holds_ipv4(struct span text)
{
	__u8 bytes[4];

	for (; !span_empty(text); text.start++)
		if (ipv4_scan(text, bytes))
			return true;
	return false;
}

static bool means_ipv4(struct span token, bool alone)
{
	struct span head = { token.start, find_any(token, "-/:%") };
	struct shape shape = shape_of(head, ".");
	unsigned int numeric = shape.decimal + shape.wild + shape.empty;
	bool has_length = span_starts(span_between(head.end, token.end), "/");

	if (is_dotted_date(&shape) || is_host_name(token))
		return false;
	if (shape.decimal && numeric == shape.groups) {
		if (shape.groups >= 4 && shape.groups - shape.empty >= 3)
			return true;
		if (shape.groups == 3 && (shape.wild || has_length))
			return true;
		if (alone && shape.groups > 1 &&
		    span_length(shape.first[0]) <= 3)
			return head.end == token.end || has_length;
	}
	/* 192.0.2.7a, 192.0.2.l */
	if (shape.groups == 4 && shape.decimal == 3 &&
	    is_decimal(shape.first[0]) &&
	    (alone || (!span_empty(shape.last) && is_digit(*shape.last.start))))
		return true;

	return alone && !span_search(token, "://") && holds_ipv4(token);
}

static bool means_ipv6(struct span token, bool alone)
{
	struct span head = { token.start, find_any(token, "-/%") };
	struct shape shape = shape_of(head, ":");
	bool has_length = span_starts(span_between(head.end, token.end), "/");

	if (span_starts(head, "::"))
		return shape.decimal ||
		       find_any(head, "0123456789") != head.end;
	if (!is_hex(shape.first[0]) || shape.groups < 2)
		return false;
	if (span_search(head, "::"))
		return true;
	/* Times, dates, MACs and fingerprints go on in pairs of digits. */
	if (span_length(shape.first[0]) != 4 ||
	    shape.of_width[2] == shape.groups - 1)
		return false;
	return shape.hex + shape.wild >= 4 ||
	       (shape.hex + shape.wild == shape.groups &&
		(alone || has_length || shape.wild));
}

/* As SPF's ip6:2001:db8::/32. Its last colon is not the label's. */
static bool is_labelled_ipv6(struct span token)
{
	struct address address;
	struct span rest;
	int port;

	return span_cut(&token, ':', &rest) && !span_empty(token) &&
	       !is_hex(token) && !span_empty(rest) && is_digit(*rest.start) &&
	       !address_parse(rest, &address, &port) && address.family == 6;
}

const char *address_broken(struct span token, bool alone)
{
	struct address address;
	struct span first = token, last;
	int port;

	if (span_skip(&first, "[")) {
		first.end = span_find(first, ']') ?: first.end;
		alone = false;
	}
	if (!span_find(first, '.') && !span_find(first, ':'))
		return NULL;
	if (is_labelled_ipv6(token))
		return "has a label before IPv6; put a blank after the label's colon";
	if (!means_ipv4(first, alone) && !means_ipv6(first, alone))
		return NULL;
	if (span_cut(&first, '-', &last) && host_parse(first, &address))
		return "is not a range; write both ends in full, like 192.0.2.1-192.0.2.50";
	if (span_find(token, '*'))
		return "has a wildcard; write a prefix, like 198.51.100.0/24";
	return address_parse(token, &address, &port);
}

static bool means_mac(struct span token, bool alone)
{
	struct span head = { token.start, find_any(token, "/%") };
	struct shape shape = shape_of(head, ":-.");
	unsigned int pairs = shape.of_width[1] + shape.of_width[2];
	struct address address;
	int port;

	if (!shape.hex || !address_parse(token, &address, &port))
		return false;
	/* Five to seven pairs. Of six, one may be mistyped. */
	if (shape.groups >= 5 && shape.groups <= 7 &&
	    !is_year(shape.first[0]) && !is_year(shape.first[2]) &&
	    pairs + 1 >= shape.groups &&
	    shape.hex + shape.wild + (shape.groups == 6) >= shape.groups &&
	    (alone || !span_find(head, '.')) &&
	    /* 26-03-11T13:07:19 is a time. */
	    !(span_find(head, '-') && span_find(head, ':') &&
	      pairs < shape.groups))
		return true;
	if (shape.groups == 3 && shape.of_width[4] >= 2 && shape.hex >= 2 &&
	    (span_find(head, '.') || alone) && !span_find(head, ':'))
		return true;
	if (!alone || shape.hex + shape.wild != shape.groups)
		return false;
	if (shape.groups == 1)
		return span_length(head) == 12;
	return shape.groups > 7 || (shape.decimal < shape.groups &&
				    shape.groups - shape.of_width[3] > 1);
}

const char *mac_broken(struct span token, bool alone)
{
	if (!means_mac(token, alone))
		return NULL;
	return "is not a MAC address; write one like 02:00:5e:10:00:01";
}

/* 70000, 8000-8080 and 22/tcp, but no date or time. */
bool number_broken(struct span token)
{
	span_skip(&token, "-");
	return !span_empty(token) && is_digit(*token.start) &&
	       !span_find(token, ':') && shape_of(token, "-/.").groups <= 2;
}
