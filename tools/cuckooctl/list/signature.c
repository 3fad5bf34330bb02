// SPDX-License-Identifier: GPL-2.0
/* What shows that a file is no list, or that a key in it is not meant. */
#include <fnmatch.h>
#include "list/reader.h"

#define PAGE "is part of a web page, not of a list; check the URL"
#define ERROR "is an error message, not a list; check the URL"
#define RULES \
	"is part of a rule set, whose addresses may be allowed, denied or mere conditions; write those to load as a plain list"
#define ROUTES \
	"is part of a routing table, not of a list; write the networks to load as prefixes"
#define IPSET \
	"is from ipset, which a list cannot stand for; use 'ipset save' and 'cuckooctl import'"

/* Shell patterns for a whole line, in either case. */
static const struct {
	const char *pattern, *why;
} signatures[] = {
	{ "*<!doctype*", PAGE },
	{ "*<html*", PAGE },
	{ "*<body*", PAGE },
	{ "<h[1e]*", PAGE },
	{ "<title*", PAGE },
	{ "<[?]xml*",
	  "is XML, and of that only firewalld's sets are read; check the URL" },
	{ "<*=\"*",
	  "is XML, and of that only firewalld's sets are read; check the URL" },
	{ "error[: ]*[0-9][.:][0-9a-f]*", ERROR },
	{ "forbidden*[0-9][.:][0-9a-f]*", ERROR },
	{ "your ip*[0-9][.:][0-9a-f]*", ERROR },
	{ "cuckoo-state [0-9]*",
	  "starts a saved state; use 'cuckooctl restore'" },
	{ "create * [hbl]*:*", IPSET },
	{ "add [!=]* [0-9]*", IPSET },
	{ "header: *netmask *", IPSET },
	{ "header: *range *", IPSET },
	{ "* -[jg] [a-z$]*", RULES },
	{ "chain * (*", RULES },
	{ "chain * {", RULES },
	{ "target *prot *opt *", RULES },
	{ "*access list *", RULES },
	{ "*access-list *", RULES },
	{ "*prefix-list *", RULES },
	{ "*wildcard bits*", RULES },
	{ "rule *family=*", RULES },
	{ "*ip* [sd]addr *", RULES },
	{ "pass *from [0-9{]*", RULES },
	{ "block *from [0-9{]*", RULES },
	{ "geo *{", RULES },
	{ "map *{", RULES },
	{ "destination *gateway *", ROUTES },
	{ "network destination *", ROUTES },
	{ "default via *", ROUTES },
	{ "\"[0-9]*[0-9]\",\"[0-9]*[0-9]\",*",
	  "has numbers for addresses; if they are the ends of ranges, give --columns 1-2" },
};

#define ALLOWS \
	"allow allowed allowlist accept accepted permit pass whitelist whitelisted trusted exempt exclude excluded bypass "
#define DENIES \
	"deny denied denylist drop dropped reject block blocked blocklist blacklist blacklisted ban banned "

/* Lists are published as such rules of iptables, which have no condition but a source. */
static bool is_plain_drop(const char *line)
{
	struct span rest = span_of(strchrnul(line, '-')), words[6];

	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		words[i] = span_word(&rest);
	return span_among(words[0], "-A -I ") && span_is(words[2], "-s") &&
	       span_is(words[4], "-j") &&
	       span_among(words[5], "drop reject ") && span_empty(rest);
}

const char *signature_of_line(struct span line)
{
	DECLARE_BUFFER(text, TEXT_MAX);

	buffer_put(&text, line.start, span_length(line));
	if (is_plain_drop(text.text))
		return NULL;
	for (size_t i = 0; i < ARRAY_SIZE(signatures); i++)
		if (!fnmatch(signatures[i].pattern, text.text, FNM_CASEFOLD))
			return signatures[i].why;
	return NULL;
}

bool signature_allows(struct span word)
{
	return span_among(word, ALLOWS);
}

bool signature_is_off(struct span name, struct span value)
{
	return (span_is(name, "disabled") &&
		span_among(value, "yes true 1 ")) ||
	       (span_is(name, "enabled") && span_among(value, "no false 0 "));
}

