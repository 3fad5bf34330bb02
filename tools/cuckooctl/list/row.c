// SPDX-License-Identifier: GPL-2.0
/*
 * The one rule for rows. The key is in the columns that were named. Or else it is the
 * row's one cell that is wholly a key; for several fields, such cells side by side.
 */
#include <sys/param.h>
#include "list/reader.h"
#include "text/model.h"

#define MASK_NAMES \
	"netmask mask subnet_mask subnetmask genmask prefixlen prefix_len prefix_length prefixlength masklen "
/* These are as often a packet's, or something else. */
#define DOUBTFUL_NAMES "len length bits cidr prefix "
#define PART \
	"has only a part of the key; mend it, or name the columns with --columns"
#define MIXED \
	"cannot mix allow and deny in one set; choose rows with --where or --field, and give each kind a set"

struct found {
	struct key_range keys;
	bool cleared;
	size_t first, end; /* its cells */
	const char *fault;
};

char column_cells(const struct row *row, struct span column,
		  const struct cell **cells)
{
	cells[0] = row_cell(row, column);
	cells[1] = NULL;
	for (const char *at = column.start; !cells[0] && at < column.end;
	     at++) {
		if (*at != '-' && *at != '/')
			continue;
		cells[0] = row_cell(row, span_between(column.start, at));
		cells[1] = row_cell(row, span_between(at + 1, column.end));
		if (cells[0] && cells[1])
			return *at;
		cells[0] = NULL;
	}
	return '\0';
}

bool row_is_empty(const struct row *row)
{
	for (size_t i = 0; i < row->count; i++)
		if (!span_empty(row->cells[i].text))
			return false;
	return true;
}

static bool is_lone_address(const struct reader *reader)
{
	return !reader->options->fields[1] &&
	       field_in(reader->anchor, ADDRESS_FIELDS);
}

/* A mask under its name. An address with host bits under it is that of an interface. */
static void take_named_mask(struct reader *reader, const struct row *row,
			    struct network *network, struct found *found)
{
	bool tabular = reader->format == LIST_CSV ||
		       reader->format == LIST_JSON;

	for (size_t i = 0; i < row->count && network_is_host(network); i++) {
		const struct cell *cell = &row->cells[i];
		struct network masked = *network;
		bool sure = span_among(cell->name, MASK_NAMES);

		if (!(sure || (tabular && !reader->options->columns->start &&
			       span_among(cell->name, DOUBTFUL_NAMES))) ||
		    !cell_mask(cell->text, true, &masked) || masked.cleared)
			continue;
		if (!sure && masked.first.host_bits)
			found->fault =
				"may have a prefix length beside its address; give --columns ADDRESS/LENGTH if so, and else --columns ADDRESS";
		*network = masked;
	}
}

static bool ends_at(const struct network *prefix, const struct address *end)
{
	struct address last = address_last(prefix->first);

	return !memcmp(&last, end, sizeof(last));
}

/* What follows a host may belong to it. Returns how many cells do. */
static size_t take_following(const struct row *row, size_t at,
			     struct network *network, struct found *found)
{
	struct span next = row->cells[at + 1].text;
	struct network wider = *network, range;

	if (span_among(next, "netmask mask prefixlen ") &&
	    at + 2 < row->count &&
	    cell_mask(row->cells[at + 2].text, true, &wider)) {
		*network = wider.cleared ? *network : wider;
		return 2;
	}
	if (cell_ends(row->cells[at].text, next, &range) &&
	    !network_is_host(&range)) {
		if (at && span_is(row->cells[at - 1].text, "range")) {
			*network = range;
			return 1;
		}
		if (at + 2 < row->count &&
		    cell_mask(row->cells[at + 2].text, true, &wider) &&
		    !wider.cleared && ends_at(&wider, &range.last)) {
			*network = wider;
			return 2;
		}
	}
	wider = *network;
	if (span_starts(next, "0.0.") && !span_is(next, "0.0.0.0") &&
	    cell_holds(next, CUCKOO_FIELD_SADDR))
		found->fault =
			"has a wildcard mask, as routers write them; write a prefix";
	/* 224.0.0.0 is as likely an address, and 0.0.0.0 more so. */
	if (!cell_mask(next, false, &wider) || span_starts(next, "0") ||
	    (wider.cleared && !span_starts(next, "255.")))
		return 0;
	*network = wider;
	return 1;
}

