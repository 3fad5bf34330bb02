// SPDX-License-Identifier: GPL-2.0
/* Columns by number or name, and the conditions of --where. */
#include <math.h>
#include <stdlib.h>
#include <sys/param.h>
#include "list/reader.h"

bool column_is_named(struct span column)
{
	for (const char *at = column.start; at < column.end; at++)
		if (!is_digit(*at) && *at != '-' && *at != '/')
			return true;
	return false;
}

bool name_equal(struct span one, struct span other)
{
	return span_length(one) == span_length(other) &&
	       (span_empty(one) ||
		!strncasecmp(one.start, other.start, span_length(one)));
}

const struct cell *row_cell(const struct row *row, struct span column)
{
	uint64_t number;

	if (span_number(column, 10, UINT32_MAX, &number))
		return number && number <= row->count ?
			       &row->cells[number - 1] :
			       NULL;
	for (size_t i = 0; i < row->count && !span_empty(column); i++)
		if (name_equal(row->cells[i].name, column))
			return &row->cells[i];
	return NULL;
}

/* Some write an autonomous system as AS64496, and some as 64496. */
static struct span without_as(struct span text)
{
	struct span number = text;

	return span_skip(&number, "as") && !span_empty(number) &&
			       is_digit(*number.start) ?
		       number :
		       text;
}

static bool decimal_parse(struct span text, double *number)
{
	DECLARE_BUFFER(copy, 64);
	char *end;

	buffer_put(&copy, text.start, span_length(text));
	*number = strtod(copy.text, &end);
	return copy.length && !*end && !isnan(*number);
}

/* Numbers by value, and the rest, such as dates, as text. */
static int where_compare(const struct list_condition *condition,
			 struct span value)
{
	struct span bound = span_trim(condition->values);
	double own, limit;
	int order;

	if (span_empty(value))
		return 0;
	if (!decimal_parse(bound, &limit))
		order = strncmp(value.start, bound.start,
				MIN(span_length(value), span_length(bound)));
	else if (decimal_parse(value, &own))
		order = (own > limit) - (own < limit);
	else
		return -1;
	return condition->test == LIST_AT_LEAST ? order >= 0 : order <= 0;
}

static bool value_equal(struct span wanted, struct span value)
{
	/* A spreadsheet may have written 7 as 7.0, and a person DE as "DE.". */
	if (span_length(value) == span_length(wanted) + 2 &&
	    !memcmp(value.end - 2, ".0", 2))
		value.end -= 2;
	if (span_length(value) == span_length(wanted) + 1 &&
	    value.end[-1] == '.')
		value.end--;
	return name_equal(wanted, value);
}

int where_test(struct reader *reader, unsigned int index, struct span value)
{
	const struct list_condition *condition = &reader->options->where[index];
	struct list_matches *matches = &reader->report->matches[index];
	struct span wanted = condition->values, rest;
	bool found = false, more = true;

	matches->column = true;
	if (condition->test >= LIST_AT_LEAST)
		return where_compare(condition, value);
	for (int i = 0; more; i++, wanted = rest) {
		more = span_cut(&wanted, ',', &rest);
		if (value_equal(without_as(span_trim(wanted)),
				without_as(value))) {
			matches->values[i] = true;
			found = true;
		}
	}
	return found == (condition->test == LIST_IS);
}

int where_passes(struct reader *reader, const struct row *row)
{
	const struct list_options *options = reader->options;
	int passes = 1;

	for (unsigned int i = 0; i < options->where_count; i++) {
		struct span column = options->where[i].column;
		const struct cell *cell = row_cell(row, column);
		int met = options->where[i].test == LIST_IS_NOT;

		if (row->filtered && column_is_named(column))
			continue;
		if (cell)
			met = where_test(reader, i, cell->text);
		else if (*reader->section && span_among(column, "set list "))
			met = where_test(reader, i, span_of(reader->section));
		passes *= met;
	}
	return passes;
}

bool list_lacks_value(struct buffer *out, const struct list_options *options,
		      const struct list_report *report)
{
	for (unsigned int i = 0; i < options->where_count; i++) {
		const struct list_condition *condition = &options->where[i];
		struct span value = condition->values, rest;
		bool more = condition->test < LIST_AT_LEAST;

		if (!report->matches[i].column) {
			buffer_printf(
				out,
				"--where: no row has the column '%s'; check its name or number",
				QUOTED(condition->column));
			return true;
		}
		for (int n = 0; more; n++, value = rest) {
			more = span_cut(&value, ',', &rest);
			if (report->matches[i].values[n])
				continue;
			buffer_printf(
				out,
				"--where: no row has '%s' in the column '%s'; check the value",
				QUOTED(value), QUOTED(condition->column));
			return true;
		}
	}
	return false;
}
