// SPDX-License-Identifier: GPL-2.0
#include "history/schema.h"

#define APPLICATION_ID 0x43554b4f /* "CUKO" */
#define SCHEMA_VERSION 1

const enum grouping history_groupings[] = { BY_SET, BY_SOURCE, BY_PORT,
					    BY_CALLER };
const char *const history_kind_names[] = { "set", "source", "port",
					   "outbound" };

int schema_create(sqlite3 *db)
{
	char *text = allocated(sqlite3_mprintf(
		"BEGIN IMMEDIATE;\n"
		"CREATE TABLE hours (hour INTEGER PRIMARY KEY, packets INTEGER NOT NULL,\n"
		"bytes INTEGER NOT NULL, lost INTEGER NOT NULL, sequence INTEGER NOT NULL,\n"
		"closed INTEGER NOT NULL);\n"
		"CREATE TABLE totals (kind TEXT, hour INTEGER, key TEXT,\n"
		"packets INTEGER NOT NULL, bytes INTEGER NOT NULL, only INTEGER NOT NULL,\n"
		"set_name TEXT NOT NULL, entry TEXT NOT NULL, comment TEXT NOT NULL,\n"
		"PRIMARY KEY (kind, hour, key)) WITHOUT ROWID;\n"
		"PRAGMA application_id = %d; PRAGMA user_version = %d; COMMIT",
		APPLICATION_ID, SCHEMA_VERSION));
	int result = sqlite3_exec(db, text, NULL, NULL, NULL);

	sqlite3_free(text);
	return result;
}

int schema_open(struct history *history, int patience_ms)
{
	DECLARE_STATEMENT(query);
	/* Even a reader may have to roll back what a killed writer has left. */
	int result = sqlite3_open_v2(
		history->path, &history->db,
		SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL);

	result = result ?: sqlite3_busy_timeout(history->db, patience_ms);
	result =
		result ?:
			 sqlite3_prepare_v2(
				 history->db,
				 "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_master)\n"
				  "FROM pragma_application_id, pragma_user_version",
				 -1, &query, NULL);
	result = result ?: sqlite3_step(query);
	if (result != SQLITE_ROW)
		return result;
	if (!sqlite3_column_int(query, 0) && !sqlite3_column_int(query, 2))
		return HISTORY_EMPTY;
	if (sqlite3_column_int(query, 0) != APPLICATION_ID)
		return HISTORY_FOREIGN;
	return sqlite3_column_int(query, 1) > SCHEMA_VERSION ? HISTORY_NEWER :
							       SQLITE_OK;
}

const char *schema_fault(const struct history *history, int result)
{
	int error = history->db ? sqlite3_system_errno(history->db) : 0;

	switch (result) {
	case HISTORY_EMPTY:
		return "nothing is recorded in it yet";
	case HISTORY_FOREIGN:
		return "it is another program's database; choose another --database";
	case HISTORY_NEWER:
		return "a newer cuckooctl wrote it; upgrade this one";
	case SQLITE_NOTADB:
		return "it is no database, or its start is damaged; move it away, or choose another --database";
	case SQLITE_CORRUPT:
		return "it is damaged; start 'cuckooctl record' again, which rescues what it can";
	case SQLITE_BUSY:
		return "another program has it locked";
	case SQLITE_FULL:
		return "the disk is full";
	default:
		return error && (result == SQLITE_CANTOPEN ||
				 result == SQLITE_IOERR) ?
			       strerror(error) :
			       sqlite3_errstr(result);
	}
}
