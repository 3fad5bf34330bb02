// SPDX-License-Identifier: GPL-2.0
/* What becomes of a row: a line, or a piece of a JSON document. */
#include <inttypes.h>
#include "list/reader.h"

void row_locate(struct reader *reader, struct span token)
{
	struct span before = reader->document;

	if (!before.start)
		return;
	/* Jansson keeps no places. Of a row, only single words are as written. */
	token = span_word(&token);
	before.end = memmem(before.start, span_length(before), token.start,
			    span_length(token));
	reader->line.number = !!before.end;
	for (; before.end && !span_empty(before); before.start++)
		reader->line.number += *before.start == '\n';
	lines_blame(reader->lines, reader->line.number);
}

bool row_refuse(struct reader *reader, struct span token, const char *why)
{
	row_locate(reader, token);
	return lines_refuse(reader->lines, token, why);
}

static void tally_row(struct reader *reader, struct list_tally *kind,
		      struct span text)
{
	if (kind->count++)
		return;
	row_locate(reader, text);
	snprintf(kind->file, sizeof(kind->file), "%s", reader->name);
	kind->line = reader->line.number;
	text_quote(kind->text, text.start, span_length(text));
}

static unsigned int prefix_length(const struct key *key)
{
	return (key->family == 4 ? 32 : 128) - key->host_bits;
}

bool key_is_vast(const struct key *key, const __u8 *fields)
{
	/* The first bytes of 2001::, 2400::, 2600:: and 2a00::. */
	static const __u8 busy[] = { 0x20, 0x24, 0x26, 0x2a };
	unsigned int length = prefix_length(key);
	__u8 first;

	if (!key->host_bits || length > 8)
		return false;
	first = key_address(key, fields_first_address(fields)).bytes[0];
	if (key->family == 4)
		return length <= 4 && first < 224;
	for (size_t i = 0; i < ARRAY_SIZE(busy); i++)
		if (!((first ^ busy[i]) >> (8 - length)))
			return true;
	return false;
}

bool row_emit(struct reader *reader, const struct entry *entry)
{
	struct key *widest = &reader->report->widest;

	/* By share of the address space, so that a /48 never hides a /8. */
	if (entry->key.host_bits &&
	    (!widest->host_bits ||
	     prefix_length(&entry->key) < prefix_length(widest)))
		*widest = entry->key;
	reader->report->entries++;
	return reader->sink(reader->context, entry,
			    reader->document.start ? 0 : reader->line.number);
}

static bool emit_key(void *context, const struct key *key)
{
	struct reader *reader = context;

	reader->extras.entry.key = *key;
	return row_emit(reader, &reader->extras.entry);
}

static bool is_range(const struct key_range *keys)
{
	return memcmp(&keys->first, &keys->last, sizeof(keys->first));
}

/* The row may give a bare address its length elsewhere, under a name. */
static void take_named_length(struct reader *reader, struct span text,
			      struct finding *finding)
{
	const struct tokens *tokens = &reader->tokens;
	size_t from = 0, to = tokens->count;
	__u8 field = reader->options->fields[0];

	if (tokens->one_by_one) {
		from = tokens->first;
		to = finding->resume ?: to;
	}
	for (size_t i = from; i + 1 < to && finding->bare; i++)
		if (is_letter(*tokens->at[i].start) &&
		    names_a_length(tokens->at[i]))
			network_widen(finding, field, tokens->at[i + 1]);
	if (finding->bare && reader->evidence.length_column && !tokens->first)
		network_widen(finding, field,
			      span_unquote(column_at(
				      text, reader->separator,
				      reader->evidence.length_column)));
}

static enum verdict find_key(struct reader *reader, struct span text,
			     struct finding *finding)
{
	const struct list_options *options = reader->options;
	struct tokens *tokens = &reader->tokens;
	enum verdict verdict;

	if (options->columns[0].first && !tokens->one_by_one) {
		verdict = find_in_columns(tokens, text, reader->separator,
					  options, finding);
		tokens_split(tokens, text);
	} else if (reader->lone_address) {
		verdict = find_network(tokens, options->fields[0], finding);
	} else if (options->fields[1]) {
		verdict = find_fields(tokens, options->fields, finding);
	} else {
		verdict = find_field(tokens, options->fields,
				     options->fields[0], finding);
	}
	if (verdict == VERDICT_KEY && finding->bare)
		take_named_length(reader, text, finding);
	return verdict;
}

static const char *why_cut_off(const struct reader *reader, struct span text,
			       const struct finding *finding)
{
	if (!reader->line.unfinished)
		return NULL;
	if (finding->cleared)
		return "has host bits and no newline after it, so the file looks cut off; download it again, or end the line";
	if (finding->open_ended ||
	    (span_starts(text, "{\"") && !span_find(text, '}')))
		return "is on a last line that stops short, so the file looks cut off; download it again, or end the line";
	return NULL;
}

static bool is_disabled(const struct reader *reader, struct span text)
{
	const struct evidence *evidence = &reader->evidence;

	return reader->disabled ||
	       (evidence->switch_column &&
		says_disabled(span_of(evidence->switch_name),
			      span_unquote(column_at(text, reader->separator,
						     evidence->switch_column))));
}

static enum verdict judge_key(struct reader *reader, struct span text,
			      struct finding *finding)
{
	const struct list_options *options = reader->options;
	const struct key_range *keys = &finding->keys;
	const struct extras *extras = &reader->extras;
	bool prefixes = options->prefixes && !finding->stray_prefix;
	const char *why = key_check(&keys->last, reader->mask, prefixes);

