// SPDX-License-Identifier: GPL-2.0
/*
 * Dumps of nft, ipset, pf and RouterOS hold several sets, of which some may block
 * and others exempt. Only their rules tell which, so the user has to choose.
 */
#include "list/reader.h"

#define IPSET_ADVICE "read the set with 'ipset save' and 'cuckooctl import'"

static void name_group(char *group, struct span name)
{
	text_quote(group, name.start, span_length(name));
}

/* The last word before the '{' or '=' of "set NAME {" and its like. */
static struct span block_name(struct span text)
{
	struct span name = {}, word;

	text.end = find_unquoted(text, "{=");
	while (word = span_word(&text), !span_empty(word))
		name = word;
	if (span_skip(&name, "<"))
		span_cut(&name, '>', &word);
	return name;
}

static bool follow_ipset(struct reader *reader, struct span first,
			 struct span rest, struct span text)
{
	struct groups *groups = &reader->groups;

	if (span_is(first, "Name:"))
		name_group(groups->pending, span_trim(rest));
	if (span_is(first, "Type:") &&
	    (span_search(rest, "hash:") || span_search(rest, "bitmap:")))
		memcpy(groups->current, groups->pending,
		       sizeof(groups->current));
	if (span_is(first, "Header:") && *groups->current &&
	    (span_search(rest, "netmask ") || span_search(rest, "bitmask ") ||
	     span_search(rest, "range ")))
		return row_refuse(
			reader, span_trim(text),
			"is from 'ipset list', and changes what the members mean; " IPSET_ADVICE);
	return true;
}

bool groups_follow(struct reader *reader, struct span text)
{
	struct span rest = text, first = span_word(&rest), name = {};
	struct groups *groups = &reader->groups;

	/* In RouterOS's "print" the flags follow an entry's number. */
	if (groups->flagged && is_digit(*first.start) && !span_find(first, '.'))
		reader->disabled = span_among(span_word(&rest), "x xd ");
	if (is_digit(*first.start))
		return true;
	if (span_find(text, '='))
		name = named_value(text, span_of("list"));
	if (name.start) {
		name_group(groups->current, span_unquote(name));
		groups->lists = true;
	} else if (span_is(first, "Flags:")) {
		groups->flagged = span_search(rest, "X - ");
	} else if (first.end[-1] == ':') {
		return follow_ipset(reader, first, rest, text);
	} else if (span_is(first, "chain") && span_find(rest, '{')) {
		name_group(groups->current, span_of("rules"));
	} else if (span_among(first, "set map define ") ?
			   span_find(rest, '{') || span_find(rest, '=') :
		   span_is(first, "table") ?
			   span_find(rest, '<') != NULL :
			   span_is(first, "add") &&
				   span_starts(span_trim(rest), "element ")) {
		if (span_is(first, "table"))
			rest = span_word(&rest);
		name = block_name(rest);
		if (name.start)
			name_group(groups->current, name);
	}
	return true;
}

static const char *group_kind(const struct groups *groups)
{
	return groups->lists ? "list" : "set";
}

struct span groups_value(const struct reader *reader, struct span text,
			 struct span name)
{
	const struct groups *groups = &reader->groups;

	if (*groups->current && span_is(name, group_kind(groups)))
		return span_of(groups->current);
	return named_value(text, name);
}

/* The next letter of a name, leaving out the family of "spam_v4" and "spam-ipv6". */
static char stem_letter(struct span *name)
{
	for (; !span_empty(*name); name->start++) {
		struct span rest = *name;

		span_skip(&rest, "ip");
		span_skip(&rest, "v");
		if (!span_empty(rest) && is_digit(*rest.start))
			*name = rest;
		else if (is_letter(*name->start))
			return *name->start++ | 0x20;
	}
	return '\0';
}

static bool have_one_stem(struct span one, struct span other)
{
	for (;;) {
		char letter = stem_letter(&one);

		if (letter != stem_letter(&other))
			return false;
		if (!letter)
			return true;
	}
}

bool groups_admit(struct reader *reader)
{
	const struct list_options *options = reader->options;
	struct groups *groups = &reader->groups;
	const char *kind = group_kind(groups);

	if (!*groups->current)
		return true;
	for (unsigned int i = 0; i < options->where_count; i++)
		if (span_is(options->where[i].name, kind))
			return true;
	if (!*groups->first)
		memcpy(groups->first, groups->current, sizeof(groups->first));
	if (have_one_stem(span_of(groups->first), span_of(groups->current)))
		return true;
	return lines_fail(
		reader->lines,
		"the file has the %ss '%s' and '%s', and one may exempt what the other blocks; choose with --where %s=NAME,...",
		kind, groups->first, groups->current, kind);
}
