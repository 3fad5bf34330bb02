// SPDX-License-Identifier: GPL-2.0
/* The columns of a line, and keys in those that the user names. */
#include "list/parts.h"

static const char *find_separator(struct span text, char separator)
{
	const char *at = span_find(text, separator) ?: text.end;

	if (at == text.end || !span_find(span_between(text.start, at), '"'))
		return at;
	return find_unquoted(text, (char[]){ separator, '\0' });
}

char column_separator(struct span text, char before)
{
	/* In a file of semicolons, the comma of "Korea, Republic of" is text. */
	const char choices[] = { '\t',
				 before == ';' || before == '|' ? before : ',',
				 ',', ';', '|' };

	for (size_t i = 0; i < ARRAY_SIZE(choices); i++)
		if (find_separator(text, choices[i]) != text.end)
			return choices[i];
	return ' ';
}

struct span column_next(struct span *text, char separator)
{
	struct span cell = separator == ' ' ? span_trim(*text) : *text;
	const char *end = find_separator(cell, separator);

	text->start = end < cell.end ? end + 1 : NULL;
	return span_trim(span_between(cell.start, end));
}

struct span column_at(struct span text, char separator, unsigned int number)
{
	while (text.start) {
		struct span cell = column_next(&text, separator);

		if (!--number)
			return cell;
	}
	return (struct span){};
}

unsigned int column_of(struct span text, char separator, const char *at)
{
	unsigned int number = 1;

	while (column_next(&text, separator), text.start && text.start <= at)
		number++;
	return number;
}

bool condition_allows(const struct list_condition *condition, struct span value)
{
	struct span choice = condition->values, rest;

	for (bool more = true; more; choice = rest) {
		more = span_cut(&choice, ',', &rest);
		choice = span_trim(choice);
		if (span_length(choice) == span_length(value) &&
		    !strncasecmp(choice.start, value.start, span_length(value)))
			return true;
	}
	return false;
}

/* A line that has too few gives an empty one. */
static struct span cell_at(struct span text, char separator,
			   unsigned int number)
{
	struct span cell = column_at(text, separator, number);

	return cell.start ? cell : span_between(text.end, text.end);
}

/* A column of a JSON line has the member's name before its value. */
static struct span end_at(struct span text, char separator, unsigned int number)
{
	struct span cell = cell_at(text, separator, number);
	const char *name = span_search(cell, "\":");

	if (name) {
		cell.start = name + strlen("\":");
		cell.end = span_find(cell, '}') ?: cell.end;
	}
	return span_unquote(cell);
}

static bool means_end(struct span cell)
{
	struct address address;

	return host_parse(cell, &address) || address_broken(cell, true) ||
	       (!span_empty(cell) && is_digit(*cell.start) && !is_date(cell) &&
		!span_find(cell, '-') && !span_find(cell, ':'));
}

static enum verdict find_ends(struct span text, char separator,
			      const struct list_column *column, __u8 field,
			      struct finding *finding)
{
	struct span first = end_at(text, separator, column->first);
	struct span last = end_at(text, separator, column->last);
	struct key_range *keys = &finding->keys;
	const char *why;

	if (field_in(field, ADDRESS_FIELDS))
		why = ends_parse(first, last, field, keys);
	else
		why = key_set_text(&keys->first, field, whole_number(first)) ?:
			      key_set_text(&keys->last, field,
					   whole_number(last));
	if (why && !means_end(first) && !means_end(last))
		return VERDICT_NONE;
	return fault(finding, why ? VERDICT_BROKEN : VERDICT_KEY,
		     span_trim(text), why);
}

/* Any one word will do. Attributes may follow it, as filler. */
static enum verdict find_dev(struct span cell, struct finding *finding)
{
	struct key_range *keys = &finding->keys;

	while (!span_empty(cell) &&
	       (cell.end[-1] == '~' || is_blank(cell.end[-1])))
		cell.end--;
	finding->token = span_unquote(cell);
	if (key_set_text(&keys->first, CUCKOO_FIELD_DEV, finding->token))
		return VERDICT_NONE;
	memcpy(keys->last.dev, keys->first.dev, sizeof(keys->last.dev));
	return VERDICT_KEY;
}

static enum verdict find_in_column(struct tokens *tokens, struct span text,
				   char separator,
				   const struct list_options *options,
				   unsigned int i, struct finding *finding)
{
	struct span cell = cell_at(text, separator, options->columns[i].first);
	__u8 field = options->fields[i];

	if (options->columns[i].last)
		return find_ends(text, separator, &options->columns[i], field,
				 finding);
	if (field == CUCKOO_FIELD_DEV)
		return find_dev(cell, finding);
	tokens_split(tokens, cell);
	if (!options->fields[1] && field_in(field, ADDRESS_FIELDS))
		return find_network(tokens, field, finding);
	return find_field(tokens, options->fields, field, finding);
}

enum verdict find_in_columns(struct tokens *tokens, struct span text,
			     char separator, const struct list_options *options,
			     struct finding *finding)
{
	unsigned int count = fields_count(options->fields);
	unsigned int mask = fields_mask(options->fields), found = 0;
	unsigned int telling = mask & (ADDRESS_FIELDS | MAC_FIELDS) ?:
				       mask & ~FIELD_BIT(DEV)	    ?:
								      mask;

	for (unsigned int i = 0; i < count; i++) {
		enum verdict verdict = find_in_column(tokens, text, separator,
						      options, i, finding);

		if (verdict == VERDICT_KEY)
			found |= 1U << options->fields[i];
		else if (verdict != VERDICT_NONE)
			return verdict;
	}
	/* Exports leave the ports of ICMP empty. */
	if (found & FIELD_BIT(PROTO) &&
	    !cuckoo_proto_has_ports(finding->keys.first.proto))
		found |= mask & PORT_FIELDS;
	if (count > 1)
		finding->token = span_trim(text);
	if (found == mask)
		return VERDICT_KEY;
	if (!(found & telling))
		return VERDICT_NONE;
	return fault(
		finding, VERDICT_BROKEN, span_trim(text),
		"has only a part of the key in the columns named; check --columns");
}
