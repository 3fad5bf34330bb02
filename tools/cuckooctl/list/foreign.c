// SPDX-License-Identifier: GPL-2.0
/* Files that hold addresses, but would do harm if they were loaded as lists. */
#include "list/parts.h"
#include "state/saved.h"

static bool starts_with_tag(struct span text, size_t tag_count)
{
	/* The first three give a page away wherever they stand. */
	static const char *const tags[] = {
		"!doctype", "html", "body", "head", "title", "meta",   "script",
		"h1",	    "h2",   "p",    "div",  "span",  "center", "pre",
		"table",    "br",   "hr",   "a",    "b",
	};

	if (!span_skip(&text, "<"))
		return false;
	for (size_t i = 0; i < tag_count && i < ARRAY_SIZE(tags); i++) {
		struct span rest = text;

		if (span_skip(&rest, tags[i]) &&
		    (span_empty(rest) || strchr(" \t>/,;", *rest.start)))
			return true;
	}
	return false;
}

static bool is_web_page(struct span text)
{
	struct span start = text;

	if (!span_find(text, '<'))
		return false;
	span_skip(&start, "\"");
	if (starts_with_tag(start, SIZE_MAX))
		return true;
	for (;; text.start++) {
		text.start = find_unquoted(text, "<");
		if (span_empty(text))
			return false;
		if (starts_with_tag(text, 3))
			return true;
	}
}

static bool is_ipset(struct span text)
{
	struct span command = span_word(&text), name, third, rest;
	struct address address;
	__u8 mac[6];
	int port;

	if (!span_is(command, "create") && !span_is(command, "add"))
		return false;
	name = span_word(&text);
	third = span_word(&text);
	if (span_is(command, "create"))
		return span_starts(third, "hash:") ||
		       span_starts(third, "bitmap:") ||
		       span_starts(third, "list:");
	span_cut(&third, ',', &rest);
	return !span_find(name, '=') &&
	       (!address_parse(third, &address, &port) ||
		mac_parse(third, mac));
}

const char *line_foreign(struct span text)
{
	text = span_trim(text);
	if (is_web_page(text))
		return "shows that this is a web page, not a list; check the URL and download it again";
	if (span_starts(text, "<?xml"))
		return "shows that this is XML or a web page, not a list; check the URL, or pick out its keys first, as with 'xmllint --xpath'";
	if (span_starts(text, "{\"nftables\":"))
		return FROM_NFT;
	/* A shortcut for the great mass of lines. */
	if (!span_starts(text, "c") && !span_starts(text, "a"))
		return NULL;
	if (span_starts(text, SAVED_MAGIC " "))
		return "starts a saved state, not a list; read the file with 'cuckooctl restore'";
	if (is_ipset(text))
		return "is from 'ipset save', not a list; read the file with 'cuckooctl import'";
	return NULL;
}
