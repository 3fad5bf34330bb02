// SPDX-License-Identifier: GPL-2.0
/* A list as lines: which of them are rows, and what part of each. */
#include "list/reader.h"

/* Returns false to pass over the row. One that lacks a column is @short_row. */
static bool meets_conditions(struct reader *reader, struct span text,
			     struct span uncut, bool *short_row)
{
	const struct list_options *options = reader->options;

	for (unsigned int i = 0; i < options->where_count; i++) {
		const struct list_condition *condition = &options->where[i];
		struct span value;

		if (condition->column) {
			value = column_at(text, reader->separator,
					  condition->column);
			/* An earlier cell may have a '#' in it. */
			if (!value.start)
				value = column_at(uncut, reader->separator,
						  condition->column);
			*short_row = !value.start;
		} else {
			value = groups_value(reader, uncut, condition->name);
		}
		if (!value.start ||
		    !condition_allows(condition, span_unquote(value)))
			return false;
	}
	return true;
}

/* From the line as it was saved. After the last column, a remark counts as one. */
static void take_comment(struct reader *reader, struct span text,
			 struct span uncut)
{
	unsigned int column = reader->options->comment_column;
	struct span cell = column_at(uncut, reader->separator, column);

	if (column == column_of(text, reader->separator, text.end) + 1) {
		struct span remark = {
			find_unquoted(uncut,
				      reader->separator == ';' ? "#" : "#;"),
			uncut.end
		};

		if (!span_empty(remark) &&
		    (!cell.start || reader->separator == ' ')) {
			remark.start++;
			cell = span_trim(remark);
		}
	}
	if (cell.start)
		extras_set_comment(&reader->extras, cell, true);
}

/* A stray tab in a cell parts nothing, in a row that is as wide as the last without it. */
static void find_columns(struct reader *reader, struct span text)
{
	char before = reader->separator, found = column_separator(text, before);
	unsigned int width;

	reader->separator = found;
	if (!reader->by_columns)
		return;
	width = column_of(text, found, text.end);
	if (width != reader->width && before && before != ' ' &&
	    found == '\t' && column_of(text, before, text.end) == reader->width)
		reader->separator = before;
	else
		reader->width = width;
}

static bool wants_members(const struct list_options *options)
{
	for (unsigned int i = 0; i < options->where_count; i++)
		if (!options->where[i].column)
			return true;
	return options->member_count;
}

static bool read_line(struct reader *reader, char *line, size_t length)
{
	const struct list_options *options = reader->options;
	struct span text = span_between(line, line + length), uncut = text;
	bool short_row = false;
	const char *why;

	if (wants_members(options)) {
		enum json_outcome outcome = json_read_line(reader, text);

		if (outcome != JSON_NONE)
			return outcome == JSON_READ;
	}
	if (options->where_count || options->comment_column)
		uncut = span_between(reader->copy,
				     mempcpy(reader->copy, line, length));
	reader->extras.entry = (struct entry){};
	reader->extras.why = NULL;
	extras_take_remark(&reader->extras, line, length, options);

	text = reader->lone_address && !options->columns[0].first ?
		       p2p_range(text) :
		       (struct span){};
	if (span_empty(text))
		text = line_clean(line, length);
	if (line_is_blank(text))
		return true;
	why = line_foreign(text);
	if (why) {
		/* After its first tag, an error page may repeat a URL and its token. */
		if (span_find(text, '>'))
			text.end = span_find(text, '>') + 1;
		return row_refuse(reader, span_trim(text), why);
	}
	if (options->member_count)
		return row_skip(reader, text);
	find_columns(reader, text);
	if (!groups_follow(reader, text))
		return false;
	if (!meets_conditions(reader, text, uncut, &short_row)) {
		reader->report->passed_over++;
		return !short_row || row_skip(reader, text);
	}
	if (options->comment_column)
		take_comment(reader, text, uncut);
	return row_read(reader, text);
}

static bool is_continued(const struct text_line *line)
{
	return line->length && line->text[line->length - 1] == '\\' &&
	       !line->unfinished;
}

/* RouterOS folds a long "add" anywhere, with a backslash and an indent. */
static bool read_folded(struct reader *reader)
{
	struct buffer whole = buffer_on(reader->row, sizeof(reader->row));
	struct text_line *line = &reader->line;

	for (bool more = true; more;) {
		size_t indent = strspn(line->text, " ");

		more = is_continued(line);
		if (whole.length + line->length - indent > LINES_LONGEST)
			return lines_fail(
				reader->lines,
				"the folded line is longer than the limit of 64 KiB; put each entry on a line of its own");
		buffer_put(&whole, line->text + indent,
			   line->length - indent - more);
		if (more && !lines_next(reader->lines, line))
			return !*reader->report->error &&
			       lines_fail(
				       reader->lines,
				       "the last line ends in a backslash, so the file looks cut off; download it again");
	}
	return read_line(reader, whole.text, whole.length);
}

/* Once the first rows have been sampled, a number after an address says nothing. */
static bool is_count(const struct reader *reader, struct span rest)
{
	const struct evidence *evidence = &reader->evidence;
	uint64_t count;

	return evidence->addresses == SAMPLE_ROWS && !evidence->length_column &&
	       (is_blank(*rest.start) || *rest.start == ',') &&
	       span_number(span_between(rest.start + 1, rest.end), 10,
			   UINT64_MAX, &count);
}

