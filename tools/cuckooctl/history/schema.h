/* SPDX-License-Identifier: GPL-2.0 */
/* What writing the history and reading it share. Their ints are SQLite's results. */
#ifndef CUCKOOCTL_HISTORY_SCHEMA_H
#define CUCKOOCTL_HISTORY_SCHEMA_H

#include <sqlite3.h>
#include "history/database.h"

/* Beside SQLite's own, which stay below these. */
#define HISTORY_EMPTY 240
#define HISTORY_FOREIGN 241
#define HISTORY_NEWER 242

extern const char *const history_kind_names[HISTORY_KINDS];

/* Opens the file, and sees what it is. */
int schema_open(struct history *history, int patience_ms);
int schema_create(sqlite3 *db);
const char *schema_fault(const struct history *history, int result);

static inline void statement_end(sqlite3_stmt **statement)
{
	sqlite3_finalize(*statement);
}

#define DECLARE_STATEMENT(name) \
	sqlite3_stmt *name __cleanup(statement_end) = NULL

#endif
