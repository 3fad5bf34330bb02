/* SPDX-License-Identifier: GPL-2.0 */
/* A file with a command on each line: a batch, or a description. */
#ifndef CUCKOOCTL_SCRIPT_H
#define CUCKOOCTL_SCRIPT_H

#include "state/args.h"
#include "io/input.h"
#include "io/lines.h"

struct script {
	struct input input;
	struct lines *lines;
	struct text_line line;
	char **words; /* they lie in the line */
	int count;
	char error[LINES_ERROR_SIZE]; /* why the line has no words, or empty */
};

/* Returns an exit status. */
int script_open(struct script *script, const char *path);
void script_close(struct script *script);

/* Takes the next line that has words or an error. Messages then name its place. */
bool script_next(struct script *script);

#endif
