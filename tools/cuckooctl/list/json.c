// SPDX-License-Identifier: GPL-2.0
/*
 * The format "json": one document or several, read as a stream. The plain members of an
 * object are a row, and so are the values of an array that is in an array. Any other
 * value of an array is a row by itself, as is a member whose name is a key.
 */
#include <stdlib.h>
#include <sys/param.h>
#include <yajl/yajl_parse.h>
#include "io/document.h"
#include "list/reader.h"

#define NO_MEMORY "there is no memory to read the file"
#define DEPTH_MAX 2048
#define VALUE_MAX (16 << 20) /* YAJL holds a value whole */
#define TEXTS_MAX (1 << 20) /* of the members of all open objects */
#define ROW_MAX 1024 /* cells; a larger object makes several rows */
/* Keys that wait for a member of --where that comes after them. */
#define WAITING_MAX 200000

struct frame {
	bool object, tuple;
	bool wanted; /* it is in a member of --field */
	bool off; /* it is switched off */
	struct span name; /* of the member that it is, or is in */
	size_t first_cell, first_waiting;
	size_t own_text, first_text; /* where its name is, and its members */
	uint64_t keyed; /* the reader's, when it began */
	unsigned int seen, met; /* the conditions that its members bear on */
};

struct waiting {
	struct entry entry;
	unsigned int undecided;
};

struct json {
	struct reader *reader;
	yajl_handle parser;
	struct span block;
	const char *counted; /* lines, up to here in the block */
	uint64_t line, quiet; /* the second: bytes since the last value */
	unsigned int named, negated; /* conditions */
	unsigned int undecided; /* of the row being read */
	int deepest[LIST_CHOICES_MAX]; /* where each has been seen */
	size_t waiting_count;
	int depth;
	uint64_t documents; /* that have ended */
	bool failed; /* one reports an error, as a row of JSON lines may without harm */
	size_t cell_count, text_length;
	struct span member;
	struct frame frames[DEPTH_MAX + 1];
	struct cell cells[CELLS_MAX];
	char texts[TEXTS_MAX];
	struct waiting waiting[];
};

static struct json *json; /* of the one file that is being read */

static void count_lines(const char *end)
{
	while (json->counted < end &&
	       (json->counted =
			memchr(json->counted, '\n', end - json->counted))) {
		json->counted++;
		json->line++;
	}
	json->counted = end;
	lines_blame(json->reader->lines, json->line);
}

/* A text that is too long for any key or comment is cut. */
static struct span keep_text(const void *text, size_t length)
{
	char *copy = json->texts + json->text_length;

	length = MIN(length, MIN(2 * TEXT_MAX,
				 sizeof(json->texts) - json->text_length - 1));
	memcpy(copy, text, length);
	copy[length] = '\0';
	json->text_length +=
		length + (json->text_length + length + 1 < sizeof(json->texts));
	return span_between(copy, copy + length);
}

static bool is_wanted(const struct frame *frame, struct span name)
{
	const struct list_options *options = json->reader->options;

	for (unsigned int i = 0; i < options->member_count; i++)
		if (name_equal(options->members[i], name))
			return true;
	return frame->wanted;
}

/* "country.code" is the member "code" of a member "country". */
static bool path_ends_in(struct span path, struct span name,
			 const struct frame *frame)
{
	const char *dot = memrchr(path.start, '.', span_length(path));

	if (name_equal(path, name))
		return true;
	while (frame > json->frames && !frame->object)
		frame--;
	return dot && frame > json->frames &&
	       name_equal(span_between(dot + 1, path.end), name) &&
	       path_ends_in(span_between(path.start, dot), frame->name,
			    frame - 1);
}

/* A value in an array, such as one of several tags, bears on the object around that. */
static void test_member(struct frame *frame, struct span name,
			struct span value)
{
	const struct list_options *options = json->reader->options;

