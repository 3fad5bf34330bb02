/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The list reader: a published file in, entries out, in constant memory unless
 * it is a JSON document. It neither prints nor exits, and knows nothing of the
 * device. It reads one file at a time.
 */
#ifndef CUCKOOCTL_LIST_H
#define CUCKOOCTL_LIST_H

#include <stdio.h>
#include "io/lines.h"
#include "text/option.h"

#define LIST_CHOICES_MAX 16

/* Counted from 1. A range has its other end in @last, which is otherwise 0. */
struct list_column {
	unsigned int first, last;
};

/* --where: a column, or with 0 there a name, and the values that it may have. */
struct list_condition {
	unsigned int column;
	struct span name;
	struct span values; /* with commas between */
};

struct list_options {
	/* What the set is. */
	__u8 fields[CUCKOO_FIELDS_MAX];
	bool prefixes; /* it takes them */
	bool counters; /* with attributes, take packets= and bytes= too */

	/* One for each field; all 0 to find the key unaided. */
	struct list_column columns[CUCKOO_FIELDS_MAX];
	unsigned int mark_column, comment_column;
	struct list_condition where[LIST_CHOICES_MAX];
	unsigned int where_count;
	struct span members[LIST_CHOICES_MAX]; /* --field */
	unsigned int member_count;
	bool all;
	bool skip_bad;
	bool strict;
	bool attributes;
};

/* For a struct list_options. */
extern const struct option_row list_option_table[];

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
	struct key widest; /* host_bits is 0 if there was no prefix */
	struct list_tally skipped; /* lines with no candidate */
	struct list_tally bad; /* under skip_bad */
	struct list_tally cleared; /* prefixes that had host bits */
	struct list_tally allowed; /* lines that say "allow" of their key */
	/* Sentences that start FILE:LINE. A warning doubts a list that was read. */
	char warning[LINES_ERROR_SIZE];
	char error[LINES_ERROR_SIZE];
};

/*
 * Gets each entry with the default action and timeout, unless its line names
 * its own. In a JSON document @line is 0. Returns false to stop the reading.
 */
typedef bool list_sink(void *context, const struct entry *entry, uint64_t line);

/*
 * Returns false when the list is refused, or with an empty report->error when
 * the sink stopped it. A list with no key is the caller's to refuse.
 */
bool list_read(FILE *in, const char *name, const struct list_options *options,
	       list_sink *sink, void *context, struct list_report *report);

/* Whether the key's prefix covers so much of the Internet that it may be a typo. */
bool key_is_vast(const struct key *key, const __u8 *fields);

#endif
