/* SPDX-License-Identifier: GPL-2.0 */
/* The history's file, in SQLite. docs/watching.md has its schema. */
#ifndef CUCKOOCTL_HISTORY_DATABASE_H
#define CUCKOOCTL_HISTORY_DATABASE_H

#include "history/totals.h"

#define HISTORY_FOLDER "/var/lib/cuckoo"
#define HISTORY_FILE HISTORY_FOLDER "/history.db"
#define HOUR 3600

/* What the history keeps, in the order that a report has it. */
enum history_kind {
	HISTORY_SETS,
	HISTORY_SOURCES,
	HISTORY_PORTS,
	HISTORY_OUTBOUND,
	HISTORY_KINDS,
};

extern const enum grouping history_groupings[HISTORY_KINDS];

struct history_hour {
	int64_t start;
	struct amount amount;
	uint64_t lost; /* packets that were dropped, and are in no total */
};

/* Start it as zeros, with @path. Close it whatever happens. */
struct history {
	const char *path;
	struct sqlite3 *db;
	int claim; /* a writer's lock on the file, if it is above 0 */
	char fault[TEXT_MAX]; /* why the last write failed */
};

/* Returns an exit status. A file that is only locked or full for now is no error. */
int history_claim(struct history *history);
/* Adds to an hour, all at once. Returns false, with @fault, if it has added nothing. */
bool history_write(struct history *history, const struct history_hour *hour,
		   struct totals *totals);
void history_close(struct history *history);

/* Start it as zeros. Its totals are sorted, and only the first rows have their texts. */
struct history_span {
	struct history_hour *hours;
	size_t count;
	struct history_hour all;
	struct totals totals[HISTORY_KINDS];
};

/* Returns an exit status. It reads the hours that end after @since, and describes @rows. */
int history_read(struct history *history, int64_t since, size_t rows,
		 struct history_span *span);
void history_span_free(struct history_span *span);

#endif
