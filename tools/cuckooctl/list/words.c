// SPDX-License-Identifier: GPL-2.0
/* The format "words": any text in which a key stands among words. */
#include <sys/param.h>
#include "list/reader.h"
#include "text/model.h"
#include "text/word.h"

/* An address that follows a word, in a run of this many, is in a sentence. */
#define SENTENCE_WORDS 3

static bool is_token_character(char c)
{
	return is_letter(c) || is_digit(c) || (c && strchr("_.:/%*-\\", c));
}

/* In "[2001:db8::7]:443" the brackets are part of it. */
static const char *token_end(struct span text)
{
	const char *at = text.start,
		   *close = *at == '[' ? memchr(at, ']',
						MIN(span_length(text), 64)) :
					 NULL;

	if (close && memchr(at, ':', close - at) &&
	    at + 1 + strspn(at + 1, "0123456789abcdefABCDEF:.") >=
		    (span_find(span_between(at, close), '%') ?: close))
		at = close + 1;
	while (at < text.end && is_token_character(*at))
		at++;
	return at;
}

/* Takes in "- LAST" or "/ LENGTH" after an address, whatever the blanks. */
static const char *join_following(struct span token, const char *end)
{
	struct span rest = span_trim(span_between(token.end, end));
	char sign = token.end[-1];

	if (!is_digit(*token.start) && *token.start != ':')
		return token.end;
	if (sign != '-' && sign != '/') {
		if (span_empty(rest) ||
		    (*rest.start != '-' && *rest.start != '/'))
			return token.end;
		sign = *rest.start++;
		rest = span_trim(rest);
	} else {
		token.end--;
	}
	if (span_empty(rest) || !cell_holds(token, CUCKOO_FIELD_SADDR))
		return token.end + (token.end < end && *token.end == sign);
	rest.end = token_end(rest);
	if (sign == '/' ? is_digit(*rest.start) :
			  cell_holds(rest, CUCKOO_FIELD_SADDR))
		return rest.end;
	return token.end + (*token.end == sign);
}

/* Returns the next token, or text in quotes, and sets *@name if it follows "NAME=". */
static struct span next_token(struct span *text, struct span *name)
{
	struct span token = {};

	for (*name = token; !span_empty(*text); text->start++) {
		const char *close =
			*text->start == '"' ?
				span_find(span_between(text->start + 1,
						       text->end),
					  '"') :
				NULL;

		if (close) {
			token = span_trim(span_between(text->start + 1, close));
			text->start = close + 1;
			return token;
		}
		token = span_between(text->start, token_end(*text));
		if (span_empty(token)) {
			*name = (struct span){};
			continue;
		}
		text->start = token.end = join_following(token, text->end);
		if (span_empty(*text) || *text->start != '=')
			return token;
		*name = token;
	}
	return (struct span){};
}

bool words_hold(struct span text, __u8 field)
{
	struct span token, name;

	while (token = next_token(&text, &name), token.start)
		if (cell_holds(token, field))
			return true;
	return false;
}

/* Column numbers count what blanks part, or in the output of "list", commas. */
static void split_columns(struct row *row, struct span text, bool commas)
{
	while (text = span_trim(text), !span_empty(text)) {
		struct span cell = { text.start,
				     find_unquoted(text,
						   commas ? ", \t" : " \t") },
			    name = cell, value;

		text.start = cell.end + (cell.end < text.end);
		if (!span_cut(&name, '=', &value)) {
			value = cell;
			name = (struct span){};
		}
		while (!span_empty(value) && strchr("\"'(", *value.start))
			value.start++;
		while (!span_empty(value) && strchr("\"'),;", value.end[-1]))
			value.end--;
		row_add(row, value, name);
	}
}

static bool is_plain_word(struct span text)
{
	for (const char *at = text.start; at < text.end; at++)
		if (!is_letter(*at) && (at == text.start || at + 1 < text.end ||
					(*at != '.' && *at != ':')))
			return false;
	return !span_empty(text);
}

/* Whether cell @at is a word, with only blanks and punctuation between it and the cell at @next. */
static bool continues_run(const struct row *row, size_t at, size_t next)
{
	struct span gap = { row->cells[MIN(at, next)].text.end,
			    row->cells[MAX(at, next)].text.start };

	while (!span_empty(gap) && strchr(" \t()',", *gap.start))
		gap.start++;
	return is_plain_word(row->cells[at].text) && span_empty(gap);
}

