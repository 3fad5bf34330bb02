// SPDX-License-Identifier: GPL-2.0
/* The format "csv": a table as RFC 4180 has it, with any of four separators. */
#include <csv.h>
#include <sys/param.h>
#include "list/reader.h"

#define SEPARATORS "\t,;|"

struct table {
	struct reader *reader;
	struct csv_parser parser;
	bool (*take)(struct table *table, struct row *row);
	bool open; /* a record goes on in the next line */
	bool ended; /* one has ended in this line */
	size_t length; /* of it so far */
	size_t width; /* of the row before */

	/* While it is tried on the start of a file. */
	unsigned int keyed, others;
	bool headed, glued;

	bool named; /* the header is settled */
	size_t name_count;
	struct span names[CELLS_MAX];
	char header[3 * LINES_LONGEST];
	size_t used;
	char texts[6 * LINES_LONGEST];
};

static struct table the_table;

/* Each cell is kept as it was saved, and then cleaned. */
static void end_cell(void *bytes, size_t length, void *context)
{
	struct table *table = context;
	char *saved = table->texts + table->used, *clean = saved + length + 1;
	struct span text;

	if (table->used + 2 * length + 2 > sizeof(table->texts))
		return;
	table->used += 2 * length + 2;
	memcpy(saved, bytes ?: "", length);
	memcpy(clean, saved, length);
	text = clean_text(clean, length);
	/* A remark may follow the key, as in other lists. */
	if (span_find(text, '#') &&
	    (is_digit(*text.start) || *text.start == ':' ||
	     span_search(text, " # ")))
		text = span_trim(span_between(text.start, find_comment(text)));
	while (span_length(text) > 1 &&
	       (*text.start == '\'' || *text.start == '"') &&
	       text.end[-1] == *text.start)
		text = span_between(text.start + 1, text.end - 1);
	row_add(&table->reader->row, text, (struct span){})->saved =
		span_between(saved, saved + length);
}

static void end_record(int unused, void *context)
{
	((struct table *)context)->ended = true;
}

static int is_space(unsigned char c)
{
	return c == ' ';
}

static void table_start(struct table *table, struct reader *reader,
			char separator,
			bool (*take)(struct table *table, struct row *row))
{
	memset(table, 0, offsetof(struct table, names));
	table->reader = reader;
	table->take = take;
	csv_init(&table->parser, CSV_STRICT);
	csv_set_delim(&table->parser, separator);
	csv_set_space_func(&table->parser, is_space);
}

static bool parse_line(struct table *table, struct span line)
{
	return csv_parse(&table->parser, line.start, span_length(line),
			 end_cell, end_record, table) == span_length(line) &&
	       csv_parse(&table->parser, "\n", 1, end_cell, end_record, table);
}

/* Returns false if the quotes of a record of several lines are wrong, or @take does. */
static bool table_feed(struct table *table, struct span line)
{
	struct span text = span_trim(line);
	struct row *row = &table->reader->row;

	if (!table->open) {
		if (span_empty(text) ||
		    (find_comment(text) == text.start &&
		     (*text.start == '#' ||
		      csv_get_delim(&table->parser) != ';')))
			return true;
		row_start(table->reader, line);
		table->used = 0;
		table->length = 0;
	}
	table->ended = false;
	table->length += span_length(line) + 1;
	if (!parse_line(table, line)) {
		if (table->open)
			return false;
		/* Many tables are written with no thought of quotes: 5" disk, "Foo" Ltd. */
		csv_fini(&table->parser, NULL, NULL, NULL);
		csv_set_quote(&table->parser, '\0');
		row_start(table->reader, line);
		table->used = 0;
		parse_line(table, line);
		csv_set_quote(&table->parser, '"');
	}
	table->open = !table->ended;
	row->line = text;
	return table->open ? table->length <= LINES_LONGEST :
			     table->take(table, row);
}

static bool has_key(const struct reader *reader, const struct row *row)
{
	const struct cell *cells[2];
	struct network network;
	struct key_range range;

	if (column_cells(row, *reader->options->columns, cells) == '-' &&
	    cell_ends(cells[0]->text, cells[1]->text, &network))
		return true;
	for (size_t i = 0; i < row->count; i++)
		if (cell_holds(row->cells[i].text, reader->anchor) ||
		    (field_in(reader->anchor, MAC_FIELDS) &&
		     cell_value(row->cells[i].text, reader->anchor, true,
				&range)))
			return true;
	return false;
}

/* Whether it has every column that the options name. */
static bool has_named_columns(const struct list_options *options,
			      const struct row *row)
{
	const struct cell *cells[2];
	bool all = true;

	for (int i = 0; i < CUCKOO_FIELDS_MAX; i++)
		if (column_is_named(options->columns[i]))
			all &= column_cells(row, options->columns[i], cells) ||
			       cells[0];
	for (unsigned int i = 0; i < options->where_count; i++)
		all &= !column_is_named(options->where[i].column) ||
		       row_cell(row, options->where[i].column);
	return all;
}

static bool names_columns(const struct list_options *options)
{
	bool any = false;

	for (int i = 0; i < CUCKOO_FIELDS_MAX; i++)
		any |= column_is_named(options->columns[i]);
	for (unsigned int i = 0; i < options->where_count; i++)
		any |= column_is_named(options->where[i].column);
	return any;
}

/* With semicolons, a row may start with an empty cell. It is then as wide as the last. */
static bool is_commented_out(const struct table *table, const struct row *row)
{
	return *row->line.start == ';' &&
	       (row->count != table->width || row->line.start[1] == ' ');
}