	while (frame > json->frames && !frame->object)
		frame--;
	for (unsigned int i = 0; i < options->where_count; i++) {
		unsigned int bit = 1U << i & json->named;
		bool met;

		if (!bit ||
		    !path_ends_in(options->where[i].column, name, frame))
			continue;
		met = where_test(json->reader, i, value) > 0;
		if (frame->seen & bit)
			met = bit & json->negated ? met && frame->met & bit :
						    met || frame->met & bit;
		frame->seen |= bit;
		frame->met = met ? frame->met | bit : frame->met & ~bit;
		json->deepest[i] = MAX(json->deepest[i], frame - json->frames);
	}
}

static bool defer_entry(struct reader *reader, const struct entry *entry)
{
	struct waiting *waiting = json->waiting + json->waiting_count;

	if (!json->undecided)
		return reader_emit(reader, entry);
	if (json->waiting_count++ == WAITING_MAX) {
		json->waiting_count--;
		return lines_fail(
			reader->lines,
			"over 200,000 keys come before a member that --where names; check its name, or choose with jq");
	}
	*waiting = (struct waiting){ *entry, json->undecided };
	waiting->entry.comment = entry->comment ? strdup(entry->comment) : NULL;
	return true;
}

/* Settles the keys that wait within an object that has ended, or with depth 0 all. */
static bool decide_waiting(const struct frame *frame)
{
	unsigned int absent = frame == json->frames ? json->named : 0;
	size_t kept = frame->first_waiting;
	bool good = true;

	/* What other objects have at this depth will not come from further out. */
	for (int i = 0; i < LIST_CHOICES_MAX; i++)
		absent |= json->deepest[i] >= frame - json->frames ? 1U << i :
								     0;
	absent &= ~frame->seen;
	for (size_t i = kept; i < json->waiting_count; i++) {
		struct waiting waiting = json->waiting[i];
		bool fails = waiting.undecided & ((frame->seen & ~frame->met) |
						  (absent & ~json->negated));

		waiting.undecided &= ~(frame->seen | absent);
		if (waiting.undecided && !fails) {
			json->waiting[kept++] = waiting;
			continue;
		}
		json->reader->report->passed_over += fails;
		good = good &&
		       (fails || reader_emit(json->reader, &waiting.entry));
		free((char *)waiting.entry.comment);
	}
	json->waiting_count = kept;
	return good;
}

/* Reads the cells from @first on as a row of @frame, and drops them. */
static bool end_row(const struct frame *frame, size_t first)
{
	size_t count = json->cell_count - first;
	struct row *row;

	json->cell_count = first;
	json->undecided = json->named;
	for (const struct frame *at = frame; at > json->frames; at--) {
		if (json->undecided & at->seen & ~at->met) {
			json->reader->report->passed_over += !!count;
			return true;
		}
		json->undecided &= ~at->seen;
	}
	if (!count)
		return true;
	row = row_start(json->reader, json->cells[first].text);
	row->count = count;
	row->filtered = true;
	memcpy(row->cells, json->cells + first, count * sizeof(*row->cells));
	for (const struct frame *at = frame;
	     at > json->frames && !json->reader->options->member_count; at--)
		if (span_empty(row->under) || signature_allows(at->name))
			row->under = at->name;
	if (frame->off)
		row_add(row, span_of("true"), span_of("disabled"));
	count_lines(json->block.start + yajl_get_bytes_consumed(json->parser));
	return row_read(json->reader, row);
}

static void add_cell(struct span saved, struct span name, bool wanted)
{
	struct span text = keep_text(saved.start, span_length(saved));

	text = clean_text((char *)text.start, span_length(text));
	json->cells[json->cell_count++] =
		(struct cell){ text, saved, name, !wanted };
}

static bool is_key(struct span name)
{
	return field_in(json->reader->anchor, ADDRESS_FIELDS | MAC_FIELDS) &&
	       cell_holds(name, json->reader->anchor);
}

static bool reports_error(struct span name, struct span value)
{
	if (span_among(name, "error errors "))
		return !span_empty(value) && !span_among(value, "false 0 ");
	return (span_among(name, "success ok ") && span_is(value, "false")) ||
	       (span_is(name, "status") &&
		span_among(value, "error fail failed "));
}

