// SPDX-License-Identifier: GPL-2.0
/* Where a list can be read in two ways: the advice, and what its rows give away. */
#include "list/reader.h"

#define SAMPLE_COLUMNS 16

/* As in "sshd: A, B" and nft's "{ A, B,": the keys are items, not columns. */
static bool is_enumeration(const struct reader *reader, struct span text)
{
	struct span first = reader->tokens.at[0];

	return !reader->is_object &&
	       (*reader->groups.current || span_find(text, '{') ||
		span_find(text, '}') || span_find(text, '[') ||
		(first.end < text.end && *first.end == ':' &&
		 is_letter(*first.start)));
}

bool doubt_ambiguous(struct reader *reader, struct span text,
		     const struct finding *finding)
{
	unsigned int first =
		column_of(text, reader->separator, finding->token.start);
	unsigned int last =
		column_of(text, reader->separator, finding->other.start);
	bool json = reader->is_object || span_starts(span_trim(text), "{\"");
	bool items = !json && is_enumeration(reader, text);
	enum likeness ends = ENDS_UNLIKE;
	DECLARE_BUFFER(advice, TEXT_MAX);

	if (reader->lone_address && !items && !span_find(text, '['))
		ends = ends_likeness(finding->token, finding->other);
	if (reader->options->columns[0].first) {
		buffer_add(
			&advice,
			"they share a column, so --columns cannot choose: put one key in each");
		buffer_add(&advice,
			   reader->options->fields[1] ? "" : ", or give --all");
	} else if (reader->bad_json) {
		buffer_add(
			&advice,
			"the file is not valid JSON, or over 64 MiB, so mend it, or give --all to load each");
	} else if (ends == ENDS_ALIGNED && first == last) {
		buffer_add(
			&advice,
			"they look like the ends of a range, so put a hyphen between them");
	} else if (ends == ENDS_ALIGNED) {
		buffer_printf(
			&advice,
			"they look like the ends of a range, so give --columns %u-%u",
			first, last);
	} else if (!json && !items &&
		   (span_among(finding->token, "0.0.0.0/0 ::/0 ") ||
		    span_among(finding->other, "0.0.0.0/0 ::/0 "))) {
		buffer_add(&advice, "name its column with --columns");
	} else if (items || (!json && first == last) ||
		   reader->options->member_count) {
		buffer_add(&advice, "give --all to load every key of a line");
	} else {
		if (ends && last == first + 1)
			buffer_printf(
				&advice,
				"give --columns %u-%u if they are the ends of a range; if not, ",
				first, last);
		buffer_printf(
			&advice, "name its %s, or give --all to load each",
			json ? "member with --field" : "column with --columns");
	}
	row_locate(reader, finding->other);
	return lines_fail(reader->lines,
			  "both '%s' and '%s' could be the key; %s",
			  QUOTED(finding->token), QUOTED(finding->other),
			  advice.text);
}

/* A header may name a column of lengths, and a row with no key may be integers. */
static void observe_keyless(struct reader *reader, struct span text)
{
	struct evidence *evidence = &reader->evidence;
	bool is_header = reader->separator != ' ' && !reader->document.start;
	struct span before = {};

	for (unsigned int column = 1; text.start && column <= SAMPLE_COLUMNS;
	     column++) {
		struct span cell =
			span_unquote(column_next(&text, reader->separator));
		struct key_range keys = {};

		if (is_header && names_a_length(cell))
			evidence->length_column = column;
		if (is_header && span_among(cell, "enabled disabled ")) {
			evidence->switch_column = column;
			evidence->switch_name = span_is(cell, "enabled") ?
							"enabled" :
							"disabled";
		}
		if (before.start && !evidence->integer_column &&
		    !ends_parse(before, cell, CUCKOO_FIELD_SADDR, &keys) &&
		    (keys.last.family == 6 || keys.last.saddr[0]))
			evidence->integer_column = column - 1;
		before = cell;
	}
}

static void observe_half(struct reader *reader, struct span text,
			 struct span address, unsigned int column)
{
	/* Under --all, keys side by side are what the user expects. */
	enum likeness enough = reader->options->all ? ENDS_ALIGNED : ENDS_NEAR;
	struct evidence *evidence = &reader->evidence;
	char separator = reader->separator;

	evidence->sampled++;
	if (ends_likeness(address, span_unquote(column_at(text, separator,
							  column + 1))) >=
	    enough)
		evidence->halves_column = column;
	else if (column > 1 &&
		 ends_likeness(
			 span_unquote(column_at(text, separator, column - 1)),
			 address) >= enough)
		evidence->halves_column = column - 1;
	else
		return;
	evidence->halves++;
}

static void close_heading(struct reader *reader)
{
	struct evidence *evidence = &reader->evidence;

	if (evidence->under_heading)
		evidence->exempt +=
			reader->report->entries - evidence->heading_entries;
	evidence->under_heading = false;
}