static bool set_network(const struct reader *reader, __u8 field,
			const struct network *network, struct found *found)
{
	if (network->first.host_bits &&
	    field != fields_first_address(reader->options->fields))
		found->fault =
			"has a prefix for an address that takes none; only a key's first does";
	found->cleared |= network->cleared;
	found->fault =
		found->fault ?:
			key_set_address(&found->keys.first, field, &network->first) ?:
			key_set_address(&found->keys.last, field,
					&network->last);
	return true;
}

/* Bare digits are a MAC where nothing else can be meant. */
static bool may_be_bare(const struct reader *reader, const struct row *row,
			size_t at)
{
	struct span name = row->cells[at].name;

	for (size_t i = 0; i < row->count; i++)
		if (cell_holds(row->cells[i].text, CUCKOO_FIELD_SMAC))
			return false;
	for (; !span_empty(name); name.start++)
		if (span_starts(name, "mac"))
			return true;
	return row->count == 1 || (reader->keyed ? at == reader->key_column :
						   reader->format == LIST_CSV);
}

static bool match_at(struct reader *reader, const struct row *row, size_t at,
		     struct found *found)
{
	const __u8 *fields = reader->options->fields;
	int port = NO_PORT;

	*found = (struct found){ .first = at };
	for (int i = 0; i < CUCKOO_FIELDS_MAX && fields[i]; i++, at++) {
		const struct cell *cell = &row->cells[at];
		struct network network;

		if (port != NO_PORT && field_in(fields[i], PORT_FIELDS)) {
			key_set_port(&found->keys.first, fields[i], port);
			key_set_port(&found->keys.last, fields[i], port);
			port = NO_PORT;
			at--;
			continue;
		}
		if (at == row->count || cell->hidden)
			return false;
		if (!field_in(fields[i], ADDRESS_FIELDS)) {
			bool bare = span_length(cell->text) == 12 &&
				    field_in(fields[i], MAC_FIELDS) &&
				    may_be_bare(reader, row, at);

			if (!cell_value(cell->text, fields[i], bare,
					&found->keys))
				return false;
			continue;
		}
		if (!cell_network(cell->text, &network))
			return false;
		port = network.port;
		if (!fields[1] && network_is_host(&network) &&
		    at + 1 < row->count)
			at += take_following(row, at, &network, found);
		if (fields[i] == fields_first_address(fields))
			take_named_mask(reader, row, &network, found);
		set_network(reader, fields[i], &network, found);
	}
	found->end = at;
	return true;
}

static bool pair_parse(char sign, const struct cell **cells,
		       struct network *network)
{
	if (sign == '-')
		return cell_ends(cells[0]->text, cells[1]->text, network);
	return cell_network(cells[0]->text, network) &&
	       network_is_host(network) &&
	       cell_mask(cells[1]->text, true, network);
}

static bool starts_with_digit(const struct cell *cell)
{
	return !span_empty(cell->text) && is_digit(*cell->text.start);
}

/* Returns 1, 0 if the column is absent or has no such value, or -1 if that is a fault. */
static int take_column(struct reader *reader, const struct row *row, int index,
		       struct found *found)
{
	const struct list_options *options = reader->options;
	__u8 field = options->fields[index];
	const struct cell *cells[2];
	char sign = column_cells(row, options->columns[index], cells);
	struct network network;
	struct key_range last = {};

