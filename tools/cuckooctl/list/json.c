// SPDX-License-Identifier: GPL-2.0
/*
 * JSON as rows. A string in an array is a line. An object is a row too, with a
 * column for each member, so that all that holds for a line holds for it: one key,
 * a length beside an address, allow and deny, --columns.
 */
#include "io/document.h"
#include "list/reader.h"

/* What an object hands down to all that is in it. */
struct scope {
	unsigned int met; /* a bit for each --where by name */
	bool chosen; /* by --field */
	bool disabled;
	const char *exempting; /* the name of a member like "allowed" */
};

struct walk {
	struct reader *reader;
	unsigned int needed; /* as @met */
	const char *exempting; /* of a key so far */
	bool listing; /* a key was under no such name */
	struct buffer row;
};

static bool is_scalar(const json_t *value)
{
	return !json_is_object(value) && !json_is_array(value);
}

/* @number is room for one. */
static struct span scalar_text(const json_t *value, char *number)
{
	if (json_is_string(value))
		return span_of(json_string_value(value));
	if (json_is_real(value))
		return span_between(number,
				    number + snprintf(number, TEXT_MAX, "%.17g",
						      json_real_value(value)));
	return span_of(json_is_true(value)  ? "true" :
		       json_is_false(value) ? "false" :
					      "");
}

#define SCALAR(value) scalar_text(value, TEXT_BUFFER)

/* Adds each line of @text, cleaned, and with nothing that would part columns. */
static bool add_text(struct walk *walk, struct span text)
{
	struct buffer *row = &walk->row;
	struct span rest;

	if (row->length + span_length(text) + 2 > LINES_LONGEST)
		return lines_fail(
			walk->reader->lines,
			"a JSON string or object is longer than the limit of 64 KiB; name the keys' member with --field");
	for (bool more = true; more; text = rest) {
		char *start = row->text + row->length;
		struct span range;

		more = span_cut(&text, '\n', &rest);
		range = p2p_range(text);
		text = span_empty(range) ? text : range;
		buffer_put(row, text.start, span_length(text));
		buffer_cut(row, line_clean(start, span_length(text)).end -
					row->text);
		for (; *start; start++)
			if (*start == '\t' || *start == '\r' || *start == '"')
				*start = ' ';
		if (more)
			buffer_char(row, ' ');
	}
	return true;
}

static bool meets_columns(const struct reader *reader, struct span text)
{
	for (unsigned int i = 0; i < reader->options->where_count; i++) {
		const struct list_condition *condition =
			&reader->options->where[i];
		struct span cell;

		if (!condition->column)
			continue;
		cell = column_at(text, reader->separator, condition->column);
		if (!cell.start || !condition_allows(condition, cell))
			return false;
	}
	return true;
}

static void start_row(struct walk *walk)
{
	buffer_cut(&walk->row, 0);
	walk->reader->extras.entry = (struct entry){};
	walk->reader->extras.why = NULL;
}

static bool end_row(struct walk *walk, const struct scope *scope,
		    bool is_object)
{
	struct span text = { walk->row.text,
			     walk->row.text + walk->row.length };
	struct reader *reader = walk->reader;
	uint64_t before = reader->report->entries;

	if (line_is_blank(text))
		return true;
	reader->is_object = is_object;
	reader->disabled = scope->disabled;
	reader->separator = is_object ? '\t' : column_separator(text, ' ');
	if (scope->met != walk->needed || !meets_columns(reader, text)) {
		reader->report->passed_over++;
		return true;
	}
	if (!row_read(reader, text))
		return false;
	if (reader->report->entries == before)
		return true;
	walk->listing |= !scope->exempting;
	walk->exempting = walk->exempting ?: scope->exempting;
	return !walk->listing || !walk->exempting ||
	       row_refuse(
		       reader, span_of(walk->exempting),
		       "holds keys that seem to be exempt, beside others; choose the members to load with --field");
}

static bool add_cell(struct walk *walk, const json_t *value,
		     unsigned int column)
{
	if (column == walk->reader->options->comment_column)
		extras_set_comment(&walk->reader->extras, SCALAR(value), false);
	if (column > 1)
		buffer_char(&walk->row, '\t');
	return add_text(walk, SCALAR(value));
}

static bool read_string(struct walk *walk, struct span text,
			const struct scope *scope)
{
	struct span rest;

	for (bool more = true; more; text = rest) {
		more = span_cut(&text, '\n', &rest);
		start_row(walk);
		if (!add_text(walk, text) || !end_row(walk, scope, false))
			return false;
	}
	return true;
}

