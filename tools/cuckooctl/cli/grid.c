// SPDX-License-Identifier: GPL-2.0
#include <langinfo.h>
#include <locale.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include "cli/grid.h"
#include "io/message.h"

#define GUTTER 2

struct grid_cell {
	char *text;
	enum style style;
};

static bool takes_colour(void)
{
	const char *terminal = getenv("TERM") ?: "dumb";
	const char *refused = getenv("NO_COLOR") ?: "";

	return !*refused && strcmp(terminal, "dumb") && isatty(STDOUT_FILENO);
}

const char *style_code(enum style style)
{
	static const char *const codes[] = {
		[STYLE_PLAIN] = "\033[m",    [STYLE_BOLD] = "\033[1m",
		[STYLE_RED] = "\033[31m",    [STYLE_GREEN] = "\033[32m",
		[STYLE_YELLOW] = "\033[33m",
	};
	static int colour = -1;

	if (colour < 0)
		colour = takes_colour();
	return colour ? codes[style] : "";
}

enum style action_style(const struct cuckoo_action *action)
{
	switch (action->type) {
	case CUCKOO_ACTION_DROP:
	case CUCKOO_ACTION_REJECT:
		return STYLE_RED;
	case CUCKOO_ACTION_ACCEPT:
		return STYLE_GREEN;
	case CUCKOO_ACTION_MARK:
		return STYLE_YELLOW;
	default:
		return STYLE_PLAIN;
	}
}

static bool takes_utf8(void)
{
	locale_t locale = newlocale(LC_CTYPE_MASK, "", NULL);
	bool utf8 = locale && !strcmp(nl_langinfo_l(CODESET, locale), "UTF-8");

	if (locale)
		freelocale(locale);
	return utf8;
}

const char *bar_cell(double fill, bool upright)
{
	/* Unicode's block elements, by eighths. */
	static const char *const blocks[2][8] = {
		{ "\u258f", "\u258e", "\u258d", "\u258c", "\u258b", "\u258a",
		  "\u2589", "\u2588" },
		{ "\u2581", "\u2582", "\u2583", "\u2584", "\u2585", "\u2586",
		  "\u2587", "\u2588" },
	};
	static int utf8 = -1;

	if (utf8 < 0)
		utf8 = takes_utf8();
	if (fill <= 0)
		return " ";
	if (!utf8)
		return fill < 0.5 ? "." : "#";
	return blocks[upright][fill >= 1 ? 7 : (int)(fill * 8)];
}

void grid_cell(struct grid *grid, enum style style, const char *format, ...)
{
	va_list args;
	char *text;

	va_start(args, format);
	if (vasprintf(&text, format, args) < 0)
		text = NULL;
	va_end(args);
	grid->cells =
		array_grow(grid->cells, grid->count, sizeof(*grid->cells));
	grid->cells[grid->count++] =
		(struct grid_cell){ allocated(text), style };
}

void grid_headings(struct grid *grid, const char *headings)
{
	do {
		int length = strcspn(headings, "|");

		grid_cell(grid, STYLE_BOLD, "%.*s", length, headings);
		headings += length;
	} while (*headings++);
}

/* Blanks are owed until text follows them, so no line ends in any. */
static void print_row(const struct grid *grid, const struct grid_cell *cell,
		      const int *widths)
{
	int owed = grid->indent;

	for (size_t i = 0; grid->align[i]; i++, cell++) {
		int spare = widths[i] - strlen(cell->text);
		int before = grid->align[i] == 'r' ? spare : 0;

		owed += before;
		if (*cell->text) {
			printf("%*s%s%s%s", owed, "",
			       cell->style ? style_code(cell->style) : "",
			       cell->text,
			       cell->style ? style_code(STYLE_PLAIN) : "");
			owed = 0;
		}
		owed += spare - before + GUTTER;
	}
	putchar('\n');
}

void grid_print(struct grid *grid)
{
	size_t columns = strlen(grid->align);
	int widths[GRID_COLUMNS_MAX] = {};

	for (size_t i = 0; i < grid->count; i++) {
		int width = strlen(grid->cells[i].text);

		if (width > widths[i % columns])
			widths[i % columns] = width;
	}
	for (size_t i = 0; i + columns <= grid->count; i += columns)
		print_row(grid, &grid->cells[i], widths);
	while (grid->count)
		free(grid->cells[--grid->count].text);
	free(grid->cells);
	grid->cells = NULL;
}
