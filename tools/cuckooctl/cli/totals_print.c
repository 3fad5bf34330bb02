// SPDX-License-Identifier: GPL-2.0
#include "cli/grid.h"
#include "cli/shape.h"
#include "cli/totals_print.h"
#include "text/word.h"

static struct total rest_of(const struct totals *totals, size_t rows)
{
	return (struct total){ "other", "", "", "", totals_rest(totals, rows) };
}

static void text_cell(struct grid *grid, const char *text)
{
	DECLARE_BUFFER(shown, BUFFER_LINE);

	text_show(&shown, text);
	grid_cell(grid, STYLE_PLAIN, "%s", shown.text);
}

static void add_row(struct grid *grid, const struct totals *totals,
		    const struct total *row)
{
	text_cell(grid, row->key);
	grid_cell(grid, STYLE_PLAIN, "%s", COUNT(row->amount.packets));
	grid_cell(grid, STYLE_PLAIN, "%.1f%%",
		  100 * share(row->amount.packets, totals->all.packets));
	grid_cell(grid, STYLE_PLAIN, "%s", SIZE(row->amount.bytes));
	text_cell(grid, row->set);
	text_cell(grid, row->entry);
	text_cell(grid, row->comment);
}

void totals_print(const struct totals *totals, const char *heading, size_t rows)
{
	struct total rest = rest_of(totals, rows);
	struct grid grid = { .align = "lrrrlll" };

	grid_headings(&grid, heading);
	grid_headings(&grid, "PACKETS|SHARE|BYTES|SET|ENTRY|COMMENT");
	for (size_t i = 0; i < rows && i < totals->count; i++)
		add_row(&grid, totals, &totals->rows[i]);
	if (rest.amount.packets)
		add_row(&grid, totals, &rest);
	grid_print(&grid);
}

static json_t *row_json(const struct total *row)
{
	json_t *object = json_object();

	json_put(object, "key", json_text(row->key));
	json_put(object, "packets", json_count(row->amount.packets));
	json_put(object, "bytes", json_count(row->amount.bytes));
	json_put(object, "set", json_text(row->set));
	json_put(object, "entry", json_text(row->entry));
	json_put(object, "comment", json_text(row->comment));
	return object;
}

json_t *totals_json(const struct totals *totals, size_t rows)
{
	struct total rest = rest_of(totals, rows);
	json_t *array = allocated(json_array());

	for (size_t i = 0; i < rows && i < totals->count; i++)
		json_add(array, row_json(&totals->rows[i]));
	if (rest.amount.packets)
		json_add(array, row_json(&rest));
	return array;
}

const char *parse_rows(void *rows, const char *text)
{
	if (number_parse(text, INT32_MAX, rows) || !*(uint64_t *)rows)
		return "is not a number of entries; write one like 10";
	return NULL;
}
