/* SPDX-License-Identifier: GPL-2.0 */
/* A file named on the command line, where "-" is standard input. */
#ifndef CUCKOOCTL_INPUT_H
#define CUCKOOCTL_INPUT_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include "text/buffer.h"

struct input {
	FILE *file;
	const char *name; /* for messages; it outlives the input */
	uint64_t size; /* 0 if unknown */
	bool regular; /* a file, and no pipe or device */
};

/* Adds @path, which if it is relative starts in @directory, unless that is NULL. */
void input_path(struct buffer *out, const char *path, const char *directory);
/* Returns an exit status. Standard input has one reader at a time. */
int input_open(struct input *input, const char *path);
void input_close(struct input *input);

/* Shows how far the reading is. */
void input_progress(const struct input *input, const char *verb,
		    uint64_t entries);

#endif
