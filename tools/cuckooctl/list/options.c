// SPDX-License-Identifier: GPL-2.0
/* The options that say how to read a list. */
#include "list/reader.h"

#define NOT_COLUMN "is not a column; count from 1, or give its name"

static bool is_column(struct span text)
{
	return !span_empty(text) && *text.start != '0' && *text.start != '-' &&
	       text.end[-1] != '-';
}

static const char *parse_column(void *member, const char *text)
{
	*(struct span *)member = span_of(text);
	return is_column(span_of(text)) ? NULL : NOT_COLUMN;
}

/* Returns how many there are, or 0 if one is empty or there are over @most. */
static unsigned int split_names(const char *text, struct span *names,
				unsigned int most)
{
	struct span name = span_of(text), rest;

	for (unsigned int count = 0; count < most; name = rest) {
		bool more = span_cut(&name, ',', &rest);

		if (span_empty(name))
			break;
		names[count++] = name;
		if (!more)
			return count;
	}
	return 0;
}

static const char *parse_columns(void *member, const char *text)
{
	struct span *columns = member;
	unsigned int count = split_names(text, columns, CUCKOO_FIELDS_MAX);

	while (count && is_column(columns[count - 1]))
		if (!--count)
			return NULL;
	return "is not a list of columns; count from 1 or give names, as in 2 or 2,3, or 1-2 for a range";
}

static const char *parse_members(void *object, const char *text)
{
	struct list_options *options = object;
	unsigned int count =
		split_names(text, options->members + options->member_count,
			    LIST_CHOICES_MAX - options->member_count);

	options->member_count += count;
	return count ? NULL :
		       "is not a list of names; give 1 to 16, with commas between";
}

static const char *parse_where(void *object, const char *text)
{
	static const char *const signs[] = { "=", "!=", ">=", "<=" };
	struct list_condition condition = { { text,
					      text + strcspn(text, "=!<>") } };
	struct list_options *options = object;
	unsigned int commas = 0;

	condition.values = span_of(condition.column.end);
	while (condition.test < ARRAY_SIZE(signs) &&
	       !span_skip(&condition.values, signs[condition.test]))
		condition.test++;
	condition.column = span_trim(condition.column);
	if (condition.test == ARRAY_SIZE(signs) || !is_column(condition.column))
		return "is not a condition; write a column from 1 or a name, then =, !=, >= or <=, and its values, like 2=DE,AT";
	for (const char *at = condition.values.start; *at; at++)
		commas += *at == ',';
	if (commas >= (condition.test < LIST_AT_LEAST ? LIST_VALUES_MAX : 1))
		return "has too many values; give up to 256 with = and !=, and one with >= and <=";
	if (options->where_count == LIST_CHOICES_MAX)
		return "is a condition too many; give at most 16";
	options->where[options->where_count++] = condition;
	return NULL;
}

static const char *parse_format(void *member, const char *text)
{
	enum list_format *format = member;

	for (*format = 0; *format < LIST_FORMATS; ++*format)
		if (!strcasecmp(text, list_format_names[*format]))
			return NULL;
	return "is not a format; write words, csv, json, mmdb, registry, p2p, firewalld or routeros";
}

#define IN_OPTIONS(member) OPTION_AT(struct list_options, member)

const struct option_row list_option_table[] = {
	{ "format", "FORMAT",
	  "words, csv, json, mmdb...; by default the file tells", parse_format,
	  IN_OPTIONS(format) },
	{ "columns", "COLUMN,...",
	  "the columns of the key's fields; 1-2 is a range", parse_columns,
	  IN_OPTIONS(columns) },
	{ "where", "COLUMN=VALUE",
	  "only rows with such a value; also !=, >= and <=", parse_where,
	  .traits = OPTION_REPEATS },
	{ "field", "NAME,...", "the members of JSON objects that hold the keys",
	  parse_members, .traits = OPTION_REPEATS },
	{ "all", NULL, "take every key of a line", parse_switch,
	  IN_OPTIONS(all) },
	{ "mark-column", "COLUMN", "the column that holds a mark", parse_column,
	  IN_OPTIONS(mark_column) },
	{ "comment-column", "COLUMN", "the column that holds a comment",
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

const char *list_options_check(const struct list_options *options)
{
	const struct span *columns = options->columns;

	if (!columns->start && !options->member_count &&
	    fields_mask(options->fields) & FIELD_BIT(DEV))
		return "any word could be a device, so this key needs --columns; name one column for each of its fields";
	for (int i = 0; columns->start && i < CUCKOO_FIELDS_MAX; i++) {
		if (!columns[i].start != !options->fields[i])
			return "--columns does not fit the set's key; name one column for each of its fields";
		if (columns[i].start && !column_is_named(columns[i]) &&
		    span_find(columns[i], '-') &&
		    !field_in(options->fields[i], ADDRESS_FIELDS | PORT_FIELDS))
			return "--columns gives a range, but only addresses and ports have ranges; name one column";
	}
	if (options->member_count && columns->start)
		return "--field and --columns both say where the key is; give one of them";
	if (options->all && columns[1].start)
		return "--all cannot pair up the values of several columns; leave out --all or --columns";
	return NULL;
}