static bool try_row(struct table *table, struct row *row)
{
	const struct reader *reader = table->reader;
	const struct cell *first = row->cells;

	if (*row->line.start == ';')
		return true;
	if (row->count > 1 && has_key(reader, row)) {
		if (!table->keyed++)
			table->headed = table->width == row->count;
		/* As in "deny A, B", whose first address a table would take for free text. */
		table->glued |= *row->line.start != '"' &&
				!cell_holds(first->text, reader->anchor) &&
				words_hold(first->text, reader->anchor);
		return true;
	}
	table->others += words_hold(row->line, reader->anchor);
	table->width = row->count;
	for (size_t i = 0; i < row->count; i++)
		row->cells[i].name = row->cells[i].text;
	/* Its addresses may be numbers, which only the names show. */
	if (row->count > 1 && names_columns(reader->options) &&
	    has_named_columns(reader->options, row))
		table->keyed++;
	return true;
}

/* A blank before a semicolon starts a comment, and "list" writes NAME=VALUE after a key. */
static bool rules_out(struct span head, char separator)
{
	if (separator == ';' && span_search(head, "\033["))
		return true;
	for (struct span line = next_line(&head); !span_empty(line);
	     line = next_line(&head)) {
		if (separator == ';' &&
		    span_starts(span_trim(span_between(line.end, head.end)),
				";"))
			return true;
		if (span_search(line, " packets=") ||
		    span_search(line, " action=") ||
		    span_search(line, ",action=") ||
		    span_search(line, " timeout=") ||
		    span_search(line, ",timeout=") ||
		    span_search(line, " comment="))
			return !span_find(span_between(line.start,
						       span_find(line, '=')),
					  '"');
	}
	return false;
}

bool csv_test(struct reader *reader, struct span head)
{
	const struct list_options *options = reader->options;
	struct table *table = &the_table;
	unsigned int best = 0;

	reader->separator = ',';
	for (const char *separator = SEPARATORS; *separator; separator++) {
		struct span rest = head, line;

		if (!span_find(head, *separator) || rules_out(head, *separator))
			continue;
		table_start(table, reader, *separator, try_row);
		for (bool good = true; good && !span_empty(rest);) {
			line = span_between(rest.start, rest.start);
			while (line.end < rest.end && *line.end != '\n' &&
			       *line.end != '\r')
				line.end++;
			rest.start = line.end;
			span_skip(&rest, "\r");
			span_skip(&rest, "\n");
			good = table_feed(table, line);
		}
		csv_free(&table->parser);
		if (table->keyed > best &&
		    table->keyed + !!options->columns->start > table->others &&
		    (table->headed || options->columns->start ||
		     !(table->glued || options->all))) {
			best = table->keyed;
			reader->separator = *separator;
		}
	}
	return best && !options->attributes;
}

static void name_cells(const struct table *table, struct row *row)
{
	for (size_t i = 0; i < row->count && i < table->name_count; i++)
		row->cells[i].name = table->names[i];
}

/* The header is the last row before the first key, or the first with the named columns. */
static bool take_header(struct table *table, struct row *row)
{
	struct buffer texts = buffer_on(table->header, sizeof(table->header));
	const struct list_options *options = table->reader->options;

	for (size_t i = 0; i < row->count; i++) {
		const char *start = texts.text + texts.length;

		buffer_put(&texts, row->cells[i].text.start,
			   span_length(row->cells[i].text));
		table->names[i] =
			span_between(start, texts.text + texts.length);
	}
	table->name_count = row->count;
	name_cells(table, row);
	table->named = names_columns(options) &&
		       has_named_columns(options, row);
	return true;
}

static bool take_row(struct table *table, struct row *row)
{
	struct reader *reader = table->reader;
	const char *why = row->count == 1 ? signature_of_line(row->line) : NULL;

	if (why)
		return lines_refuse(reader->lines, row->line, why);
	if (row_is_empty(row) || span_starts(row->cells->text, "# ") ||
	    is_commented_out(table, row))
		return true;
	table->width = row->count;
	if (reader->format == LIST_REGISTRY)
		return registry_read_row(reader, row);
	if (!table->named && !has_key(reader, row)) {
		take_header(table, row);
		if (table->named ||
		    (reader->options->where_count &&
		     !cell_broken(row->cells->text, reader->anchor, false)))
			return true;
	} else {
		table->named = true;
	}
	name_cells(table, row);
	return row_read(reader, row);
}

/* Some feeds have their header in a comment. */
static void try_comment(struct table *table, struct span line)
{
	struct span text = span_trim(line);

	if (table->named || table->open ||
	    !names_columns(table->reader->options) ||
	    !(span_skip(&text, "#") || span_skip(&text, "; ")))
		return;
	table->take = take_header;
	table_feed(table, text);
	csv_fini(&table->parser, NULL, NULL, NULL);
	table->open = false;
	table->take = take_row;
}

bool csv_read(struct reader *reader)
{
	struct text_line *line = &reader->line;
	struct table *table = &the_table;
	uint64_t began = 0;
	bool good = true;

	table_start(table, reader, reader->separator, take_row);
	while (good && lines_next(reader->lines, line)) {
		struct span text = { line->text, line->text + line->length };

		began = table->open ? began : line->number;
		try_comment(table, text);
		good = table_feed(table, text);
	}
	csv_free(&table->parser);
	if (!table->open || *reader->report->error)
		return good;
	lines_blame(reader->lines, began);
	return lines_fail(
		reader->lines,
		"a quote opens a cell, and none closes it; mend the row, or download the file again");
}
