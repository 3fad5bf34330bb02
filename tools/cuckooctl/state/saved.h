/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The lines of a saved state, which docs/saved-state.md defines. Nothing here
 * prints or exits, or knows of the device.
 */
#ifndef CUCKOOCTL_SAVED_H
#define CUCKOOCTL_SAVED_H

#include "io/lines.h"
#include "state/state.h"

#define SAVED_MAGIC "cuckoo-state"
#define SAVED_VERSION 3
#define SAVED_HASH "siphash-2-4"
#define SAVED_SEED_SIZE 16
#define SAVED_DATA_MAX 4096 /* bytes on a "data" line */
#define SAVED_NEVER INT64_MAX
/* 2000-01-01. A file of an earlier date was saved by a clock that had not been set. */
#define SAVED_CLOCK_SET 946684800
#define SAVED_NOTE_LINE "#note"
#define SAVED_NEXT_LINE "#next" /* version 1 has an entry's comment there */

enum saved_item {
	SAVED_SET,
	SAVED_ENTRY,
	SAVED_DATA,
	SAVED_ATTACH,
	SAVED_END,
	SAVED_ERROR,
};

struct saved {
	struct lines *lines;
	struct text_line line;
	bool begun; /* the first line is read */
	int64_t date; /* of the saving, in seconds since 1970; -1 if it has none */
	uint64_t seen; /* the file's own words on this line */

	/* What has been read so far. Each attachment passes attach_conflict(). */
	struct state *state;
	struct wanted_set *set; /* the last, which entries and data belong to */

	/* SAVED_ENTRY: its timeout is 0, for the caller to work out. */
	struct entry entry;
	int64_t expires;
	/* From a "#next" line, for the entry with that key. */
	struct key commented;
	char comment[CUCKOO_TEXT_SIZE];

	/* SAVED_DATA: a filter's pieces come in order, and add up to @size. */
	__u8 seed[SAVED_SEED_SIZE];
	uint64_t size, offset;
	__u8 data[SAVED_DATA_MAX];
	size_t length;

	char error[LINES_ERROR_SIZE]; /* SAVED_ERROR: a sentence about line.number */
};

/* For a @saved and a @state that are all zeros. Returns false for want of memory. */
bool saved_open(struct saved *saved, struct state *state, FILE *in);
void saved_close(struct saved *saved);

/* Reads on to the next item. Do not call it after SAVED_END or SAVED_ERROR. */
enum saved_item saved_next(struct saved *saved);

/* For a struct cuckoo_note. */
extern const struct option_row saved_note_words[];

/* These add whole lines. @image is for a filter; @now is what the timeout counts from. */
void saved_format_set(struct buffer *out, const struct cuckoo_info *info,
		      const struct cuckoo_image *image);
void saved_format_entry(struct buffer *out, const __u8 *fields,
			const struct entry *entry, int64_t now);

#endif
