// SPDX-License-Identifier: GPL-2.0
/* The list reader's loop: what becomes of each line. */
#include <inttypes.h>
#include "read/parts.h"

struct reader {
	const struct list_options *options;
	const char *name;
	list_sink *sink;
	void *context;
	struct list_report *report;
	struct lines *lines;
	struct text_line line;
	unsigned int mask; /* of the key's fields */
	bool lone_address; /* the key is one address */
	unsigned int stance; /* of the first line that had one */
	uint64_t stance_line;
	struct tokens tokens;
	char copy[LINES_LONGEST];
};

static void tally(struct reader *reader, struct list_tally *kind,
		  struct span text)
{
	if (kind->count++)
		return;
	kind->file = reader->name;
	kind->line = reader->line.number;
	text_quote(kind->text, text.start, span_length(text));
}

static unsigned int prefix_length(const struct key *key)
{
	return (key->family == 4 ? 32 : 128) - key->host_bits;
}

static bool emit(struct reader *reader, const struct entry *entry)
{
	struct key *widest = &reader->report->widest;

	/* By share of the address space, so that a /48 never hides a /8. */
	if (entry->key.host_bits &&
	    (!widest->host_bits ||
	     prefix_length(&entry->key) < prefix_length(widest)))
		*widest = entry->key;
	reader->report->entries++;
	return reader->sink(reader->context, entry, reader->line.number);
}

static __u8 *lone_address(struct reader *reader, struct key *key)
{
	return reader->mask == FIELD_BIT(SADDR) ? key->saddr : key->daddr;
}

static bool emit_range(struct reader *reader, struct entry *entry,
		       const struct address *last)
{
	__u8 *bytes = lone_address(reader, &entry->key);
	struct address first = { .family = last->family }, prefix;
	bool more;

	memcpy(first.bytes, bytes, sizeof(first.bytes));
	do {
		more = range_take(&first, last, &prefix);
		memcpy(bytes, prefix.bytes, sizeof(prefix.bytes));
		entry->key.host_bits = prefix.host_bits;
		if (!emit(reader, entry))
			return false;
	} while (more);
	return true;
}

static enum verdict find_key(struct reader *reader, struct span text,
			     struct finding *finding)
{
	const struct list_options *options = reader->options;
	struct tokens *tokens = &reader->tokens;
	enum verdict verdict;

	if (options->columns[0]) {
		verdict = find_in_columns(tokens, text, options, finding);
		tokens_split(tokens, text);
		return verdict;
	}
	tokens_split(tokens, text);
	if (reader->lone_address)
		return find_network(tokens, options->fields[0], finding);
	if (options->fields[1])
		return find_fields(tokens, options->fields, finding);
	return find_field(tokens, options->fields[0], finding);
}

static enum verdict judge_key(struct reader *reader,
			      const struct extras *extras,
			      struct finding *finding)
{
	struct key key = finding->key;
	const char *why;

	key.host_bits |= finding->range;
	why = key_check(&key, reader->mask,
			reader->options->prefixes && reader->lone_address);
	if (why)
		return fault(finding,
			     key.host_bits ? VERDICT_REFUSED : VERDICT_BROKEN,
			     finding->token, why);
	if (finding->cleared && reader->line.unfinished)
		return fault(
			finding, VERDICT_BROKEN, finding->token,
			"has host bits and no newline after it, so the file looks cut off; download it again, or end the line");
	if (extras->why)
		return fault(finding, extras->verdict, extras->token,
			     extras->why);
	return VERDICT_KEY;
}

static bool keep_stance(struct reader *reader, struct span text, bool has_key)
{
	unsigned int stance = line_stance(&reader->tokens, has_key);
	char quoted[TEXT_MAX];

	if (!reader->stance) {
		reader->stance = stance;
		reader->stance_line = reader->line.number;
	}
	if (!stance || stance == reader->stance)
		return true;
	text = span_trim(text);
	return lines_fail(
		reader->lines,
		"'%s' says the opposite of line %" PRIu64
		", and a list cannot mix allow and deny; load each kind into a set of its own",
		text_quote(quoted, text.start, span_length(text)),
		reader->stance_line);
}

