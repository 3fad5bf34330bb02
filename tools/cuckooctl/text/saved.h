/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The parser of a saved state, which docs/saved-state.md defines. It neither
 * prints nor exits, and knows nothing of the device.
 */
#ifndef CUCKOOCTL_SAVED_H
#define CUCKOOCTL_SAVED_H

#include "text/line.h"
#include "text/model.h"

#define SAVED_MAGIC "cuckoo-state"
#define SAVED_VERSION "1"
#define SAVED_HASH "siphash-2-4"
#define SAVED_SEED_SIZE 16
#define SAVED_DATA_MAX 4096 /* bytes on a "data" line */
#define SAVED_NEVER INT64_MAX

enum saved_item {
	SAVED_SET,
	SAVED_ENTRY,
	SAVED_DATA,
	SAVED_ATTACH,
	SAVED_END,
	SAVED_ERROR,
};

/* Zeroed at first, but for @in. Large: keep it off the stack. */
struct saved {
	FILE *in;
	struct line line;
	int64_t date; /* of the saving, in seconds since 1970 */
	uint64_t seen; /* the file's own words on this line */

	/* Those so far. Entries and data belong to the last. */
	struct cuckoo_define_ext sets[CUCKOO_SETS_MAX];
	size_t set_count;

	/* SAVED_ENTRY: its timeout is 0, for the caller to work out. */
	struct entry entry;
	int64_t expires;

	/* SAVED_DATA: a filter's pieces come in order, and add up to @size. */
	__u8 seed[SAVED_SEED_SIZE];
	uint64_t size, offset;
	__u8 data[SAVED_DATA_MAX];
	size_t length;

	/* Those so far. Each is of a set in @sets, and passes attach_check(). */
	struct cuckoo_attach_ext attachments[CUCKOO_ATTACHMENTS_MAX];
	size_t attachment_count;

	char error[512]; /* SAVED_ERROR: a sentence about line.number */
};

/* Reads on to the next item. Do not call it after SAVED_END or SAVED_ERROR. */
enum saved_item saved_next(struct saved *saved);

/* The set of that name among those read so far, or NULL. */
const struct cuckoo_define_ext *saved_find(const struct saved *saved,
					   const char *name);

/* "2030-01-31T12:00:00Z", into TEXT_MAX bytes. Returns its length. */
size_t date_format(char *out, int64_t date);

#endif