/* As in YAML and INI, a heading lasts until the next that is no deeper. */
static void observe_heading(struct reader *reader, struct span text)
{
	struct span heading = span_trim(text);
	struct evidence *evidence = &reader->evidence;
	size_t indent = heading.start - text.start;

	if (!reader->tokens.count || reader->tokens.count > 3 ||
	    reader->document.start || !strchr(":[]{", heading.end[-1]) ||
	    (evidence->under_heading && indent > evidence->heading_indent))
		return;
	close_heading(reader);
	if (!names_an_exemption(reader->tokens.at[0]))
		return;
	evidence->under_heading = true;
	evidence->heading_indent = indent;
	evidence->heading_entries = reader->report->entries;
	if (!evidence->exempt)
		evidence->heading_line = reader->line.number;
}

/* A count may pass for a length once, but not row after row. */
static void observe_length(struct reader *reader, struct span text,
			   struct finding finding)
{
	unsigned int column =
		column_of(text, reader->separator, finding.token.start);
	struct span next = column_at(text, reader->separator, column + 1);

	reader->evidence.addresses++;
	if (next.start)
		network_widen(&finding, reader->options->fields[0],
			      span_unquote(next));
	reader->evidence.lengths += !!finding.keys.first.host_bits;
}

static bool is_blocked_name(struct span token)
{
	const char *dot = memrchr(token.start, '.', span_length(token));

	return dot && token.end - dot > 2 && is_letter(dot[1]) &&
	       !span_starts(token, "localhost");
}

/* A hosts file sends names to 0.0.0.0 or to loopback, after a few lines of such. */
static void observe_host(struct reader *reader, const struct key *key)
{
	struct address address = key_address(key, reader->options->fields[0]);
	struct evidence *evidence = &reader->evidence;
	const struct tokens *tokens = &reader->tokens;

	if (address.bytes[0] && address.bytes[0] != 127 &&
	    address.bytes[0] < 0xfe)
		return;
	evidence->placeholders++;
	for (size_t i = 0; i < tokens->count; i++) {
		if (!is_blocked_name(tokens->at[i]))
			continue;
		if (!evidence->hosts++) {
			evidence->host_line = reader->line.number;
			text_quote(evidence->host, tokens->at[i].start,
				   span_length(tokens->at[i]));
		}
		return;
	}
}

void doubt_observe(struct reader *reader, struct span text,
		   const struct finding *finding)
{
	const struct list_options *options = reader->options;
	unsigned int field = 0, column;

	if (!finding)
		observe_heading(reader, text);
	if (!(reader->mask & ADDRESS_FIELDS))
		return;
	if (!finding) {
		if (reader->lone_address &&
		    reader->report->entries == reader->entries_before)
			observe_keyless(reader, text);
		return;
	}
	if (finding->bare)
		observe_host(reader, &finding->keys.first);
	if (finding->bare && !options->columns[0].first &&
	    reader->evidence.addresses < SAMPLE_ROWS)
		observe_length(reader, text, *finding);
	if (reader->evidence.sampled == SAMPLE_ROWS)
		return;
	while (!field_in(options->fields[field], ADDRESS_FIELDS))
		field++;
	column = options->columns[field].first;
	if (column && !options->columns[field].last &&
	    (reader->mask & ADDRESS_FIELDS) != ADDRESS_FIELDS &&
	    (finding->bare || !reader->lone_address))
		observe_half(reader, text,
			     span_unquote(column_at(text, reader->separator,
						    column)),
			     column);
	else if (!column && options->all && finding->bare &&
		 !is_enumeration(reader, text))
		observe_half(reader, text, finding->token,
			     column_of(text, reader->separator,
				       finding->token.start));
}

void doubt_demote(struct reader *reader)
{
	struct list_report *report = reader->report;

	if (!*report->warning)
		memcpy(report->warning, report->error, sizeof(report->warning));
	*report->error = '\0';
	lines_blame(reader->lines, 0);
}

bool doubt_conclude(struct reader *reader)
{
	uint64_t entries = reader->report->entries - reader->entries_before;
	const struct evidence *evidence = &reader->evidence;
	unsigned int column = evidence->halves_column;

	lines_blame(reader->lines, evidence->host_line);
	if (evidence->hosts &&
	    evidence->hosts + evidence->placeholders >= entries)
		return lines_fail(
			reader->lines,
			"'%s' shows that this is a list of host names, whose addresses are only placeholders; give it to a DNS blocker, or find a list of addresses",
			evidence->host);
	close_heading(reader);
	lines_blame(reader->lines, evidence->heading_line);
	if (evidence->exempt && evidence->exempt < entries)
		return lines_fail(
			reader->lines,
			"the keys under this heading seem to be exempt from the others; put each kind in a file and a set of its own");
	lines_blame(reader->lines, 0);
	if (evidence->lengths > 1 &&
	    4 * evidence->lengths > 3 * evidence->addresses) {
		lines_fail(
			reader->lines,
			"the column after the addresses looks like prefix lengths, but they were read as single addresses; for the prefixes give it the header 'prefixlen', or join the two with '/'");
		doubt_demote(reader);
	}
	if (!entries && evidence->integer_column)
		return lines_fail(
			reader->lines,
			"no line has a key, but there may be ranges written as integers; give --columns %u-%u",
			evidence->integer_column, evidence->integer_column + 1);
	if (4 * evidence->halves > 3 * evidence->sampled) {
		lines_fail(
			reader->lines,
			"columns %u and %u look like the ends of ranges, but were read as single addresses; for the ranges give --columns %u-%u",
			column, column + 1, column, column + 1);
		doubt_demote(reader);
	}
	return true;
}
