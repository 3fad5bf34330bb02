/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The list reader while it reads a file. list.c takes it apart into lines, and
 * json.c a document; each gives rows to row.c, which finds their entries.
 */
#ifndef CUCKOOCTL_READER_H
#define CUCKOOCTL_READER_H

#include "list/parts.h"

#define SAMPLE_ROWS 100

/* What earlier rows of the file have shown. */
struct evidence {
	unsigned int stance; /* of the first row that had one */
	uint64_t stance_line;
	unsigned int length_column; /* by the header */
	unsigned int switch_column; /* likewise, "enabled" or "disabled" */
	const char *switch_name;
	unsigned int integer_column; /* it and the next may be a range */
	/* Of the first rows, those whose address has a range's other end beside it. */
	unsigned int sampled, halves, halves_column;
	/* Of the first rows of one address, those with its length in the next column. */
	unsigned int addresses, lengths;
	/* Keys under headings like "whitelist:", and the one that is open, if any. */
	uint64_t exempt, heading_line, heading_entries;
	size_t heading_indent;
	bool under_heading;
	/* Addresses that a hosts file has, and those of them that a name follows. */
	uint64_t placeholders, hosts, host_line;
	char host[TEXT_MAX];
};

/* A file may hold several sets or lists, each with its name. */
struct groups {
	char pending[TEXT_MAX]; /* named by a line that may start one */
	char current[TEXT_MAX];
	char first[TEXT_MAX]; /* that gave a key */
	bool lists; /* each line names its own */
	bool flagged; /* the file says that an X marks a disabled entry */
};

struct reader {
	const struct list_options *options;
	const char *name;
	list_sink *sink;
	void *context;
	struct list_report *report;
	struct lines *lines;
	unsigned int mask; /* of the key's fields */
	bool lone_address; /* the key is one address */
	bool by_columns; /* some option names a column */
	uint64_t entries_before; /* this file */
	struct evidence evidence;
	struct groups groups;
	struct span document; /* the JSON that the rows come from, if any */
	bool bad_json; /* it was meant as a document, but is read by lines */

	/* The row. */
	struct text_line line;
	char separator;
	unsigned int width; /* in columns, if they count */
	bool is_object; /* of JSON: no line, if it has no key */
	bool disabled;
	struct extras extras;

	struct tokens tokens;
	char row[LINES_LONGEST + 1], copy[LINES_LONGEST + 1];
};

/* These return false when the reading is to stop. */
bool row_read(struct reader *reader, struct span text);
bool row_emit(struct reader *reader, const struct entry *entry);
bool row_refuse(struct reader *reader, struct span token, const char *why);
/* Skips a row that has no key, unless that is refused. */
bool row_skip(struct reader *reader, struct span text);
/* Makes the line of @token the one that messages name. */
void row_locate(struct reader *reader, struct span token);

enum json_outcome {
	JSON_READ,
	JSON_STOPPED,
	JSON_NONE, /* the text is to be read by lines */
};

enum json_outcome json_read_document(struct reader *reader);
enum json_outcome json_read_line(struct reader *reader, struct span text);

/* Follows the lines that start a group. Returns false if the file is refused. */
bool groups_follow(struct reader *reader, struct span text);
/* The value that --where NAME= tests on this line. Its start may be NULL. */
struct span groups_value(const struct reader *reader, struct span text,
			 struct span name);
/* Refuses a key from a second group, unless --where chose it. */
bool groups_admit(struct reader *reader);

/* Says what to give, for a row with two candidates. Returns false. */
bool doubt_ambiguous(struct reader *reader, struct span text,
		     const struct finding *finding);
/* Gathers evidence from a row of a list of addresses; @finding is NULL if it has no key. */
void doubt_observe(struct reader *reader, struct span text,
		   const struct finding *finding);
/* Weighs it at the end. Returns false if the file is refused. */
bool doubt_conclude(struct reader *reader);
/* Turns the failure that was just written into the report's warning. */
void doubt_demote(struct reader *reader);

#endif
