// SPDX-License-Identifier: GPL-2.0
/* Adding up the hours of the history. */
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>
#include "history/schema.h"

#define PATIENCE_MS 5000

static const char *column_text(sqlite3_stmt *query, int column)
{
	return (const char *)sqlite3_column_text(query, column) ?: "";
}

static int hours_read(sqlite3 *db, int64_t first, struct history_span *span)
{
	DECLARE_STATEMENT(query);
	int result = sqlite3_prepare_v2(
		db,
		"SELECT hour, packets, bytes, lost FROM hours WHERE hour >= ? ORDER BY hour",
		-1, &query, NULL);

	result = result ?: sqlite3_bind_int64(query, 1, first);
	while (!result && sqlite3_step(query) == SQLITE_ROW) {
		struct history_hour hour = { sqlite3_column_int64(query, 0),
					     { sqlite3_column_int64(query, 1),
					       sqlite3_column_int64(query, 2) },
					     sqlite3_column_int64(query, 3) };

		span->hours =
			array_grow(span->hours, span->count, sizeof(hour));
		span->hours[span->count++] = hour;
		amount_add(&span->all.amount, hour.amount);
		span->all.lost += hour.lost;
	}
	return result ?: sqlite3_reset(query);
}

/* It leaves out the texts, which would take most of the time and the memory. */
static int rows_read(sqlite3 *db, int64_t first, int kind,
		     struct totals *totals)
{
	DECLARE_STATEMENT(query);
	int result = sqlite3_prepare_v2(
		db,
		"SELECT key, packets, bytes, only, hour FROM totals WHERE kind = ? AND hour >= ? ORDER BY hour",
		-1, &query, NULL);

	result = result ?:
			  sqlite3_bind_text(query, 1, history_kind_names[kind],
					    -1, SQLITE_STATIC);
	result = result ?: sqlite3_bind_int64(query, 2, first);
	while (!result && sqlite3_step(query) == SQLITE_ROW) {
		struct total more = { column_text(query, 0),
				      "",
				      "",
				      "",
				      { sqlite3_column_int64(query, 1),
					sqlite3_column_int64(query, 2) },
				      sqlite3_column_int64(query, 3) };

		totals_add(totals, &more)->hour =
			sqlite3_column_int64(query, 4);
	}
	return result ?: sqlite3_reset(query);
}

/* Adds the first @count of @bare to @totals, each with the texts of its last hour. */
static int rows_describe(sqlite3 *db, int kind, struct totals *bare,
			 size_t count, struct totals *totals)
{
	DECLARE_STATEMENT(query);
	int result = sqlite3_prepare_v2(
		db,
		"SELECT set_name, entry, comment FROM totals WHERE kind = ? AND hour = ? AND key = ?",
		-1, &query, NULL);

	totals_keep_largest(bare, count);
	for (size_t i = 0; !result && i < bare->count; i++) {
		struct total row = bare->rows[i];

		sqlite3_bind_text(query, 1, history_kind_names[kind], -1,
				  SQLITE_STATIC);
		sqlite3_bind_int64(query, 2, row.hour);
		sqlite3_bind_text(query, 3, row.key, -1, SQLITE_STATIC);
		sqlite3_step(query);
		row.set = column_text(query, 0);
		row.entry = column_text(query, 1);
		row.comment = column_text(query, 2);
		totals_add(totals, &row);
		result = sqlite3_reset(query);
	}
	return result;
}

static int kind_read(sqlite3 *db, int64_t first, int kind, size_t rows,
		     struct history_span *span)
{
	struct totals bare __cleanup(totals_clear) = { SIZE_MAX };
	struct totals *totals = &span->totals[kind];
	int result;

	totals->most = SIZE_MAX;
	result = rows_read(db, first, kind, &bare) ?:
			 rows_describe(db, kind, &bare,
				       kind == HISTORY_SETS ? SIZE_MAX : rows,
				       totals);
	totals->all = kind == HISTORY_OUTBOUND ? bare.all : span->all.amount;
	return result;
}

int history_read(struct history *history, int64_t since, size_t rows,
		 struct history_span *span)
{
	int64_t first = since - HOUR + 1;
	int result;

	if (access(history->path, F_OK) && errno == ENOENT)
		return fail(
			"there is no history in %s; start one with 'systemctl enable --now cuckoo-record', or 'cuckooctl record'",
			history->path);
	result = schema_open(history, PATIENCE_MS) ?:
			 sqlite3_exec(history->db, "BEGIN", NULL, NULL, NULL);
	result = result ?: hours_read(history->db, first, span);
	for (int kind = 0; kind < HISTORY_KINDS && !result; kind++)
		result = kind_read(history->db, first, kind, rows, span);
	return result ? fail("cannot read %s: %s", history->path,
			     schema_fault(history, result)) :
			0;
}

void history_span_free(struct history_span *span)
{
	free(span->hours);
	for (int kind = 0; kind < HISTORY_KINDS; kind++)
		totals_clear(&span->totals[kind]);
}
