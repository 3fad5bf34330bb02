// SPDX-License-Identifier: GPL-2.0
/* Adding to the history, keeping it small, and rescuing it. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>
#include "history/schema.h"

/* Events wait meanwhile, and a write that fails is tried again. */
#define PATIENCE_MS 200

/* The hours go by the order of their writing, so that no wrong clock sweeps them away. */
#define HOURS_KEPT (30 * 24 + 1)
/* The rows of each kind in the hour that is being written, and in a closed one. */
#define OPEN_ROWS 10000
static const int closed_rows[HISTORY_KINDS] = { CUCKOO_SETS_MAX, 1000, 250,
						250 };

/* Runs one statement, with ?1 and ?2, and ?3 the name of @kind. */
static int run(sqlite3 *db, const char *text, int64_t first, int64_t second,
	       int kind)
{
	DECLARE_STATEMENT(statement);
	int result = sqlite3_prepare_v2(db, text, -1, &statement, NULL);

	if (result)
		return result;
	sqlite3_bind_int64(statement, 1, first);
	sqlite3_bind_int64(statement, 2, second);
	sqlite3_bind_text(statement, 3, history_kind_names[kind], -1,
			  SQLITE_STATIC);
	result = sqlite3_step(statement);
	return result == SQLITE_DONE ? SQLITE_OK : result;
}

static int hour_write(sqlite3 *db, const struct history_hour *hour)
{
	DECLARE_STATEMENT(add);
	int result = sqlite3_prepare_v2(
		db,
		"INSERT INTO hours VALUES (?, ?, ?, ?, (SELECT ifnull(max(sequence), 0) + 1 FROM hours), 0)\n"
		"ON CONFLICT (hour) DO UPDATE SET packets = packets + excluded.packets,\n"
		"bytes = bytes + excluded.bytes, lost = lost + excluded.lost,\n"
		"sequence = excluded.sequence, closed = 0",
		-1, &add, NULL);

	if (result)
		return result;
	sqlite3_bind_int64(add, 1, hour->start);
	sqlite3_bind_int64(add, 2, hour->amount.packets);
	sqlite3_bind_int64(add, 3, hour->amount.bytes);
	sqlite3_bind_int64(add, 4, hour->lost);
	sqlite3_step(add);
	return sqlite3_reset(add);
}

static int rows_trim(sqlite3 *db, int64_t hour, int kind, int rows)
{
	return run(
		db,
		"DELETE FROM totals WHERE kind = ?3 AND hour = ?1 AND key IN\n"
		"(SELECT key FROM totals WHERE kind = ?3 AND hour = ?1\n"
		"ORDER BY packets DESC LIMIT -1 OFFSET ?2)",
		hour, rows, kind);
}

static int rows_write(sqlite3 *db, int64_t hour, int kind,
		      struct totals *totals)
{
	DECLARE_STATEMENT(add);
	int result = sqlite3_prepare_v2(
		db,
		"INSERT INTO totals VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)\n"
		"ON CONFLICT (kind, hour, key) DO UPDATE SET packets = packets + excluded.packets,\n"
		"bytes = bytes + excluded.bytes, only = only + excluded.only,\n"
		"set_name = iif(set_name = excluded.set_name, set_name, ''),\n"
		"entry = iif(entry = excluded.entry, entry, ''),\n"
		"comment = iif(entry = excluded.entry, excluded.comment, '')",
		-1, &add, NULL);

	totals_sort(totals, total_by_packets);
	for (size_t i = 0; !result && i < totals->count && i < OPEN_ROWS; i++) {
		const struct total *row = &totals->rows[i];

		sqlite3_bind_text(add, 1, history_kind_names[kind], -1,
				  SQLITE_STATIC);
		sqlite3_bind_int64(add, 2, hour);
		sqlite3_bind_text(add, 3, row->key, -1, SQLITE_STATIC);
		sqlite3_bind_int64(add, 4, row->amount.packets);
		sqlite3_bind_int64(add, 5, row->amount.bytes);
		sqlite3_bind_int64(add, 6, row->only);
		sqlite3_bind_text(add, 7, row->set, -1, SQLITE_STATIC);
		sqlite3_bind_text(add, 8, row->entry, -1, SQLITE_STATIC);
		sqlite3_bind_text(add, 9, row->comment, -1, SQLITE_STATIC);
		sqlite3_step(add);
		result = sqlite3_reset(add);
	}
	return result ?: rows_trim(db, hour, kind, OPEN_ROWS);
}

static int hours_close(sqlite3 *db, int64_t open)
{
	DECLARE_STATEMENT(query);
	int result = sqlite3_prepare_v2(
		db, "SELECT hour FROM hours WHERE NOT closed AND hour != ?", -1,
		&query, NULL);

	result = result ?: sqlite3_bind_int64(query, 1, open);
	while (!result && sqlite3_step(query) == SQLITE_ROW)
		for (int kind = 0; kind < HISTORY_KINDS && !result; kind++)
			result = rows_trim(db, sqlite3_column_int64(query, 0),
					   kind, closed_rows[kind]);
	result = result ?: sqlite3_reset(query);
	return result ?:
			run(db,
			    "UPDATE hours SET closed = 1 WHERE NOT closed AND hour != ?1",
			    open, 0, 0);
}

#define OLD_HOURS \
	"(SELECT hour FROM hours ORDER BY sequence DESC LIMIT -1 OFFSET ?2)"

static int hours_prune(sqlite3 *db)
{
	int result = SQLITE_OK;

	for (int kind = 0; kind < HISTORY_KINDS && !result; kind++)
		result = run(
			db,
			"DELETE FROM totals WHERE kind = ?3 AND hour IN " OLD_HOURS,
			0, HOURS_KEPT, kind);
	return result ?:
			run(db, "DELETE FROM hours WHERE hour IN " OLD_HOURS, 0,
			    HOURS_KEPT, 0);
}

