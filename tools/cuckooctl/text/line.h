/* SPDX-License-Identifier: GPL-2.0 */
/* Lines of a batch or a saved state. Nothing here prints or exits. */
#ifndef CUCKOOCTL_LINE_H
#define CUCKOOCTL_LINE_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#define LINE_LENGTH_MAX (1 << 20)

enum line_result {
	LINE_READ,
	LINE_END,
	LINE_BAD
};

/* Zeroed at first. */
struct line {
	uint64_t number;
	char *text; /* without its line end, or a byte order mark */
	const char *fault; /* for LINE_BAD: a sentence */
	bool unfinished; /* its newline has not been seen */
	char buffer[LINE_LENGTH_MAX + 1];
};

/*
 * Returns as soon as a line has arrived, or is known to be bad. The call after
 * a bad line skips the rest of it. LINE_END may be an error: see ferror().
 */
enum line_result line_read(struct line *line, FILE *in);

#endif
