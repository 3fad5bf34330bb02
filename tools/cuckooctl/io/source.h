/* SPDX-License-Identifier: GPL-2.0 */
/* The text of a list or a dump: a file, "-" or a URL, packed or not. */
#ifndef CUCKOOCTL_SOURCE_H
#define CUCKOOCTL_SOURCE_H

#include <limits.h>
#include "io/input.h"
#include "io/lines.h"
#include "text/buffer.h"

struct source {
	FILE *text;
	/* As it comes. The name of a URL is its scheme and host. */
	struct input input;
	char name[PATH_MAX];
	struct buffer fault;
	char fault_bytes[LINES_ERROR_SIZE];
};

/* A relative path starts in @directory, unless that is NULL. Returns an exit status. */
int source_open(struct source *source, const char *operand,
		const char *directory);
/*
 * Returns an exit status. Unless @whole it fails: with what went wrong in fetching
 * or unpacking, or else with the reader's @error if that is not empty.
 */
int source_close(struct source *source, bool whole, const char *error);

#endif