	if (!cells[0])
		return 0;
	if (field == reader->anchor)
		found->first = cells[0] - row->cells;
	if (field_in(field, ADDRESS_FIELDS)) {
		if (sign ? !pair_parse(sign, cells, &network) :
			   !cell_network(cells[0]->text, &network))
			return -(sign && starts_with_digit(cells[0]) &&
				 (reader->keyed ||
				  starts_with_digit(cells[1]) ||
				  cell_holds(cells[0]->text, field)));
		take_named_mask(reader, row, &network, found);
		return set_network(reader, field, &network, found);
	}
	if (field_in(field, PORT_FIELDS) &&
	    cell_network(cells[0]->text, &network) && network.port != NO_PORT)
		return !key_set_port(&found->keys.first, field, network.port) &&
		       !key_set_port(&found->keys.last, field, network.port);
	if (field_in(field, PORT_FIELDS) && span_empty(cells[0]->text) &&
	    found->keys.first.proto &&
	    !cuckoo_proto_has_ports(found->keys.first.proto))
		return 1;
	if (!cell_value(cells[0]->text, field, true, &found->keys) ||
	    (sign && !cell_value(cells[1]->text, field, true, &last)))
		return 0;
	if (sign)
		key_copy_field(&found->keys.last, field, &last.last, field);
	return 1;
}

static bool take_extras(struct reader *reader, struct row *row)
{
	const struct list_options *options = reader->options;
	struct buffer text =
		buffer_on(reader->comment, sizeof(reader->comment));
	const struct cell *cell;
	struct span remark;
	const char *fault;
	uint64_t number;

	if (options->mark_column.start) {
		cell = row_cell(row, options->mark_column);
		if (!cell)
			return lines_refuse(reader->lines, row->line,
					    "has no mark; check --mark-column");
		buffer_printf(&text, "mark=%.*s", (int)span_length(cell->text),
			      cell->text.start);
		fault = action_parse(text.text, &row->entry.action);
		if (fault)
			return lines_refuse(reader->lines, cell->text, fault);
	}
	if (!options->comment_column.start)
		return true;
	cell = row_cell(row, options->comment_column);
	remark = cell ? cell->saved : (struct span){};
	if (!cell &&
	    span_number(options->comment_column, 10, UINT32_MAX, &number) &&
	    number == row->count + 1)
		remark = row->remark;
	buffer_cut(&text, 0);
	if (!span_empty(remark))
		buffer_put(&text, remark.start, span_length(remark));
	/* A spreadsheet's cell may have several lines, and a comment has one. */
	for (char *at = text.text; (at = strpbrk(at, "\n\t"));)
		*at = ' ';
	fault = comment_check(text.text);
	row->entry.comment = text.length ? text.text : row->entry.comment;
	return !fault || lines_refuse(reader->lines, remark, fault);
}

static bool emit_key(void *context, const struct key *key)
{
	struct reader *reader = context;
	struct entry *entry = &reader->row.entry;
	bool taken;

	entry->key = *key;
	taken = (reader->defer ?: reader_emit)(reader, entry);
	/* Of the entries that a range gives, the first has its counts. */
	entry->packets = 0;
	entry->bytes = 0;
	return taken;
}

static bool emit_found(struct reader *reader, struct row *row,
		       const struct found *found)
{
	const struct list_options *options = reader->options;
	struct span text = found->end == found->first + 1 ?
				   row->cells[found->first].text :
				   row->line;
	const struct key_range *keys = &found->keys;
	const char *fault =
		found->fault			      ?:
			signature_of_row(reader, row) ?:
			key_check(&keys->last, fields_mask(options->fields), options->prefixes) ?:
			range_check(keys, options->fields, options->prefixes);

	if (fault)
		return lines_refuse(reader->lines,
				    found->fault && reader->format !=
							    LIST_JSON ?
					    row->line :
					    text,
				    fault);
	if (reader->line.unfinished && keys->first.host_bits &&
	    !span_empty(text) && text.end[-1] == '.')
		return lines_refuse(
			reader->lines, text,
			"has no newline after it, so the file looks cut off; download it again");
	for (size_t i = 0; i < row->count; i++)
		if (signature_is_off(row->cells[i].name, row->cells[i].text))
			return reader_break(
				reader, text,
				"is an entry that is switched off; leave it out with --skip-bad");
	if (found->cleared && reader->line.unfinished)
		return lines_refuse(
			reader->lines, text,
			"has host bits and no newline after it, so the file looks cut off; download it again");
	if (found->cleared && key_is_wide(&keys->first))
		return reader_break(reader, text, WIDE_WITH_HOST_BITS);
	if (found->cleared)
		reader_tally(reader, &reader->report->cleared, text);
	if (!signature_weigh(reader, row, true))
		return lines_refuse(
			reader->lines, row->line,
			"is one of two kinds of line, and you " MIXED);
	reader->keyed++;
	reader->key_column = found->first;
	return take_extras(reader, row) &&
	       range_expand(keys, options->fields, options->prefixes, emit_key,
			    reader);
}

