// SPDX-License-Identifier: GPL-2.0
/* Which format a file has, and what all of them report. */
#include "list/reader.h"

const char *const list_format_names[] = {
	[LIST_UNKNOWN] = "auto",      [LIST_WORDS] = "words",
	[LIST_CSV] = "csv",	      [LIST_JSON] = "json",
	[LIST_MMDB] = "mmdb",	      [LIST_REGISTRY] = "registry",
	[LIST_P2P] = "p2p",	      [LIST_FIREWALLD] = "firewalld",
	[LIST_ROUTEROS] = "routeros",
};

/* The first whose test passes. */
static const struct format {
	enum list_format format;
	bool (*test)(struct reader *reader, struct span head);
	bool (*read)(struct reader *reader);
} formats[] = {
	{ LIST_MMDB, mmdb_test, mmdb_read },
	{ LIST_JSON, json_test, json_read },
	{ LIST_FIREWALLD, firewalld_test, firewalld_read },
	{ LIST_ROUTEROS, routeros_test, routeros_read },
	{ LIST_P2P, p2p_test, p2p_read },
	{ LIST_REGISTRY, registry_test, csv_read },
	{ LIST_CSV, csv_test, csv_read },
	{ LIST_WORDS, NULL, words_read },
};

bool reader_emit(struct reader *reader, const struct entry *entry)
{
	struct list_report *report = reader->report;
	const struct key *key = &entry->key, *widest = &report->widest;

	/* Of two families, the shorter prefix. */
	if (key->host_bits &&
	    (!widest->host_bits || key_length(key) < key_length(widest)))
		report->widest = *key;
	report->entries++;
	return reader->sink(reader->context, entry,
			    lines_number(reader->lines));
}

void reader_tally(struct reader *reader, struct list_tally *tally,
		  struct span text)
{
	if (tally->count++)
		return;
	text_quote(tally->file, reader->name, strlen(reader->name));
	text_quote(tally->text, text.start, span_length(text));
	tally->line = lines_number(reader->lines);
}

bool reader_skip(struct reader *reader, struct span text)
{
	if (reader->options->strict)
		return lines_refuse(
			reader->lines, text,
			"has no key; remove the line, or leave out --strict");
	reader_tally(reader, &reader->report->skipped, text);
	return true;
}

bool reader_break(struct reader *reader, struct span text, const char *why)
{
	if (!reader->options->skip_bad)
		return lines_refuse(reader->lines, text, why);
	reader_tally(reader, &reader->report->bad, text);
	return true;
}

static bool conclude(struct reader *reader)
{
	struct buffer warning = { reader->report->warning, 0,
				  LINES_ERROR_SIZE };

	if (reader->options->unmarked && reader->line.unfinished)
		return lines_fail(
			reader->lines,
			"the last line has no newline, and the server did not say how long the file is, so it looks cut off; try again");
	if (reader->keyed && reader->like_prefixes == reader->keyed)
		buffer_printf(
			&warning,
			"%s: the numbers after its addresses may be prefix lengths; if so, give --columns %zu/%zu",
			reader->name, reader->key_column + 1,
			reader->key_column + 2);
	if (reader->keyed && reader->like_ranges == reader->keyed)
		buffer_printf(
			&warning,
			"%s: each address is followed by a higher one; if they are ranges, give --columns %zu-%zu",
			reader->name, reader->key_column + 1,
			reader->key_column + 2);
	return true;
}

static bool read_format(struct reader *reader)
{
	enum list_format given = reader->options->format;
	const struct format *format = formats;
	struct span head;

	if (!lines_peek(reader->lines, LINES_LONGEST, &head))
		return false;
	if (span_length(head) > LINES_LONGEST)
		head.end = head.start + LINES_LONGEST;
	if (given == LIST_CSV || given == LIST_REGISTRY)
		(given == LIST_CSV ? csv_test : registry_test)(reader, head);
	while (given ? format->format != given :
		       format->test && !format->test(reader, head))
		format++;
	reader->format = format->format;
	reader->report->formats |= 1U << format->format;
	return format->read(reader) && !*reader->report->error &&
	       conclude(reader);
}

static __u8 anchor_of(const __u8 *fields)
{
	for (int i = 0; i < CUCKOO_FIELDS_MAX; i++)
		if (field_in(fields[i], ADDRESS_FIELDS | MAC_FIELDS))
			return fields[i];
	return fields[fields[0] == CUCKOO_FIELD_DEV && fields[1]];
}

bool list_read(FILE *in, const char *name, const struct list_options *options,
	       list_sink *sink, void *context, struct list_report *report)
{
	static struct reader reader;
	struct list_options own = *options;
	bool done;

	/* For several fields, the members of --field are their columns. */
	if (own.fields[1] && own.member_count == fields_count(own.fields)) {
		memcpy(own.columns, own.members, sizeof(own.columns));
		own.member_count = 0;
	}
	memset(&reader, 0, offsetof(struct reader, row));
	reader.lines = lines_open(in, name, report->error);
	reader.options = &own;
	reader.name = name;
	reader.sink = sink;
	reader.context = context;
	reader.report = report;
	reader.anchor = anchor_of(options->fields);
	done = reader.lines && read_format(&reader);
	lines_close(reader.lines);
	return done;
}
