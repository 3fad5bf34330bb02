/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The list reader: a published file in, entries out, in flat memory. It neither prints
 * nor exits, and knows nothing of the device. docs/lists.md has each format's rule.
 */
#ifndef CUCKOOCTL_LIST_H
#define CUCKOOCTL_LIST_H

#include <stdio.h>
#include "io/lines.h"
#include "text/option.h"

#define LIST_CHOICES_MAX 16
#define LIST_VALUES_MAX 256 /* of one condition */

enum list_format {
	LIST_UNKNOWN,
	LIST_WORDS,
	LIST_CSV,
	LIST_JSON,
	LIST_MMDB,
	LIST_REGISTRY,
	LIST_P2P,
	LIST_FIREWALLD,
	LIST_ROUTEROS,
	LIST_FORMATS
};

extern const char *const list_format_names[LIST_FORMATS];

enum list_test {
	LIST_IS,
	LIST_IS_NOT,
	LIST_AT_LEAST,
	LIST_AT_MOST
};

/* --where. A column, here and below, is its number from 1 or its name. */
struct list_condition {
	struct span column;
	enum list_test test;
	struct span values; /* with commas between */
};

struct list_options {
	/* What the set is. */
	__u8 fields[CUCKOO_FIELDS_MAX];
	bool prefixes; /* it takes them */
	bool counters; /* with attributes, take packets= and bytes= too */

	enum list_format format; /* or it is told from the file's start */
	/* One for each field, which may be FIRST-LAST or ADDRESS/LENGTH; none to find the key. */
	struct span columns[CUCKOO_FIELDS_MAX];
	struct span mark_column, comment_column;
	struct list_condition where[LIST_CHOICES_MAX];
	unsigned int where_count;
	struct span members[LIST_CHOICES_MAX]; /* --field */
	unsigned int member_count;
	bool all;
	bool skip_bad;
	bool strict;
	bool attributes;
	bool unmarked; /* nothing but a newline says that the file is whole */
};

/* For a struct list_options. */
extern const struct option_row list_option_table[];
/* Returns NULL, or a sentence on why the options do not suit the key or each other. */
const char *list_options_check(const struct list_options *options);

/* Lines of one kind, and the first of them. */
struct list_tally {
	uint64_t count;
	char file[TEXT_MAX];
	uint64_t line;
	char text[TEXT_MAX]; /* through text_quote() */
};

/* Zeroed by the caller; it adds up over the files of one load. */
struct list_report {
	uint64_t entries; /* handed to the sink, duplicates included */
	uint64_t passed_over; /* rows, by --where */
	unsigned int formats; /* a bit for each */
	struct key widest; /* host_bits is 0 if there was no prefix */
	struct list_tally skipped; /* lines with no key */
	struct list_tally bad; /* under skip_bad */
	struct list_tally cleared; /* prefixes that had host bits */
	struct list_tally allowed; /* lines that say "allow" of their key */
	/* Which columns of --where a row has had, and which values. Zero it for other options. */
	struct list_matches {
		bool column, values[LIST_VALUES_MAX];
	} matches[LIST_CHOICES_MAX];
	/* Sentences that start FILE:LINE. A warning doubts a list that was read. */
	char warning[LINES_ERROR_SIZE];
	char error[LINES_ERROR_SIZE];
};

/*
 * Gets each entry with the default action and timeout, unless its line names its own.
 * Where there are no lines, @line is 0. Returns false to stop the reading.
 */
typedef bool list_sink(void *context, const struct entry *entry, uint64_t line);

/*
 * Returns false when the list is refused, or with an empty report->error when the sink
 * stopped it. A list with no key is the caller's to refuse. One is read at a time.
 */
bool list_read(FILE *in, const char *name, const struct list_options *options,
	       list_sink *sink, void *context, struct list_report *report);

/* After the last file: adds a sentence if no row had a column or a value of --where. */
bool list_lacks_value(struct buffer *out, const struct list_options *options,
		      const struct list_report *report);

#endif