static bool is_key(const struct reader *reader, struct span name)
{
	struct address address;
	struct span rest;
	__u8 mac[6];
	int port;

	if (reader->mask & MAC_FIELDS && mac_parse(name, mac))
		return true;
	span_cut(&name, '-', &rest);
	return reader->mask & ADDRESS_FIELDS &&
	       (!address_parse(name, &address, &port) ||
		address_broken(name, false));
}

static bool is_chosen(const struct list_options *options, const char *name)
{
	for (unsigned int i = 0; i < options->member_count; i++)
		if (span_is(options->members[i], name))
			return true;
	return false;
}

/* Members with keys for names are rows of their own, each with its value. */
static bool read_members(struct walk *walk, json_t *object,
			 const struct scope *scope)
{
	const struct reader *reader = walk->reader;
	bool named = !reader->by_columns && !reader->options->fields[1];
	unsigned int column = 0;
	const char *name;
	json_t *value;

	json_object_foreach(object, name, value) {
		if (!is_key(reader, span_of(name)))
			continue;
		start_row(walk);
		if (!add_text(walk, span_of(name)) ||
		    !add_cell(walk, value, 2) || !end_row(walk, scope, true))
			return false;
	}
	start_row(walk);
	json_object_foreach(object, name, value) {
		if (is_key(reader, span_of(name)))
			continue;
		if (named && walk->row.length > LINES_LONGEST / 2) {
			if (!end_row(walk, scope, true))
				return false;
			start_row(walk);
		}
		if (named && is_scalar(value)) {
			buffer_add(&walk->row, column++ ? "\t" : "");
			if (!add_text(walk, span_of(name)))
				return false;
			buffer_char(&walk->row, ' ');
			if (!add_text(walk, SCALAR(value)))
				return false;
		} else if (!add_cell(walk, value, ++column)) {
			return false;
		}
	}
	return end_row(walk, scope, true);
}

static json_t *member_named(json_t *object, struct span wanted)
{
	const char *name;
	json_t *value;

	json_object_foreach(object, name, value)
		if (span_is(wanted, name))
			return value;
	return NULL;
}

/* Starts the row of a member that --field names, with what its object says of it. */
static void start_chosen(struct walk *walk, json_t *object)
{
	const struct list_options *options = walk->reader->options;
	unsigned int column = 0;
	const char *name;
	json_t *value;

	start_row(walk);
	json_object_foreach(object, name, value) {
		struct span text = SCALAR(value);

		if (++column == options->comment_column)
			extras_set_comment(&walk->reader->extras, text, false);
		if (is_chosen(options, name) || span_empty(text))
			continue;
		if (span_among(
			    text,
			    "allow permit accept pass deny drop reject block "))
			buffer_printf(&walk->row, "action %s\t", QUOTED(text));
		else if (walk->reader->lone_address &&
			 names_a_length(span_of(name)) &&
			 (span_length(text) <= 3 || span_starts(text, "255.")))
			buffer_printf(&walk->row, "len /%s\t", QUOTED(text));
	}
}

/* For a key of several fields, the members are its fields in the order named. */
static bool read_chosen(struct walk *walk, json_t *object,
			const struct scope *scope)
{
	const struct list_options *options = walk->reader->options;
	bool started = false;

	for (unsigned int i = 0; i < options->member_count; i++) {
		json_t *value = member_named(object, options->members[i]);

		if (!value || !is_scalar(value))
			continue;
		if (started)
			buffer_char(&walk->row, '\t');
		else
			start_chosen(walk, object);
		started = options->fields[1];
		if (!add_text(walk, SCALAR(value)) ||
		    (!started && !end_row(walk, scope, true)))
			return false;
	}
	return !started || end_row(walk, scope, true);
}

static bool value_meets(const struct list_condition *condition, json_t *value)
{
	json_t *item;
	size_t i;

	json_array_foreach(value, i, item)
		if (condition_allows(condition, SCALAR(item)))
			return true;
	return is_scalar(value) && condition_allows(condition, SCALAR(value));
}

/* Returns false if --where rules the object out. */
static bool enter_object(struct walk *walk, json_t *object, struct scope *scope)
{
	const struct list_options *options = walk->reader->options;
	const char *name;
	json_t *value;

	json_object_foreach(object, name, value)
		if (is_letter(*name) && !json_is_real(value))
			scope->disabled |=
				says_disabled(span_of(name), SCALAR(value));
	for (unsigned int i = 0; i < options->where_count; i++) {
		value = walk->needed & ~scope->met & 1U << i ?
				member_named(object, options->where[i].name) :
				NULL;
		if (value && value_meets(&options->where[i], value))
			scope->met |= 1U << i;
		else if (value && !json_is_object(value))
			return false;
	}
	return true;
}

