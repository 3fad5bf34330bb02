/* SPDX-License-Identifier: GPL-2.0 */
/* Writing a file so that it is whole, old or new, whatever happens meanwhile. */
#ifndef CUCKOOCTL_REPLACE_H
#define CUCKOOCTL_REPLACE_H

#include <stdio.h>

typedef int file_fill_fn(FILE *out, const char *name);

/*
 * Gives @path what @fill writes. Links are followed, and the file keeps its owner
 * and mode; a new one is private. A second writer waits for the first. A
 * device, a pipe or an open descriptor is written to as it is. Both functions return
 * an exit status.
 */
int file_replace(const char *path, file_fill_fn *fill);

/* Says, by errno, why writing failed. */
int fail_write(const char *name);

#endif