/* The answer of an API that has failed may well quote the caller's address. */
static bool check_member(struct span name, struct span value)
{
	if (json->depth == 1 && span_is(name, "nftables"))
		return lines_fail(
			json->reader->lines,
			"the JSON is from nft, which a list cannot stand for; use 'cuckooctl import'");
	if (json->depth == 1)
		json->failed |= reports_error(name, value);
	return true;
}

static int take_value(const void *text, size_t length)
{
	struct frame *frame = &json->frames[json->depth];
	struct span name = frame->object ? json->member : frame->name;
	bool keyed = frame->object && is_key(name),
	     single = keyed || (!frame->object && !frame->tuple);
	size_t first = json->cell_count, mark = json->text_length;
	struct span value = keep_text(text, length);
	bool good;

	json->quiet = 0;
	json->failed |= json->depth == 2 && span_is(frame->name, "errors");
	if (frame->object && !check_member(name, value))
		return false;
	test_member(frame, name, value);
	frame->off |= frame->object && signature_is_off(name, value);
	if (keyed)
		add_cell(name, frame->name, frame->wanted);
	add_cell(value, name, !keyed && is_wanted(frame, name));
	if (!single && json->cell_count - frame->first_cell < ROW_MAX &&
	    json->cell_count + 4 < CELLS_MAX &&
	    json->text_length < TEXTS_MAX - 8 * TEXT_MAX)
		return true;
	good = end_row(frame, single ? first : frame->first_cell);
	json->text_length = !single ? frame->first_text :
			    keyed   ? (size_t)(name.start - json->texts) :
				      mark;
	return good;
}

static int on_null(void *unused)
{
	return take_value("", 0);
}

static int on_boolean(void *unused, int value)
{
	return take_value(value ? "true" : "false", value ? 4 : 5);
}

static int on_number(void *unused, const char *text, size_t length)
{
	return take_value(text, length);
}

static int on_string(void *unused, const unsigned char *text, size_t length)
{
	return take_value(text, length);
}

static int on_name(void *unused, const unsigned char *text, size_t length)
{
	json->member = keep_text(text, length);
	return true;
}

static int open_frame(bool object)
{
	struct frame *outer = &json->frames[json->depth], *frame = outer + 1;
	struct span name = outer->object ? json->member : outer->name;

	json->quiet = 0;
	if (json->depth == DEPTH_MAX || json->cell_count + 8 >= CELLS_MAX)
		return lines_fail(
			json->reader->lines,
			"the JSON is nested past the limit of 2,048 levels; check the download");
	json->failed |= json->depth == 2 && span_is(outer->name, "errors");
	if (outer->object && !check_member(name, span_of(object ? "{" : "")))
		return false;
	json->depth++;
	*frame = (struct frame){
		.object = object,
		.tuple = !object && !outer->object && outer > json->frames,
		.wanted = is_wanted(outer, name),
		.off = outer->off,
		.name = name,
		.first_cell = json->cell_count,
		.first_waiting = json->waiting_count,
		.keyed = json->reader->keyed,
	};
	if (outer->object && is_key(name)) {
		frame->name = outer->name;
		add_cell(name, outer->name, frame->wanted);
	}
	frame->first_text = json->text_length;
	frame->own_text = outer->object ? (size_t)(name.start - json->texts) :
					  json->text_length;
	return true;
}

static int on_object(void *unused)
{
	return open_frame(true);
}

static int on_array(void *unused)
{
	return open_frame(false);
}

static int on_end(void *unused)
{
	struct frame *frame = &json->frames[json->depth], *outer = frame - 1;
	bool good = end_row(frame, frame->first_cell) &&
		    (!frame->object || decide_waiting(frame));

	/* An object that has no key of its own describes the one around it. */
	if (outer->object && json->reader->keyed == frame->keyed &&
	    frame->first_waiting == json->waiting_count &&
	    !is_key(span_of(json->texts + frame->own_text))) {
		outer->met |= frame->met & ~outer->seen;
		outer->seen |= frame->seen;
		for (int i = 0; i < LIST_CHOICES_MAX; i++)
			json->deepest[i] -= frame->seen >> i & 1 &&
					    json->deepest[i] == json->depth;
	}
	json->text_length = frame->own_text;
	json->documents += !--json->depth;
	return good && (json->depth || decide_waiting(json->frames));
}

