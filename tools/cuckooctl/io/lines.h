/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A text file as lines. They end in LF, CRLF or CR. A byte order mark is
 * dropped, and UTF-16 that has one becomes UTF-8. Nothing here prints or exits.
 */
#ifndef CUCKOOCTL_LIST_LINES_H
#define CUCKOOCTL_LIST_LINES_H

#include <stdio.h>
#include "text/span.h"
#include "util.h"

#define LINES_LONGEST (64 * 1024)
#define LINES_LONGEST_LIVE (1024 * 1024)
#define LINES_LARGEST (16ULL << 30)
#define LINES_TOO_LARGE "the file is larger than the limit of 16 GiB; split it"
#define LINES_ERROR_SIZE 1024

struct text_line {
	/* Terminated. The caller may rewrite it, until it takes the next one. */
	char *text;
	size_t length;
	uint64_t number;
	bool unfinished; /* the file ends with no newline */
};

struct lines;

/*
 * For a list, which is read in large blocks. A failure is written to @error, of
 * LINES_ERROR_SIZE bytes, as one sentence that starts with NAME:LINE. Returns NULL
 * for want of memory.
 */
struct lines *lines_open(FILE *in, const char *name, char *error);
/*
 * For commands: each line is given as soon as it has arrived, and there may be
 * no end to them. A CR alone is a failure. A failure's sentence names no place.
 */
struct lines *lines_open_live(FILE *in, char *error);
void lines_close(struct lines *lines);

/*
 * Returns false at the end, with an empty error, and on failure, with the line's
 * number. The call after a bad line skips the rest of it; after a failure to
 * read comes the end.
 */
bool lines_next(struct lines *lines, struct text_line *line);

/*
 * Shows what is yet to be taken: at least @size bytes, unless the file ends
 * first. It lasts until the next call. Returns false on failure.
 */
bool lines_peek(struct lines *lines, size_t size, struct span *text);

/* Takes the next block, for a file that has no lines. Returns false as lines_next() does. */
bool lines_take(struct lines *lines, struct span *block);

/* Writes a failure at the line last taken, and returns false. */
__printf(2, 3) bool lines_fail(struct lines *lines, const char *format, ...);
/* Likewise, for "'TOKEN' PHRASE". */
bool lines_refuse(struct lines *lines, struct span token, const char *phrase);
uint64_t lines_number(const struct lines *lines);
/* Names another line in the next failure; 0 names none. */
void lines_blame(struct lines *lines, uint64_t number);

#endif
