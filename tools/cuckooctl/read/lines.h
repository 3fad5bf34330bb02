/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A text file as lines, read in large blocks. Lines end in LF, CRLF or CR. A
 * byte order mark is dropped, and UTF-16 that has one becomes UTF-8.
 */
#ifndef CUCKOOCTL_LIST_LINES_H
#define CUCKOOCTL_LIST_LINES_H

#include <stdio.h>
#include "text/span.h"
#include "util.h"

#define LINES_LONGEST (64 * 1024)
#define LINES_LARGEST (16ULL << 30)
#define LINES_ERROR_SIZE 1024

struct text_line {
	/* The caller may rewrite it in place, until it takes the next one. */
	char *text;
	size_t length;
	uint64_t number;
	bool unfinished; /* the file ends with no newline */
};

struct lines;

/*
 * *@bytes grows as the file is read. A failure is written as one sentence to
 * @error, which has LINES_ERROR_SIZE bytes and is otherwise left empty. Returns
 * NULL on failure. One file can be open at a time.
 */
struct lines *lines_open(FILE *in, const char *name, uint64_t *bytes,
			 char *error);
/* Returns false at the end, and on failure. */
bool lines_next(struct lines *lines, struct text_line *line);
/* Writes a failure at the line last taken, and returns false. */
__printf(2, 3) bool lines_fail(struct lines *lines, const char *format, ...);
/* Likewise, for "'TOKEN' PHRASE". */
bool lines_refuse(struct lines *lines, struct span token, const char *phrase);
void lines_close(struct lines *lines);

#endif
