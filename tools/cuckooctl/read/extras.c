// SPDX-License-Identifier: GPL-2.0
/* What a line may say beside its key: a mark, and the attributes of "list". */
#include "read/parts.h"

/* A text too long to fit comes out ending in "...", and so is not valid. */
static const char *terminated(char *out, struct span text)
{
	return text_quote(out, text.start, span_length(text));
}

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
	char action[sizeof("mark=") + TEXT_MAX];
	struct span rest;

	if (span_skip(&cell, "\""))
		span_cut(&cell, '"', &rest);
	cell = span_trim(cell);
	span_skip(&cell, "mark=");
	terminated(stpcpy(action, "mark="), cell);
	if (span_empty(cell))
		note_fault(
			extras, VERDICT_BROKEN, span_trim(text),
			"has no mark in the column named; check --mark-column");
	else
		note_fault(extras, VERDICT_BROKEN, cell,
			   action_parse(action, &extras->entry.action));
}

static const char *count_parse(const char *text, __u64 *count)
{
	uint64_t number = 0;
	const char *why = number_parse(text, UINT64_MAX, &number);

	/* A conntrack line goes on with the counts of the reply. */
	*count = *count ?: number;
	return why;
}

/* Returns false if the word is no attribute. */
static bool read_attribute(struct extras *extras, struct span word,
			   const struct list_options *options)
{
	struct entry *entry = &extras->entry;
	struct span name = word, rest;
	const char *why = NULL;
	char value[TEXT_MAX];

	if (!span_cut(&name, '=', &rest))
		return false;
	if (span_is(name, "packets") || span_is(name, "bytes")) {
		if (options->attributes && options->counters)
			why = count_parse(terminated(value, rest),
					  span_is(name, "bytes") ?
						  &entry->bytes :
						  &entry->packets);
	} else if (!span_is(name, "action") && !span_is(name, "timeout")) {
		return false;
	} else if (!options->attributes) {
		note_fault(
			extras, VERDICT_REFUSED, word,
			"would let the list choose what happens to a key; give --attributes if you trust it to");
	} else if (span_is(name, "action")) {
		why = action_parse(terminated(value, rest), &entry->action);
	} else {
		why = duration_parse(terminated(value, rest), &entry->timeout);
	}
	note_fault(extras, VERDICT_BROKEN, word, why);
	return true;
}

struct span extras_take(struct extras *extras, struct span text,
			const struct list_options *options, char *copy)
{
	struct span rest = text, piece;
	size_t kept = 0;

	memcpy(copy, text.start, span_length(text));
	/* Pieces become filler, not blanks, so that columns keep their numbers. */
	if (options->mark_column) {
		piece = column_at(text, options->mark_column);
		read_mark(extras, piece, text);
		if (!options->columns[0])
			memset(copy + (piece.start - text.start), '~',
			       span_length(piece));
	}
	while (!span_empty(rest)) {
		piece = span_between(rest.start, find_unquoted(rest, " \t,;|"));
		rest.start = piece.end + (piece.end < rest.end);
		if (read_attribute(extras, piece, options))
			memset(copy + (piece.start - text.start), '~',
			       span_length(piece));
		else if (!span_empty(piece))
			kept = piece.end - text.start;
	}
	return span_between(
		copy, copy + (options->columns[0] ? span_length(text) : kept));
}