static bool refuse_ambiguous(struct reader *reader,
			     const struct finding *finding)
{
	const char *advice = "name its column with --columns";
	char one[TEXT_MAX], other[TEXT_MAX];

	if (reader->options->columns[0])
		advice =
			"they share a column, so --columns cannot choose: put one key in each";
	else if (reader->lone_address)
		advice =
			"name its column with --columns, or write a range as FIRST-LAST";
	return lines_fail(reader->lines,
			  "both '%s' and '%s' could be the key; %s",
			  text_quote(one, finding->token.start,
				     span_length(finding->token)),
			  text_quote(other, finding->other.start,
				     span_length(finding->other)),
			  advice);
}

static bool skip_broken(struct reader *reader, const struct finding *finding)
{
	char phrase[2 * TEXT_MAX];

	if (reader->options->skip_bad) {
		tally(reader, &reader->report->bad, finding->token);
		return true;
	}
	snprintf(phrase, sizeof(phrase), "%s (--skip-bad skips such lines)",
		 finding->why);
	return lines_refuse(reader->lines, finding->token, phrase);
}

static bool skip_keyless(struct reader *reader, struct span text)
{
	if (reader->options->strict)
		return lines_refuse(
			reader->lines, text,
			"has no key; make it a comment, or leave out --strict");
	tally(reader, &reader->report->skipped, text);
	return true;
}

static bool read_line(struct reader *reader)
{
	struct span text = line_clean(&reader->line), rest = text;
	struct finding finding = {};
	struct extras extras;
	enum verdict verdict;
	const char *why;

	if (line_is_blank(text))
		return true;
	why = line_foreign(text);
	if (why)
		return lines_refuse(reader->lines, span_trim(text), why);

	extras.entry = (struct entry){};
	extras.why = NULL;
	if (reader->options->mark_column || span_find(text, '='))
		rest = extras_take(&extras, text, reader->options,
				   reader->copy);
	verdict = find_key(reader, rest, &finding);
	if (verdict == VERDICT_KEY)
		verdict = judge_key(reader, &extras, &finding);
	if (!keep_stance(reader, text, verdict != VERDICT_NONE))
		return false;

	switch (verdict) {
	case VERDICT_NONE:
		return skip_keyless(reader, span_trim(text));
	case VERDICT_BROKEN:
		return skip_broken(reader, &finding);
	case VERDICT_AMBIGUOUS:
		return refuse_ambiguous(reader, &finding);
	case VERDICT_REFUSED:
		return lines_refuse(reader->lines, finding.token, finding.why);
	case VERDICT_KEY:
		break;
	}
	if (finding.cleared)
		tally(reader, &reader->report->cleared, finding.token);
	extras.entry.key = finding.key;
	if (finding.range)
		return emit_range(reader, &extras.entry, &finding.last);
	return emit(reader, &extras.entry);
}

static bool read_lines(struct reader *reader)
{
	const struct list_options *options = reader->options;
	bool unaided = reader->lone_address && !options->columns[0] &&
		       !options->mark_column;
	struct entry plain = { .key.family = 4 };
	__u8 *bytes = lone_address(reader, &plain.key);
	struct text_line *line = &reader->line;

	while (lines_next(reader->lines, line)) {
		struct span text = { line->text, line->text + line->length };

		/* Most lines of most lists are an IPv4 address and no more. */
		if (unaided && ipv4_scan(text, bytes) == text.end) {
			if (!emit(reader, &plain))
				return false;
		} else if (!read_line(reader)) {
			return false;
		}
	}
	return !reader->report->error[0];
}

bool list_read(FILE *in, const char *name, const struct list_options *options,
	       list_sink *sink, void *context, struct list_report *report)
{
	struct lines *lines =
		lines_open(in, name, &report->bytes, report->error);
	static struct reader reader;
	bool done;

	if (!lines)
		return false;
	reader.options = options;
	reader.name = name;
	reader.sink = sink;
	reader.context = context;
	reader.report = report;
	reader.lines = lines;
	reader.mask = fields_mask(options->fields);
	reader.lone_address = !options->fields[1] &&
			      reader.mask & ADDRESS_FIELDS;
	reader.stance = 0;
	done = read_lines(&reader);
	lines_close(lines);
	return done;
}