	if (why)
		return fault(finding,
			     keys->last.host_bits && !prefixes ?
				     VERDICT_REFUSED :
				     VERDICT_BROKEN,
			     finding->token, why);
	why = is_range(keys) ? range_check(keys, options->fields, prefixes) :
			       NULL;
	if (why)
		return fault(finding, VERDICT_REFUSED, finding->token, why);
	why = is_disabled(reader, text) ? IS_DISABLED :
					  why_cut_off(reader, text, finding);
	if (!why && finding->cleared &&
	    key_is_vast(&keys->first, options->fields))
		why = "has host bits, and without them is a vast part of the Internet; check its length";
	if (why)
		return fault(finding, VERDICT_BROKEN, finding->token, why);
	if (extras->why)
		return fault(finding, extras->verdict, extras->token,
			     extras->why);
	return VERDICT_KEY;
}

static bool keep_stance(struct reader *reader, struct span text, bool has_key)
{
	unsigned int stance = line_stance(&reader->tokens, has_key);
	struct evidence *evidence = &reader->evidence;
	DECLARE_BUFFER(other, TEXT_MAX);

	if (!stance)
		return true;
	text = span_trim(text);
	if (stance == STANCE_ALLOW && has_key)
		tally_row(reader, &reader->report->allowed, text);
	if (!evidence->stance)
		evidence->stance_line = reader->line.number;
	evidence->stance |= stance;
	if (evidence->stance != (STANCE_ALLOW | STANCE_DENY))
		return true;
	if (reader->document.start ||
	    evidence->stance_line == reader->line.number)
		buffer_add(&other, "another entry");
	else
		buffer_printf(&other, "line %" PRIu64, evidence->stance_line);
	return lines_fail(
		reader->lines,
		"'%s' says the opposite of %s, and a list cannot mix allow and deny; load each kind into a set of its own, choosing it with --where or grep",
		QUOTED(text), other.text);
}

static bool skip_broken(struct reader *reader, const struct finding *finding)
{
	DECLARE_BUFFER(phrase, 2 * TEXT_MAX);

	if (reader->options->skip_bad) {
		tally_row(reader, &reader->report->bad, finding->token);
		return true;
	}
	buffer_printf(&phrase, "%s (--skip-bad skips such lines)",
		      finding->why);
	return row_refuse(reader, finding->token, phrase.text);
}

bool row_skip(struct reader *reader, struct span text)
{
	if (reader->is_object)
		return true;
	text = span_trim(text);
	if (reader->options->strict)
		return row_refuse(
			reader, text,
			"has no key; make it a comment, or leave out --strict");
	tally_row(reader, &reader->report->skipped, text);
	return true;
}

static bool follow_verdict(struct reader *reader, struct span text,
			   enum verdict verdict, struct finding *finding)
{
	const struct list_options *options = reader->options;

	if (verdict == VERDICT_KEY)
		verdict = judge_key(reader, text, finding);
	switch (verdict) {
	case VERDICT_NONE:
		return true;
	case VERDICT_BROKEN:
		return skip_broken(reader, finding);
	case VERDICT_AMBIGUOUS:
		return doubt_ambiguous(reader, text, finding);
	case VERDICT_REFUSED:
		return row_refuse(reader, finding->token, finding->why);
	case VERDICT_KEY:
		break;
	}
	if (!groups_admit(reader))
		return false;
	if (finding->cleared)
		tally_row(reader, &reader->report->cleared, finding->token);
	if (is_range(&finding->keys))
		return range_expand(&finding->keys, options->fields,
				    options->prefixes, emit_key, reader);
	return emit_key(reader, &finding->keys.first);
}

/* Under --all. The tokens are those of the whole row. */
static bool read_every_key(struct reader *reader, struct span text)
{
	const struct list_column *column = reader->options->columns;
	struct tokens *tokens = &reader->tokens;

	if (column->first)
		tokens_split(tokens,
			     column_at(text, reader->separator, column->first));
	tokens->one_by_one = true;
	do {
		struct finding finding = {};

		if (!follow_verdict(reader, text,
				    find_key(reader, text, &finding), &finding))
			return false;
		tokens->first = finding.resume;
	} while (tokens->first);
	return true;
}

bool row_read(struct reader *reader, struct span whole)
{
	const struct list_options *options = reader->options;
	struct finding finding = {};
	struct span text = whole;
	enum verdict verdict;

	if (reader->lone_address &&
	    registry_block(text, reader->separator, options->fields[0],
			   &verdict, &finding)) {
		return follow_verdict(reader, text, verdict, &finding);
	}
	if (options->mark_column ||
	    (span_find(text, '=') &&
	     (!reader->document.start || options->attributes)))
		text = extras_take(&reader->extras, text, reader->separator,
				   options, reader->copy);
	if (!options->columns[0].first)
		tokens_split(&reader->tokens, text);
	reader->tokens.one_by_one = false;
	verdict = find_key(reader, text, &finding);
	if (verdict != VERDICT_NONE) {
		enum verdict exemption =
			line_exemption(&reader->tokens, &finding);

		if (exemption != VERDICT_KEY)
			return follow_verdict(reader, text, exemption,
					      &finding);
	}
	reader->tokens.one_by_one = options->all &&
				    verdict == VERDICT_AMBIGUOUS;
	if (!keep_stance(reader, whole, verdict != VERDICT_NONE))
		return false;
	doubt_observe(reader, text, verdict == VERDICT_NONE ? NULL : &finding);
	if (verdict == VERDICT_NONE)
		return row_skip(reader, whole);
	if (options->all && !options->columns[0].last &&
	    (verdict == VERDICT_AMBIGUOUS ||
	     (options->fields[1] && verdict == VERDICT_KEY)))
		return read_every_key(reader, text);
	return follow_verdict(reader, text, verdict, &finding);
}