static bool walk_value(struct walk *walk, json_t *value,
		       const struct scope *scope);

static bool walk_object(struct walk *walk, json_t *object, struct scope scope)
{
	const struct list_options *options = walk->reader->options;
	const char *name;
	json_t *value;

	if (!enter_object(walk, object, &scope)) {
		walk->reader->report->passed_over++;
		return true;
	}
	if (!(scope.chosen ? read_members : read_chosen)(walk, object, &scope))
		return false;
	json_object_foreach(object, name, value) {
		struct scope inner = scope;

		if (is_chosen(options, name))
			inner = (struct scope){ scope.met, true, scope.disabled,
						NULL };
		else if (names_an_exemption(span_of(name)))
			inner.exempting = name;
		if (!is_scalar(value) && !walk_value(walk, value, &inner))
			return false;
	}
	return true;
}

/* An array in an array is a row of a table, where columns or fields count. */
static bool is_table_row(const struct reader *reader, json_t *array)
{
	json_t *first = json_array_get(array, 0);

	if (!first || !is_scalar(first))
		return false;
	return reader->by_columns || reader->options->fields[1] ||
	       (json_array_size(array) > 1 &&
		ends_likeness(SCALAR(first),
			      SCALAR(json_array_get(array, 1))) ==
			ENDS_ALIGNED);
}

static bool read_table_row(struct walk *walk, json_t *array,
			   const struct scope *scope)
{
	json_t *item;
	size_t i;

	start_row(walk);
	json_array_foreach(array, i, item)
		if (!add_cell(walk, item, i + 1))
			return false;
	if (!end_row(walk, scope, true))
		return false;
	json_array_foreach(array, i, item)
		if (!is_scalar(item) && !walk_value(walk, item, scope))
			return false;
	return true;
}

static bool walk_value(struct walk *walk, json_t *value,
		       const struct scope *scope)
{
	const struct reader *reader = walk->reader;
	json_t *item;
	size_t i;

	if (json_is_object(value))
		return walk_object(walk, value, *scope);
	if (json_is_string(value) ||
	    (json_is_real(value) &&
	     !(reader->mask & (ADDRESS_FIELDS | MAC_FIELDS))))
		return !scope->chosen ||
		       read_string(walk, SCALAR(value), scope);
	json_array_foreach(value, i, item)
		if (!(scope->chosen && is_table_row(reader, item) ?
			      read_table_row :
			      walk_value)(walk, item, scope))
			return false;
	return true;
}

static enum json_outcome walk_root(struct reader *reader, json_t *root)
{
	const struct list_options *options = reader->options;
	struct walk walk = { reader, .row = buffer_on(reader->row,
						      sizeof(reader->row)) };
	struct scope scope = { .chosen = !options->member_count };
	bool good;

	for (unsigned int i = 0; i < options->where_count; i++)
		walk.needed |= !options->where[i].column << i;
	if (json_is_array(json_object_get(root, "nftables")))
		good = row_refuse(reader, span_of("nftables"), FROM_NFT);
	else
		good = walk_value(&walk, root, &scope);
	json_decref(root);
	reader->is_object = false;
	reader->disabled = false;
	return good ? JSON_READ : JSON_STOPPED;
}

enum json_outcome json_read_document(struct reader *reader)
{
	struct buffer error = { reader->report->error, 0, LINES_ERROR_SIZE };
	struct span text;
	json_t *root;

	switch (document_read(reader->lines, JSON_DECODE_INT_AS_REAL, &text,
			      &root)) {
	case DOCUMENT_READ:
		reader->document = text;
		return walk_root(reader, root);
	case DOCUMENT_REFUSED:
		return JSON_STOPPED;
	case DOCUMENT_DOUBTFUL:
		error.length = strlen(error.text);
		if (reader->options->member_count) {
			buffer_add(&error, "; mend it, or leave out --field");
			return JSON_STOPPED;
		}
		buffer_add(&error,
			   ", so it was read line by line; check the result");
		doubt_demote(reader);
		reader->bad_json = true;
		break;
	case DOCUMENT_NONE:
		break;
	}
	return JSON_NONE;
}

enum json_outcome json_read_line(struct reader *reader, struct span text)
{
	json_t *root;

	if (!starts_like_json(text))
		return JSON_NONE;
	root = json_loadb(text.start, span_length(text),
			  JSON_DECODE_INT_AS_REAL | JSON_REJECT_DUPLICATES,
			  NULL);
	if (root)
		return walk_root(reader, root);
	row_refuse(
		reader, span_trim(text),
		"is not a whole JSON value, which a line must be for --field or --where NAME; mend it, as with 'jq -c'");
	return JSON_STOPPED;
}