static bool refuse_syntax(bool cut_off)
{
	unsigned char *detail = yajl_get_error(json->parser, 0, NULL, 0);
	struct span text = span_of((char *)detail ?: "");

	text.end = span_find(text, '\n') ?: text.end;
	if (cut_off)
		lines_fail(
			json->reader->lines,
			"the JSON stops short, so the file looks cut off; download it again");
	else
		lines_fail(
			json->reader->lines,
			"the file is not valid JSON (%s); mend it, or download it again",
			QUOTED(text));
	yajl_free_error(json->parser, detail);
	return false;
}

static bool is_comment(struct span text)
{
	return span_starts(text, "#") || span_starts(text, "//");
}

/* Comments may come first. */
bool json_test(struct reader *reader, struct span head)
{
	while (is_comment(head))
		head.start = (span_find(head, '\n') ?: head.end - 1) + 1;
	return starts_like_json(head);
}

static bool parse_blocks(struct reader *reader)
{
	struct text_line comment;
	yajl_status status;

	while (lines_peek(reader->lines, 2, &json->block) &&
	       is_comment(json->block) && lines_next(reader->lines, &comment))
		json->line++;
	while (!*reader->report->error &&
	       lines_take(reader->lines, &json->block)) {
		json->counted = json->block.start;
		json->quiet += span_length(json->block);
		if (json->quiet > VALUE_MAX)
			return lines_fail(
				reader->lines,
				"a value of the JSON is longer than the limit of 16 MiB; check the download");
		status = yajl_parse(json->parser,
				    (const unsigned char *)json->block.start,
				    span_length(json->block));
		count_lines(status ?
				    json->block.start + yajl_get_bytes_consumed(
								json->parser) :
				    json->block.end);
		if (status)
			return status == yajl_status_error &&
			       refuse_syntax(false);
	}
	json->block = span_of(" ");
	json->counted = json->block.end;
	if (*reader->report->error)
		return false;
	/* The last digits of a number would otherwise be taken as they stand. */
	if (json->depth)
		return refuse_syntax(true);
	if (json->failed && json->documents == 1)
		return lines_fail(
			reader->lines,
			"the JSON reports an error, and is no list; check the URL and its key");
	status = yajl_complete_parse(json->parser);
	return !status || (status == yajl_status_error && refuse_syntax(true));
}

bool json_read(struct reader *reader)
{
	static const yajl_callbacks callbacks = {
		.yajl_null = on_null,
		.yajl_boolean = on_boolean,
		.yajl_number = on_number,
		.yajl_string = on_string,
		.yajl_start_map = on_object,
		.yajl_map_key = on_name,
		.yajl_end_map = on_end,
		.yajl_start_array = on_array,
		.yajl_end_array = on_end,
	};
	const struct list_options *options = reader->options;
	bool good;

	/* Only the pages that are used take memory. */
	json = calloc(1,
		      sizeof(*json) + (options->where_count ? WAITING_MAX : 1) *
					      sizeof(*json->waiting));
	if (!json)
		return lines_fail(reader->lines, NO_MEMORY);
	json->reader = reader;
	json->line = 1;
	json->frames->wanted = !options->member_count;
	for (unsigned int i = 0; i < options->where_count; i++) {
		json->named |= column_is_named(options->where[i].column) << i;
		json->negated |= (options->where[i].test == LIST_IS_NOT) << i;
	}
	json->parser = yajl_alloc(&callbacks, NULL, NULL);
	good = json->parser;
	if (good) {
		reader->defer = defer_entry;
		yajl_config(json->parser, yajl_allow_multiple_values, 1);
		yajl_config(json->parser, yajl_dont_validate_strings, 1);
		good = parse_blocks(reader);
		yajl_free(json->parser);
	} else {
		lines_fail(reader->lines, NO_MEMORY);
	}
	while (json->waiting_count)
		free((char *)json->waiting[--json->waiting_count].entry.comment);
	free(json);
	return good;
}