bool row_emit(struct reader *reader, struct row *row,
	      const struct key_range *keys, bool cleared)
{
	return emit_found(reader, row, &(struct found){ *keys, cleared });
}

bool row_emit_network(struct reader *reader, struct row *row,
		      const struct network *network)
{
	struct found found = {};

	if (!is_lone_address(reader))
		return lines_fail(
			reader->lines,
			"a file of the format '%s' has only networks; load it into a set whose key is one address",
			list_format_names[reader->format]);
	set_network(reader, reader->anchor, network, &found);
	return emit_found(reader, row, &found);
}

/* Counts the rows whose next cell would fit as the length or the end of their address. */
static void doubt_host(struct reader *reader, const struct row *row,
		       const struct found *found)
{
	const struct cell *cell = &row->cells[found->first];
	struct network network;

	if (!is_lone_address(reader) || found->first + 1 >= row->count ||
	    found->keys.first.host_bits ||
	    memcmp(&found->keys.first, &found->keys.last, sizeof(struct key)))
		return;
	if (reader->like_ranges == reader->keyed &&
	    cell_ends(cell->text, cell[1].text, &network) &&
	    network.first.bytes[0] == network.last.bytes[0])
		reader->like_ranges++;
	if (reader->like_prefixes == reader->keyed &&
	    span_empty(cell[1].name) && cell_network(cell->text, &network) &&
	    cell_mask(cell[1].text, true, &network) && !network.cleared &&
	    (network.first.host_bits || reader->keyed))
		reader->like_prefixes++;
}

/* Returns 1 if no cell is a broken key, -1 if one is and is passed over, or 0 to stop. */
static int check_broken(struct reader *reader, const struct row *row,
			size_t from, size_t to)
{
	for (size_t i = from; i < to; i++) {
		const struct cell *cell = &row->cells[i];
		bool alone = reader->format == LIST_CSV ?
				     reader->keyed && i == reader->key_column :
				     reader->format != LIST_JSON &&
					     (row->count == 1 ||
					      (i && row->names_hosts));
		const char *why =
			cell->hidden ?
				NULL :
				cell_broken(cell->text, reader->anchor, alone);

		if (why)
			return -reader_break(reader, cell->text, why);
	}
	return 1;
}

static bool read_keyless(struct reader *reader, const struct row *row,
			 size_t from, size_t to)
{
	int clear = check_broken(reader, row, from, to);

	if (clear <= 0)
		return clear;
	for (size_t i = from; i < to; i++) {
		const struct cell *cell = &row->cells[i];

		if (!cell->hidden && cell_holds(cell->text, reader->anchor) &&
		    (reader->keyed || reader->anchor != CUCKOO_FIELD_PROTO))
			return reader_break(reader, row->line, PART);
		if (reader->format == LIST_CSV && reader->keyed &&
		    i == reader->key_column &&
		    field_in(reader->anchor, ADDRESS_FIELDS | MAC_FIELDS) &&
		    words_hold(cell->text, reader->anchor))
			return reader_break(
				reader, cell->text,
				"has more than a key in the key's column; give it a cell of its own");
	}
	if (!signature_weigh(reader, row, false))
		return lines_refuse(reader->lines, row->line,
				    "follows lines that allow, and you " MIXED);
	return reader->format == LIST_JSON || reader_skip(reader, row->line);
}

