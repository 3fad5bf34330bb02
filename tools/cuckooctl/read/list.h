/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The list reader: a published file in, entries out, in constant memory.
 * It neither prints nor exits, and knows nothing of the device. It reads one
 * file at a time.
 */
#ifndef CUCKOOCTL_LIST_H
#define CUCKOOCTL_LIST_H

#include <stdio.h>
#include "read/lines.h"
#include "text/text.h"

struct list_options {
	__u8 fields[CUCKOO_FIELDS_MAX];
	bool prefixes; /* the set takes them */
	/* Counted from 1, one for each field; all 0 to find the key unaided. */
	unsigned int columns[CUCKOO_FIELDS_MAX];
	unsigned int mark_column;
	bool skip_bad;
	bool strict;
	bool attributes;
	bool counters; /* with attributes, take packets= and bytes= too */
};

/* Lines of one kind, and the first of them. */
struct list_tally {
	uint64_t count;
	const char *file;
	uint64_t line;
	char text[TEXT_MAX]; /* through text_quote() */
};

/* Zeroed by the caller; it adds up over the files of one load. */
struct list_report {
	uint64_t bytes;
	uint64_t entries; /* handed to the sink, duplicates included */
	struct key widest; /* host_bits is 0 if there was no prefix */
	struct list_tally skipped; /* lines with no candidate */
	struct list_tally bad; /* under skip_bad */
	struct list_tally cleared; /* prefixes that had host bits */
	char error[LINES_ERROR_SIZE]; /* one sentence, starting FILE:LINE */
};

/*
 * Gets each entry with the default action and timeout, unless its line names
 * its own. Returns false to stop the reading.
 */
typedef bool list_sink(void *context, const struct entry *entry, uint64_t line);

/*
 * Returns false when the list is refused, or with an empty report->error when
 * the sink stopped it. A list with no key is the caller's to refuse.
 */
bool list_read(FILE *in, const char *name, const struct list_options *options,
	       list_sink *sink, void *context, struct list_report *report);

#endif