/* Between words, "::" is punctuation. "1.2.3." is a version or a date, but for hosts.deny. */
static void hide_lookalikes(struct row *row)
{
	row->names_hosts =
		span_among(row->cells->text, "all: sshd: deny allow ");
	for (size_t i = 0;
	     row->count > 1 && !row->names_hosts && i < row->count; i++) {
		struct span text = row->cells[i].text;
		struct network network;

		if (span_is(text, "::"))
			row->cells[i].hidden = i && i + 1 < row->count &&
					       text.start[-1] != ',';
		else if (!span_empty(text) && text.end[-1] == '.' &&
			 cell_network(text, &network))
			row->cells[i].hidden = network.first.host_bits &&
					       network.first.bytes[0] <= 31;
	}
}

static bool has_negation(struct span text)
{
	const char *sign = find_unquoted(text, "!");

	return sign < text.end && (sign == text.start || !is_letter(sign[-1]));
}

/* Notes what the words around an address say of it. Returns false if they except it. */
static bool read_context(struct reader *reader, struct row *row)
{
	for (size_t at = row->count; at--;) {
		size_t first = at, last = at;

		if (!cell_holds(row->cells[at].text, reader->anchor))
			continue;
		while (first && continues_run(row, first - 1, first))
			first--;
		while (last + 1 < row->count &&
		       continues_run(row, last + 1, last))
			last++;
		/* That is how Apache denies. */
		if (span_starts(row->line, "require not ip "))
			return true;
		row->sentence = first < at && last - first >= SENTENCE_WORDS &&
				field_in(reader->anchor, ADDRESS_FIELDS) &&
				!cell_holds(row->cells->text, reader->anchor);
		for (size_t i = 0; i < row->count; i++)
			if (span_among(row->cells[i].text,
				       i < at ? "except not " : "nomatch ") &&
			    (!row->sentence || reader->options->all))
				return false;
		return !has_negation(span_between(row->line.start,
						  row->cells[at].text.start));
	}
	return true;
}

/* "[spam]", "spam:", "spam = [", "set spam {", "table <spam>", or the "Name:" of ipset. */
static void read_section(struct reader *reader, const struct row *row,
			 bool indented)
{
	struct span line = row->line, name = {};

	if (!row->count)
		return;
	if (row->count > 1 &&
	    ((span_is(row->cells->text, "set") && line.end[-1] == '{') ||
	     span_starts(line, "table <")))
		name = row->cells[1].text;
	else if (row->count == 1 && !indented &&
		 (*line.start == '[' || line.end[-1] == '[' ||
		  line.end[-1] == ':'))
		name = row->cells->text;
	else if (row->count == 2 && span_is(row->cells->text, "name:"))
		text_quote(reader->set_name, row->cells[1].text.start,
			   span_length(row->cells[1].text));
	if (span_is(name, "members:"))
		name = span_of(reader->set_name);
	if (span_empty(name) || cell_holds(name, reader->anchor))
		return;
	name.end -= name.end[-1] == ':';
	text_quote(reader->section, name.start, span_length(name));
}

/* Takes what "list" prints after a key out of the line, before anything is cleaned. */
static bool take_attributes(struct reader *reader, struct row *row, char *text)
{
	struct buffer comment =
		buffer_on(reader->attribute, sizeof(reader->attribute));
	struct span line = span_of(text);
	uint64_t seen = 0;

	for (char *at = text;
	     (at = (char *)find_unquoted(span_between(at, line.end), "=#")) <
		     line.end &&
	     *at == '=';) {
		char *start = at, *rest, *word;
		const char *fault;

		while (start > text && is_letter(start[-1]))
			start--;
		rest = start;
		at++;
		if ((start > text && !strchr(" \t,", start[-1])) ||
		    !span_among(span_between(start, at - 1),
				"action timeout comment packets bytes "))
			continue;
		if (!reader->options->attributes &&
		    span_among(span_between(start, at - 1),
			       "action timeout ") &&
		    words_hold(line, reader->anchor))
			return lines_refuse(
				reader->lines, line,
				"has an action or a timeout of its own; give --attributes to obey them");
		word = word_next(&rest, true);
		if (!word)
			return lines_fail(reader->lines, WORD_OPEN_QUOTE);
		fault = reader->options->attributes ?
				options_read(entry_options, &row->entry, word,
					     &seen) :
				NULL;
		if (fault)
			return lines_refuse(reader->lines, span_of(word),
					    fault);
		if (row->entry.comment && !comment.length) {
			buffer_add(&comment, row->entry.comment);
			row->entry.comment = comment.text;
		}
		memset(start, ' ', rest - start);
		at = rest;
	}
	row->entry.packets *= reader->options->counters;
	row->entry.bytes *= reader->options->counters;
	return true;
}

