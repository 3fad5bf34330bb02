/* SPDX-License-Identifier: GPL-2.0 */
/* The text of a list or a dump: a file, "-" or a download, packed or not. */
#ifndef CUCKOOCTL_SOURCE_H
#define CUCKOOCTL_SOURCE_H

#include <limits.h>
#include "io/helper.h"
#include "io/input.h"
#include "io/lines.h"

/* What a URL gave. */
struct body {
	FILE *file; /* NULL if there is none */
	off_t start;
	bool unmarked; /* the protocol did not mark its end */
};

struct source {
	FILE *text;
	bool unmarked; /* nor does its packing */
	struct input input; /* as it comes */
	char name[PATH_MAX];
	struct helper unpacker;
	struct buffer fault;
	char fault_bytes[LINES_ERROR_SIZE];
};

/* A relative path starts in @directory, unless that is NULL. Returns an exit status. */
int source_open(struct source *source, const char *path, const char *directory);
/* Says nothing. If it leaves no source->text, closing tells why. */
void source_open_body(struct source *source, const struct body *body,
		      const char *name);

/* Returns whether all was read. @whole is the reader's word on that. */
bool source_drop(struct source *source, bool whole);
/* Likewise, as an exit status. It tells the fault in unpacking, or else the reader's @error. */
int source_close(struct source *source, bool whole, const char *error);

#endif
