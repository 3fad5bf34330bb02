// SPDX-License-Identifier: GPL-2.0
/* What a line may say beside its key: a mark, a comment, and the attributes of "list". */
#include "list/parts.h"
#include "text/model.h"
#include "text/word.h"

static void note_fault(struct extras *extras, enum verdict verdict,
		       struct span token, const char *why)
{
	if (!why || extras->why)
		return;
	extras->verdict = verdict;
	extras->token = token;
	extras->why = why;
}

static void read_mark(struct extras *extras, struct span cell, struct span text)
{
	DECLARE_BUFFER(action, TEXT_MAX);

	cell = span_unquote(cell);
	span_skip(&cell, "mark=");
	if (span_empty(cell)) {
		note_fault(
			extras, VERDICT_BROKEN, span_trim(text),
			"has no mark in the column named; check --mark-column");
		return;
	}
	buffer_printf(&action, "mark=%s", QUOTED(cell));
	note_fault(extras, VERDICT_BROKEN, cell,
		   action_parse(action.text, &extras->entry.action));
}

/* Skipping the line would lose a good key, so --skip-bad does not. */
static void keep_comment(struct extras *extras, const char *comment)
{
	extras->entry.comment = *comment ? comment : NULL;
	note_fault(extras, VERDICT_REFUSED, span_of(comment),
		   comment_check(comment));
}

void extras_set_comment(struct extras *extras, struct span text, bool quoted)
{
	struct buffer comment =
		buffer_on(extras->comment, sizeof(extras->comment));

	quoted &= span_starts(text, "\"");
	if (quoted && !memchr(text.start + 1, '"', span_length(text) - 1)) {
		buffer_put(&comment, text.start, span_length(text));
		note_fault(
			extras, VERDICT_REFUSED, span_of(comment.text),
			"has a quote that is left open, or a line break; write the comment on one line");
		return;
	}
	quoted = quoted && text.end[-1] == '"';
	if (quoted)
		text = span_between(text.start + 1, text.end - 1);
	while (!span_empty(text)) {
		buffer_char(&comment, *text.start);
		if (!quoted || !span_skip(&text, "\"\""))
			text.start++;
	}
	keep_comment(extras, comment.text);
}

/* The end of a shell's word, though in double quotes a backslash escapes. */
static const char *word_end(struct span text)
{
	char quote = 0;

	for (; !span_empty(text) && (quote || !strchr(" \t,;|", *text.start));
	     text.start++) {
		if (*text.start == quote)
			quote = 0;
		else if (!quote && (*text.start == '"' || *text.start == '\''))
			quote = *text.start;
		else if (quote == '"' && *text.start == '\\' &&
			 span_length(text) > 1)
			text.start++;
	}
	return text.start;
}

/* It is comment="..." to list and RouterOS, and has a blank in nft, ipset and iptables. */
void extras_take_remark(struct extras *extras, char *line, size_t length,
			const struct list_options *options)
{
	struct span text = { line, line + length }, value = text;
	const char *name;

	do {
		name = span_search(value, "comment");
		if (!name)
			return;
		value.start = name + strlen("comment");
	} while (name == line || !strchr(" \t-", name[-1]) ||
		 !(span_skip(&value, "=") ||
		   (span_starts(value, " \"") && span_skip(&value, " "))));
	if (find_unquoted(text, "#") < name)
		return;
	value.end = word_end(value);
	if (options->attributes && value.start[-1] == '=') {
		struct buffer word =
			buffer_on(extras->comment, sizeof(extras->comment));
		char *rest = word.text;

		buffer_put(&word, value.start, span_length(value));
		keep_comment(extras, word_next(&rest, true) ?: "");
		if (!rest)
			note_fault(extras, VERDICT_BROKEN, span_of("comment"),
				   "has a quote that is left open; close it");
	}
	memset(line + (name - line), options->columns[0].first ? '~' : ' ',
	       value.end - name);
}

/* Returns false if the word is no attribute. *@seen is as for options_read(). */
static bool read_attribute(struct extras *extras, struct span word,
			   const struct list_options *options, uint64_t *seen)
{
	struct span name = word, value;
	bool is_count;
	char text[TEXT_MAX];
	const char *why;

	if (!span_cut(&name, '=', &value))
		return false;
	is_count = span_among(name, "packets bytes ");
	if (!is_count && !span_among(name, "action timeout "))
		return false;
	if (!options->attributes && !is_count)
		note_fault(
			extras, VERDICT_REFUSED, word,
			"would let the list choose what happens to a key; give --attributes if you trust it to");
	if (!options->attributes || (is_count && !options->counters))
		return true;

	text_quote(text, word.start, span_length(word));
	for (size_t i = 0; i < span_length(name); i++)
		text[i] |= 0x20;
	why = options_read(entry_options, &extras->entry, text, seen);
	/* A conntrack line goes on with the counts of the reply. */
	if (why != option_repeated || !is_count)
		note_fault(extras, VERDICT_BROKEN, word, why);
	return true;
}

static struct span piece_next(struct span *text)
{
	struct span piece = { text->start, find_unquoted(*text, " \t,;|") };

	text->start = piece.end + (piece.end < text->end);
	return piece;
}

struct span named_value(struct span text, struct span name)
{
	while (!span_empty(text)) {
		struct span piece = piece_next(&text), value;

		if (span_cut(&piece, '=', &value) &&
		    span_length(piece) == span_length(name) &&
		    !strncasecmp(piece.start, name.start, span_length(name)))
			return value;
	}
	return (struct span){};
}

struct span extras_take(struct extras *extras, struct span text, char separator,
			const struct list_options *options, char *copy)
{
	/* Before its first tuple, the timeout= of a GRE connection is its own. */
	const char *tuple = span_search(text, "stream_timeout=") ?
				    span_search(text, " src=") :
				    NULL;
	bool by_columns = options->columns[0].first;
	struct span rest = text, piece;
	uint64_t seen = 0;
	size_t kept = 0;

	memcpy(copy, text.start, span_length(text));
	/* Pieces become filler, not blanks, so that columns keep their numbers. */
	if (options->mark_column) {
		piece = column_at(text, separator, options->mark_column);
		read_mark(extras, piece, text);
		if (piece.start && !by_columns)
			memset(copy + (piece.start - text.start), '~',
			       span_length(piece));
	}
	while (!span_empty(rest)) {
		piece = piece_next(&rest);
		if ((!tuple || piece.start > tuple) &&
		    read_attribute(extras, piece, options, &seen))
			memset(copy + (piece.start - text.start), '~',
			       span_length(piece));
		else if (!span_empty(piece))
			kept = piece.end - text.start;
	}
	return span_between(copy,
			    copy + (by_columns ? span_length(text) : kept));
}