static bool read_columns(struct reader *reader, struct row *row)
{
	struct found found = { .first = row->count };
	unsigned int count = fields_count(reader->options->fields), taken = 0;

	for (unsigned int i = 0; i < count; i++) {
		int result = take_column(reader, row, i, &found);

		if (result < 0)
			return reader_break(
				reader, row->line,
				"is not a range or a prefix in those columns; check --columns");
		taken += result;
	}
	if (taken < count)
		return read_keyless(reader, row, found.first,
				    MIN(found.first + 1, row->count));
	found.end = found.first + (count == 1);
	doubt_host(reader, row, &found);
	return emit_found(reader, row, &found);
}

static bool refuse_two(struct reader *reader, const struct row *row, size_t one,
		       size_t other)
{
	struct span first = row->cells[one].text,
		    second = row->cells[other].text;
	DECLARE_BUFFER(advice, TEXT_MAX);
	struct network range;

	if (other == one + 1 && cell_ends(first, second, &range) &&
	    reader->format != LIST_WORDS)
		buffer_printf(
			&advice,
			"give --columns %zu-%zu if they are the ends of a range, and else ",
			one + 1, other + 1);
	else if (is_lone_address(reader))
		buffer_add(
			&advice,
			"put a hyphen between the ends of a range, or else ");
	return lines_fail(
		reader->lines,
		"both '%s' and '%s' could be the key; %sname one with %s, or give --all if each is a key",
		QUOTED(first), QUOTED(second), advice.text,
		reader->format == LIST_JSON ? "--field" : "--columns");
}

static bool read_unaided(struct reader *reader, struct row *row)
{
	bool all = reader->options->all, any = false,
	     several = reader->options->fields[1];
	size_t stray = row->count;
	struct found found, next;
	int clear;

	/* In a table, other cells are free text. Words have no such bounds. */
	clear = all || (is_lone_address(reader) &&
			reader->format == LIST_WORDS) ?
			check_broken(reader, row, 0, row->count) :
			1;
	if (clear <= 0)
		return clear;
	for (size_t at = 0; at < row->count; at++) {
		if (!match_at(reader, row, at, &next)) {
			if (several &&
			    field_in(reader->anchor,
				     ADDRESS_FIELDS | MAC_FIELDS) &&
			    !row->cells[at].hidden &&
			    cell_holds(row->cells[at].text, reader->anchor))
				stray = at;
			continue;
		}
		if ((all || next.fault) && !emit_found(reader, row, &next))
			return false;
		if (!all && any &&
		    memcmp(&found.keys, &next.keys, sizeof(next.keys)))
			return refuse_two(reader, row, found.first, at);
		found = any ? found : next;
		any = true;
		at = next.end - 1;
	}
	if (!any)
		return read_keyless(reader, row, 0, row->count);
	if (stray < row->count)
		return lines_refuse(
			reader->lines, row->line,
			"has an address beside the key; name the key's columns with --columns");
	if (all)
		return true;
	if (row->sentence)
		return !reader->keyed ?
			       reader_skip(reader, row->line) :
			       reader_break(
				       reader, row->line,
				       "is a sentence, which gives no key; remove it, or name the key's place with --columns");
	doubt_host(reader, row, &found);
	return emit_found(reader, row, &found);
}

bool row_read(struct reader *reader, struct row *row)
{
	int passes = where_passes(reader, row);
	const struct cell *mark, *comment;

	if (row->overfull)
		return lines_fail(
			reader->lines,
			"the line has more than the limit of 8,192 cells; put each entry on a line of its own");
	if (passes < 0 && words_hold(row->line, reader->anchor))
		return reader_break(
			reader, row->line,
			"has no number for --where to compare; write one like 4 or 4.5");
	if (passes <= 0) {
		reader->report->passed_over++;
		return true;
	}
	if (reader->options->columns->start)
		return read_columns(reader, row);
	mark = row_cell(row, reader->options->mark_column);
	comment = row_cell(row, reader->options->comment_column);
	for (struct cell *cell = row->cells; cell < row->cells + row->count;
	     cell++)
		cell->hidden |= cell == mark || cell == comment ||
				span_among(cell->name, MASK_NAMES "version ");
	return read_unaided(reader, row);
}