static int transact(sqlite3 *db, const struct history_hour *hour,
		    struct totals *totals)
{
	int result = run(db, "BEGIN IMMEDIATE", 0, 0, 0) ?:
							   hour_write(db, hour);

	for (int kind = 0; kind < HISTORY_KINDS && !result; kind++)
		result = rows_write(db, hour->start, kind, &totals[kind]);
	result = result ?: hours_close(db, hour->start);
	result = result ?: hours_prune(db);
	return result ?: run(db, "COMMIT", 0, 0, 0);
}

static void database_close(struct history *history)
{
	sqlite3_close(history->db);
	history->db = NULL;
}

/* SQLite gives its journal the mode of the file. Returns an errno. */
static int file_claim(struct history *history)
{
	int file = open(history->path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);

	if (file < 0)
		return errno;
	history_close(history);
	history->claim = file;
	return flock(file, LOCK_EX | LOCK_NB) ? errno : 0;
}

static int database_open(struct history *history)
{
	int result = schema_open(history, PATIENCE_MS);

	if (result == HISTORY_EMPTY)
		result = schema_create(history->db);
	if (!result && fchmod(history->claim, 0600))
		result = SQLITE_PERM;
	return result;
}

/* Each hour is tried by itself, so damage costs only the hours that it touches. */
static int hours_rescue(sqlite3 *db, const char *damaged)
{
	char *attach = allocated(sqlite3_mprintf("ATTACH %Q AS old", damaged));
	DECLARE_STATEMENT(query);
	int count = 0;

	sqlite3_exec(db, attach, NULL, NULL, NULL);
	sqlite3_free(attach);
	sqlite3_prepare_v2(db, "SELECT hour FROM old.hours", -1, &query, NULL);
	while (sqlite3_step(query) == SQLITE_ROW) {
		int64_t hour = sqlite3_column_int64(query, 0);

		count += !run(
			db,
			"INSERT INTO hours SELECT * FROM old.hours WHERE hour = ?1",
			hour, 0, 0);
		for (int kind = 0; kind < HISTORY_KINDS; kind++)
			run(db,
			    "INSERT INTO totals SELECT * FROM old.totals WHERE kind = ?3 AND hour = ?1",
			    hour, 0, kind);
	}
	return count;
}

static int database_rescue(struct history *history)
{
	char damaged[PATH_MAX + 32];
	int result, number = 0, hours;

	database_close(history);
	do
		snprintf(damaged, sizeof(damaged), "%s.damaged%.0d",
			 history->path, number++);
	while (!access(damaged, F_OK));
	if (rename(history->path, damaged) || file_claim(history))
		return SQLITE_CORRUPT;
	result = database_open(history);
	if (result)
		return result;
	sqlite3_exec(history->db, "PRAGMA synchronous = OFF", NULL, NULL, NULL);
	hours = hours_rescue(history->db, damaged);
	fsync(history->claim);
	warning("%s was damaged, and is now %s; a new one has what could be read of it, %d hour%s",
		history->path, damaged, hours, plural(hours));
	database_close(history);
	return database_open(history);
}

static int note_check(void *result, int count, char **values, char **names)
{
	*(int *)result = strcmp(values[0], "ok") ? SQLITE_CORRUPT : SQLITE_OK;
	return 0;
}

/* What is no database at all may be anybody's file, unless it has our own name. */
static bool is_damage(const struct history *history, int result)
{
	return result == SQLITE_CORRUPT ||
	       (result == SQLITE_NOTADB &&
		!strcmp(history->path, HISTORY_FILE));
}

int history_claim(struct history *history)
{
	int error, result, checked = SQLITE_OK;

	if (!strcmp(history->path, HISTORY_FILE))
		mkdir(HISTORY_FOLDER, 0700);
	error = file_claim(history);
	if (error == EWOULDBLOCK)
		return fail(
			"another 'cuckooctl record' is writing %s; stop it, or choose another --database",
			history->path);
	if (error)
		return fail("cannot open %s: %s", history->path,
			    strerror(error));
	result = database_open(history) ?:
			 sqlite3_exec(history->db, "PRAGMA quick_check(1)",
				      note_check, &checked, NULL);
	result = result ?: checked;
	if (is_damage(history, result))
		result = database_rescue(history);
	if (result && result != SQLITE_BUSY && result != SQLITE_FULL)
		return fail("cannot record in %s: %s", history->path,
			    schema_fault(history, result));
	database_close(history);
	return 0;
}

static int write_once(struct history *history, const struct history_hour *hour,
		      struct totals *totals)
{
	struct stat named, held;

	/* An operator may have moved it away. */
	if (stat(history->path, &named) || fstat(history->claim, &held) ||
	    named.st_ino != held.st_ino)
		if (file_claim(history))
			return SQLITE_CANTOPEN;
	return database_open(history) ?: transact(history->db, hour, totals);
}

bool history_write(struct history *history, const struct history_hour *hour,
		   struct totals *totals)
{
	int result = write_once(history, hour, totals);

	/* It was ours when it was claimed. */
	if (result == SQLITE_CORRUPT || result == SQLITE_NOTADB)
		result = database_rescue(history) ?:
				 transact(history->db, hour, totals);
	snprintf(history->fault, sizeof(history->fault), "%s",
		 schema_fault(history, result));
	/* This rolls back what has failed. */
	database_close(history);
	return !result;
}

void history_close(struct history *history)
{
	database_close(history);
	if (history->claim > 0)
		close(history->claim);
	history->claim = 0;
}