/* "0.0.0.0 ads.example.com" sends a name nowhere. */
static bool is_hosts_line(const struct reader *reader, const struct row *row)
{
	struct span name = row->cells[1].text;

	return span_among(row->cells->text, "0.0.0.0 127.0.0.1 :: ") &&
	       span_find(name, '.') && is_letter(name.end[-1]) &&
	       !span_starts(name, "localhost") &&
	       (reader->format == LIST_WORDS || reader->separator == '\t');
}

/* Sections that differ only in their family, as spam_v4 and spam-ipv6 do, are one. */
static struct span section_stem(const char *name)
{
	struct span stem = span_of(name);

	if (span_empty(stem) || (stem.end[-1] != '4' && stem.end[-1] != '6'))
		return stem;
	for (stem.end--; !span_empty(stem) && strchr("vpi_-.", stem.end[-1]);)
		stem.end--;
	return stem;
}

static bool chooses_section(const struct list_options *options)
{
	for (unsigned int i = 0; i < options->where_count; i++)
		if (span_among(options->where[i].column, "set list "))
			return true;
	return false;
}

const char *signature_of_row(struct reader *reader, const struct row *row)
{
	static char mixed[3 * TEXT_MAX];

	if (row->count > 1 && reader->format != LIST_JSON &&
	    is_hosts_line(reader, row))
		return "is from a list of host names, which has no address to block; give it to a DNS blocker";
	if (span_starts(row->line, "@@"))
		return "is an ad blocker's exception, which a list cannot make; put it in a set that accepts";
	if (!reader->keyed)
		memcpy(reader->keyed_section, reader->section,
		       sizeof(reader->section));
	if (name_equal(section_stem(reader->section),
		       section_stem(reader->keyed_section)) ||
	    chooses_section(reader->options))
		return NULL;
	snprintf(
		mixed, sizeof(mixed),
		"is under '%s' and earlier keys are under '%s', which may mean the opposite; choose with --where %s=NAME",
		reader->section, reader->keyed_section,
		reader->format == LIST_ROUTEROS ? "list" : "set");
	return mixed;
}

/* Among words, it stands before the key, or after it and last or in capitals. */
static bool is_verdict(const struct row *row, size_t at)
{
	struct span text = row->cells[at].text;
	bool last = at + 1 == row->count;

	if (!last && is_digit(*row->cells[at + 1].text.start))
		return true;
	return (at == 1 || !is_letter(*row->cells[at - 1].text.start)) &&
	       (last || (!span_empty(text) && text.end[-1] <= 'Z'));
}

/* Only a whole cell counts, so that an owner called "Block Inc" says nothing. */
bool signature_weigh(struct reader *reader, const struct row *row, bool keyed)
{
	bool allows = span_among(row->under, ALLOWS),
	     denies = !allows && !span_empty(row->under) && keyed;
	bool words = reader->format != LIST_CSV && reader->format != LIST_JSON;

	for (size_t i = 0; i < row->count; i++) {
		const struct cell *cell = &row->cells[i];
		bool flag = span_among(cell->name, ALLOWS "iswhitelisted ");

		if (words && i && !(keyed && is_verdict(row, i)))
			continue;
		allows |= span_among(cell->text, ALLOWS) ||
			  (flag && span_among(cell->text, "true yes 1 ")) ||
			  (words && span_is(cell->text, "ok"));
		denies |= span_among(cell->text, DENIES) ||
			  (flag && span_among(cell->text, "false no 0 "));
	}
	allows |= span_starts(row->line, "require ip ");
	denies |= span_starts(row->line, "require not ip ");
	/* eMule's ipfilter.dat lets a range in from level 128. */
	if (row->count > 2 && span_length(row->cells[1].text) == 3 &&
	    span_search(row->cells->text, " - ")) {
		allows |= strncmp(row->cells[1].text.start, "128", 3) >= 0 &&
			  is_digit(*row->cells[1].text.start);
		denies |= *row->cells[1].text.start == '0';
	}
	if (allows && keyed)
		reader_tally(reader, &reader->report->allowed, row->line);
	reader->allows |= allows && keyed;
	reader->denies |= denies && (!allows || words) &&
			  (keyed || (row->count == 2 &&
				     span_is(row->cells[1].text, "all")));
	return !reader->allows || !reader->denies;
}