static bool has_numbered_columns(const struct list_options *options)
{
	bool numbered = options->columns->start &&
			!column_is_named(*options->columns);

	for (unsigned int i = 0; i < options->where_count; i++)
		numbered |= !column_is_named(options->where[i].column);
	return numbered || options->mark_column.start ||
	       options->comment_column.start;
}

bool words_split(struct reader *reader, char *text, size_t length)
{
	struct row *row = row_start(reader, span_between(text, text + length));
	struct span line, token, name;
	const char *why, *comment;

	text[length] = '\0';
	if (memchr(text, '=', length) &&
	    !flow_meant(row->line, fields_mask(reader->options->fields)) &&
	    !take_attributes(reader, row, text))
		return false;
	comment = find_comment(row->line);
	row->remark =
		span_trim(span_between(comment + !!*comment, row->line.end));
	line = clean_text(text, comment - text);
	row->line = line =
		span_trim(span_between(line.start, find_comment(line)));
	why = span_empty(line) || is_digit(*line.start) ?
		      NULL :
		      signature_of_line(line);
	if (why) {
		/* After its first tag, an error page may repeat a URL and its token. */
		line.end = (span_find(line, '>') ?: line.end - 1) + 1;
		return lines_refuse(reader->lines, line, why);
	}
	if (has_numbered_columns(reader->options))
		split_columns(row, line, reader->options->attributes);
	else
		while (token = next_token(&line, &name), token.start)
			if (!span_is(token,
				     ".")) /* with which nft joins fields */
				row_add(row, token, name);
	return true;
}

/* "tcp A:1 -> B:2" and the lines of conntrack name their own fields. */
static bool read_flow(struct reader *reader, struct row *row)
{
	const char *fault;
	struct key key;

	fault = flow_parse(row->line, fields_mask(reader->options->fields),
			   &key);
	if (fault)
		return reader_break(reader, row->line, fault);
	return !where_passes(reader, row) ||
	       row_emit(reader, row, &(struct key_range){ key, key }, false);
}

/* A header names the columns of the lines that have as many words as it has. */
static void name_cells(struct reader *reader, struct row *row)
{
	struct span header = span_of(reader->header), name, names[32];
	size_t count = 0;

	if (!reader->keyed && !words_hold(row->line, reader->anchor) &&
	    span_find(row->line, '-') != row->line.start)
		text_quote(reader->header, row->line.start,
			   span_length(row->line));
	while (count < ARRAY_SIZE(names) &&
	       (name = span_word(&header), !span_empty(name)))
		names[count++] = name;
	for (size_t i = 0; count == row->count && i < count; i++)
		if (span_empty(row->cells[i].name))
			row->cells[i].name = names[i];
}

bool words_read_line(struct reader *reader, char *text, size_t length)
{
	const struct list_options *options = reader->options;
	bool indented = is_blank(*text);
	struct row *row = &reader->row;

	if (!words_split(reader, text, length))
		return false;
	/* A spreadsheet puts a comment in quotes. */
	if (row_is_empty(row) || span_starts(row->line, "\"# "))
		return true;
	if (!options->columns->start &&
	    flow_meant(row->line, fields_mask(options->fields)) &&
	    words_hold(row->line, CUCKOO_FIELD_SADDR))
		return read_flow(reader, row);
	read_section(reader, row, indented);
	hide_lookalikes(row);
	if (!read_context(reader, row))
		return lines_refuse(
			reader->lines, row->line,
			"makes an exception, which a list cannot; put it in a set that accepts");
	if (!reader->keyed || *reader->header)
		name_cells(reader, row);
	return row_read(reader, row);
}

/* Most lines of most lists are an IPv4 address alone, which needs no more than this. */
static bool is_plain(const struct reader *reader, struct key *key)
{
	struct span text = { reader->line.text,
			     reader->line.text + reader->line.length };

	key->family = 4;
	return ipv4_scan(text, reader->anchor == CUCKOO_FIELD_SADDR ?
				       key->saddr :
				       key->daddr) == text.end &&
	       !strcmp(reader->section, reader->keyed_section);
}

bool words_read(struct reader *reader)
{
	const struct list_options *options = reader->options;
	bool unaided = !options->fields[1] &&
		       field_in(reader->anchor, ADDRESS_FIELDS) &&
		       !options->columns->start && !options->where_count &&
		       !has_numbered_columns(options);
	struct entry plain = {};
	bool good = true;

	while (good && lines_next(reader->lines, &reader->line)) {
		if (unaided && is_plain(reader, &plain.key)) {
			reader->keyed++;
			good = reader_emit(reader, &plain);
		} else {
			good = words_read_line(reader, reader->line.text,
					       reader->line.length);
		}
	}
	return good;
}
