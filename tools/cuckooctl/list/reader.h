/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the formats share. Each cuts its file into rows of cells, and row.c has the one
 * rule that makes entries of a row. A bool is false once the reading has to stop.
 */
#ifndef CUCKOOCTL_LIST_READER_H
#define CUCKOOCTL_LIST_READER_H

#include "list/list.h"
#include "text/field.h"
#include "text/range.h"

/* As many addresses as the longest line can have. */
#define CELLS_MAX 8192

struct cell {
	struct span text; /* trimmed, and through clean_text() */
	struct span saved; /* as the file has it, for a comment */
	struct span name; /* from a header, a member or NAME=VALUE; or empty */
	bool hidden; /* it cannot be the key */
};

struct row {
	struct span line; /* for messages */
	struct span
		remark; /* after '#' or ';', which is the column after the last */
	struct entry entry; /* what the line says of its keys */
	bool sentence; /* its address is in the middle of one */
	bool names_hosts; /* as one of hosts.deny does, where "10." is a network */
	bool overfull; /* it has lost cells */
	bool filtered; /* the format has seen to the named columns of --where */
	struct span
		under; /* the name of the section or member that it stands in */
	size_t count;
	struct cell cells[CELLS_MAX];
};

struct reader {
	struct lines *lines;
	struct text_line line;
	const char *name;
	const struct list_options *options;
	struct list_report *report;
	list_sink *sink;
	void *context;
	enum list_format format;
	char separator; /* of a table */
	__u8 anchor; /* the field that shows that a row is meant as a key */

	uint64_t keyed; /* the rows so far that had a key */
	size_t key_column; /* of the last of them */
	uint64_t like_prefixes,
		like_ranges; /* those whose next cell may belong to the key */
	bool allows, denies; /* a row has */
	char section[TEXT_MAX], keyed_section[TEXT_MAX];
	char set_name[TEXT_MAX],
		header[TEXT_MAX]; /* among words: the last of each */
	char comment[2 * CUCKOO_TEXT_SIZE], attribute[CUCKOO_TEXT_SIZE];
	/* If set, it gets the entries in place of reader_emit(). */
	bool (*defer)(struct reader *reader, const struct entry *entry);

	/* What follows is large, and is not zeroed. */
	struct row row;
};

/* list.c */

bool reader_emit(struct reader *reader, const struct entry *entry);
void reader_tally(struct reader *reader, struct list_tally *tally,
		  struct span text);
/* For a line with no key, and for one that plainly means to have one. */
bool reader_skip(struct reader *reader, struct span text);
bool reader_break(struct reader *reader, struct span text, const char *why);

/* cell.c */

/* A host, a prefix or a range. Of a prefix, both ends are the prefix. */
struct network {
	struct address first, last;
	int port; /* or NO_PORT */
	bool cleared; /* it had host bits */
};

static inline bool network_is_host(const struct network *network)
{
	return !network->first.host_bits &&
	       !memcmp(&network->first, &network->last, sizeof(network->last));
}

/* These take only what is wholly such a value. */
bool cell_network(struct span text, struct network *network);
bool cell_ends(struct span first, struct span last, struct network *network);
/* Makes a host the prefix that @mask gives: a netmask, or with @length a number too. */
bool cell_mask(struct span mask, bool length, struct network *network);
/* For any field but an address. With @bare, a MAC may be 12 digits. */
bool cell_value(struct span text, __u8 field, bool bare,
		struct key_range *range);
bool cell_holds(struct span text, __u8 field);
/* NULL, or a phrase if it is plainly meant as a value. More is, if it stands @alone. */
const char *cell_broken(struct span text, __u8 field, bool alone);

/* clean.c */

/* Rewrites typography and defanging as ASCII, in place. Returns what is left. */
struct span clean_text(char *text, size_t length);
/* The first of the @characters outside double quotes, or the end. */
const char *find_unquoted(struct span text, const char *characters);
/* Where a line's comment starts, or its end. */
const char *find_comment(struct span line);
/* Takes the next line off the front of a file's start, without its comment. */
struct span next_line(struct span *head);

/* where.c */

/* The cell of a column, or NULL. */
const struct cell *row_cell(const struct row *row, struct span column);
bool column_is_named(struct span column);
bool name_equal(struct span one, struct span other);
/* Whether @value meets the @index-th condition: 1, 0, or -1 if it is no number to compare. */
int where_test(struct reader *reader, unsigned int index, struct span value);
/* Likewise for a row, and all the conditions. */
int where_passes(struct reader *reader, const struct row *row);

/* signature.c */

/* NULL, or a phrase on why a file with this line is no list. */
const char *signature_of_line(struct span line);
/* For a row with a key: NULL, or a phrase on why the key may not be meant. */
const char *signature_of_row(struct reader *reader, const struct row *row);
bool signature_allows(struct span word);
bool signature_is_off(struct span name, struct span value);
/* Notes whether a row allows or denies. Returns false once the file has done both. */
bool signature_weigh(struct reader *reader, const struct row *row, bool keyed);

/* row.c */

static inline struct row *row_start(struct reader *reader, struct span line)
{
	struct row *row = &reader->row;

	memset(row, 0, offsetof(struct row, cells));
	row->line = line;
	return row;
}

static inline struct cell *row_add(struct row *row, struct span text,
				   struct span name)
{
	row->overfull = row->count == CELLS_MAX;
	row->count -= row->overfull;
	row->cells[row->count] = (struct cell){ text, text, name };
	return &row->cells[row->count++];
}

bool row_is_empty(const struct row *row);
bool row_read(struct reader *reader, struct row *row);
/* For a format that has found the row's key itself, and has asked where_passes(). */
bool row_emit(struct reader *reader, struct row *row,
	      const struct key_range *keys, bool cleared);
/* A key of one address. */
bool row_emit_network(struct reader *reader, struct row *row,
		      const struct network *network);
/* The two cells of FIRST-LAST or ADDRESS/LENGTH. Returns that sign, or 0 for one cell. */
char column_cells(const struct row *row, struct span column,
		  const struct cell **cells);

/* The formats. A test looks at the start of the file. */

bool words_read(struct reader *reader);
bool words_read_line(struct reader *reader, char *text, size_t length);
/* Fills the reader's row from a line. Returns false if that is refused. */
bool words_split(struct reader *reader, char *text, size_t length);
/* Whether a word of @text is a value of @field. */
bool words_hold(struct span text, __u8 field);

/* Sets the separator, to the likeliest even if the file is no table. */
bool csv_test(struct reader *reader, struct span head);
bool csv_read(struct reader *reader);

bool registry_test(struct reader *reader, struct span head);
bool registry_read_row(struct reader *reader, struct row *row);

bool json_test(struct reader *reader, struct span head);
bool json_read(struct reader *reader);

bool mmdb_test(struct reader *reader, struct span head);
bool mmdb_read(struct reader *reader);

bool p2p_test(struct reader *reader, struct span head);
bool p2p_read(struct reader *reader);

bool firewalld_test(struct reader *reader, struct span head);
bool firewalld_read(struct reader *reader);

bool routeros_test(struct reader *reader, struct span head);
bool routeros_read(struct reader *reader);

#endif