/* Returns where an address in 2000::/4 at the start of @text ends, or NULL. */
static const char *global_ipv6_scan(struct span text, struct address *address)
{
	if (!span_starts(text, "2"))
		return NULL;
	text.end = span_find(text, '/') ?: text.end;
	return host_parse(text, address) && address->bytes[0] >> 4 == 2 ?
		       text.end :
		       NULL;
}

static bool is_plain_network(const struct reader *reader, struct span text,
			     struct address *address)
{
	struct span rest = text;
	uint64_t length;

	rest.start = ipv4_scan(text, address->bytes) ?:
			     global_ipv6_scan(text, address);
	if (!rest.start)
		return false;
	if (!span_skip(&rest, "/"))
		return span_empty(rest) || is_count(reader, rest);
	if (!reader->options->prefixes || span_length(rest) > 3 ||
	    !span_number(rest, 10, address_bits(address), &length))
		return false;
	address->host_bits = address_bits(address) - length;
	return !address_clear(address);
}

/*
 * Most lines of most lists are an address, a prefix or a MAC alone, or an IPv4
 * address and a count. No check of read_line() objects to those, so they go round it.
 */
static bool is_plain(const struct reader *reader, struct span text,
		     struct key *key)
{
	__u8 field = reader->options->fields[0];
	struct address address = { .family = 4 };

	if (*reader->groups.current || reader->disabled)
		return false;
	if (!reader->lone_address)
		return field_in(field, MAC_FIELDS) &&
		       !key_set_text(key, field, text);
	if (!is_plain_network(reader, text, &address))
		return false;
	memcpy(field == CUCKOO_FIELD_SADDR ? key->saddr : key->daddr,
	       address.bytes, sizeof(address.bytes));
	key->family = address.family;
	key->host_bits = address.host_bits;
	return true;
}

static bool read_lines(struct reader *reader)
{
	const struct list_options *options = reader->options;
	bool unaided = !options->fields[1] && !reader->by_columns &&
		       !wants_members(options);
	struct text_line *line = &reader->line;
	struct entry plain = {};
	bool good = true;

	while (good && lines_next(reader->lines, line)) {
		struct span text = { line->text, line->text + line->length };

		if (unaided && is_plain(reader, text, &plain.key))
			good = row_emit(reader, &plain);
		else if (is_continued(line) && span_starts(text, "add "))
			good = read_folded(reader);
		else
			good = read_line(reader, line->text, line->length);
	}
	return good && !*reader->report->error;
}

static bool is_firewalld(struct span head)
{
	head = span_trim(head);
	return (span_starts(head, "<?xml") || span_starts(head, "<ipset")) &&
	       span_search(head, "<ipset") && !span_search(head, "<ipsets");
}

/* firewalld keeps a set as XML, in which the text of each <entry> is a line. */
static bool read_firewalld(struct reader *reader)
{
	bool in_entry = false, in_comment = false, whole = false;
	struct text_line *line = &reader->line;

	while (lines_next(reader->lines, line)) {
		char *at = line->text, *end;

		line->unfinished = false;
		for (; *at; at = end + !!*end) {
			struct span rest =
				span_between(at, line->text + line->length);

			end = at;
			if (in_comment) {
				in_comment = !span_starts(rest, "-->");
				end += in_comment ? 0 : 2;
			} else if (*at == '<') {
				in_comment = span_starts(rest, "<!--");
				in_entry = in_comment ?
						   in_entry :
						   span_starts(rest, "<entry>");
				whole |= span_starts(rest, "</ipset>");
				end = in_comment ? at : strchrnul(at, '>');
			} else if (in_entry) {
				end = strchrnul(at, '<') - 1;
				if (!read_line(reader, at, end + 1 - at))
					return false;
			}
		}
	}
	return !*reader->report->error &&
	       (whole ||
		lines_fail(
			reader->lines,
			"the XML has no '</ipset>', so the file looks cut off; copy it again"));
}

static bool read_file(struct reader *reader)
{
	enum json_outcome outcome = json_read_document(reader);
	struct span head;

	if (outcome != JSON_NONE)
		return outcome == JSON_READ;
	if (!lines_peek(reader->lines, 1, &head))
		return false;
	return is_firewalld(head) ? read_firewalld(reader) : read_lines(reader);
}

bool list_read(FILE *in, const char *name, const struct list_options *options,
	       list_sink *sink, void *context, struct list_report *report)
{
	static struct reader reader;
	bool done;

	/* Pages of the buffers that a file never reaches cost nothing. */
	memset(&reader, 0, offsetof(struct reader, tokens.at));
	reader.lines = lines_open(in, name, report->error);
	reader.options = options;
	reader.name = name;
	reader.sink = sink;
	reader.context = context;
	reader.report = report;
	reader.entries_before = report->entries;
	reader.mask = fields_mask(options->fields);
	reader.lone_address = !options->fields[1] &&
			      reader.mask & ADDRESS_FIELDS;
	reader.by_columns = options->columns[0].first || options->mark_column ||
			    options->comment_column;
	for (unsigned int i = 0; i < options->where_count; i++)
		reader.by_columns |= !!options->where[i].column;

	done = reader.lines && read_file(&reader) && doubt_conclude(&reader);
	lines_close(reader.lines);
	return done;
}
