// SPDX-License-Identifier: GPL-2.0
/* The options that say how to read a list. */
#include "list/list.h"

#define COLUMN_MAX 65535

static bool column_parse(struct span text, unsigned int *column)
{
	unsigned int base = span_skip(&text, "0x") ? 16 : 10;
	uint64_t number = 0;

	span_number(text, base, COLUMN_MAX, &number);
	*column = number;
	return number;
}

static const char *parse_column(void *column, const char *text)
{
	return column_parse(span_of(text), column) ?
		       NULL :
		       "is not a column; count from 1";
}

static const char *parse_columns(void *member, const char *text)
{
	struct span item = span_of(text), last, rest;
	struct list_column *columns = member;

	for (int i = 0; i < CUCKOO_FIELDS_MAX; i++, item = rest) {
		bool more = span_cut(&item, ',', &rest);

		if ((span_cut(&item, '-', &last) &&
		     !column_parse(last, &columns[i].last)) ||
		    !column_parse(item, &columns[i].first))
			break;
		if (!more)
			return NULL;
	}
	return "is not a list of columns; count from 1, as in 2 or 2,3, or 1-2 for a range";
}

static const char *parse_where(void *object, const char *text)
{
	struct list_condition condition = { .name = span_of(text) };
	struct list_options *options = object;

	if (!span_cut(&condition.name, '=', &condition.values) ||
	    span_empty(condition.name) ||
	    (is_digit(*text) &&
	     !column_parse(condition.name, &condition.column)))
		return "is not a condition; write a column from 1 or a name, and its values, like 2=DE,AT";
	if (options->where_count == LIST_CHOICES_MAX)
		return "is a condition too many; give at most 16";
	options->where[options->where_count++] = condition;
	return NULL;
}

static const char *parse_members(void *object, const char *text)
{
	struct span name = span_of(text), rest;
	struct list_options *options = object;

	for (bool more = true; more; name = rest) {
		more = span_cut(&name, ',', &rest);
		if (span_empty(name) ||
		    options->member_count == LIST_CHOICES_MAX)
			return "is not a list of names; give 1 to 16, with commas between";
		options->members[options->member_count++] = name;
	}
	return NULL;
}

#define IN_OPTIONS(member) OPTION_AT(struct list_options, member)

const struct option_row list_option_table[] = {
	{ "columns", "N,...", "the columns of the key's fields; 1-2 is a range",
	  parse_columns, IN_OPTIONS(columns) },
	{ "where", "N=VALUE,...",
	  "only rows with such a value in that column or name", parse_where,
	  .traits = OPTION_REPEATS },
	{ "field", "NAME,...", "the members of JSON objects that hold the keys",
	  parse_members, .traits = OPTION_REPEATS },
	{ "all", NULL, "take every key of a line", parse_switch,
	  IN_OPTIONS(all) },
	{ "mark-column", "N", "the column that holds a mark", parse_column,
	  IN_OPTIONS(mark_column) },
	{ "comment-column", "N", "the column that holds a comment",
	  parse_column, IN_OPTIONS(comment_column) },
	{ "attributes", NULL,
	  "obey action=, timeout= and comment=, as list prints", parse_switch,
	  IN_OPTIONS(attributes) },
	{ "skip-bad", NULL, "count broken lines, and load the others",
	  parse_switch, IN_OPTIONS(skip_bad) },
	{ "strict", NULL, "refuse lines that have no key", parse_switch,
	  IN_OPTIONS(strict) },
	{}
};
