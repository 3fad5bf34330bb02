/* SPDX-License-Identifier: GPL-2.0 */
/* Aligned columns on standard output. */
#ifndef CUCKOOCTL_GRID_H
#define CUCKOOCTL_GRID_H

#include <linux/cuckoo.h>
#include <stdbool.h>
#include <stddef.h>
#include "util.h"

enum style {
	STYLE_PLAIN,
	STYLE_BOLD,
	STYLE_RED,
	STYLE_GREEN,
	STYLE_YELLOW
};

/* Empty unless the output is a terminal that takes colour. */
const char *style_code(enum style style);
enum style action_style(const struct cuckoo_action *action);

/* One character of a bar, that much full: from the bottom if it is @upright, or the left. */
const char *bar_cell(double fill, bool upright);

#define GRID_COLUMNS_MAX 12

struct grid {
	const char *align; /* 'l' or 'r' for each column */
	int indent;
	struct grid_cell *cells;
	size_t count;
};

/* Adds the next cell, which only the last column aligns if it is not ASCII. */
__printf(3, 4) void grid_cell(struct grid *grid, enum style style,
			      const char *format, ...);
/* Adds a row of headings, given with a '|' between them. */
void grid_headings(struct grid *grid, const char *headings);
/* Prints the cells, and frees them. */
void grid_print(struct grid *grid);

#endif
