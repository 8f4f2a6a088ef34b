/* One connection to the database, for one thread at a time. This is the only file that knows the
 * driver. SQL must run on both SQLite and PostgreSQL: BIGINT and TEXT columns, $1 placeholders,
 * and ids from db_next_id(). */
#pragma once

#include "db/rows.h"

typedef struct Db Db;

typedef struct {
    enum {
        DB_END,
        DB_INTEGER,
        DB_TEXT,
    } type;
    int64_t integer;
    const char *text;
} DbValue;

/* As in db_run(db, "... $1, $2", WITH(INT(id), TEXT(name)), error). TEXT(NULL) is NULL. */
#define WITH(...) ((const DbValue[]){__VA_ARGS__, {DB_END}})
#define INT(value) ((DbValue){.type = DB_INTEGER, .integer = (value)})
#define TEXT(value) ((DbValue){.type = DB_TEXT, .text = (value)})
#define INT_IF(present, value) ((present) ? INT(value) : TEXT(NULL))

typedef enum {
    DB_READ_ONLY,
    DB_READ_WRITE, /* Creates the database, and commits durably. */
} DbAccess;

/* `url` is "sqlite:PATH". */
Db *db_open(const char *url, DbAccess access, GError **error);

/* Statements are prepared once and kept, so `sql` must not have values spliced into it. `values`
 * may be NULL. Breaking a UNIQUE constraint is ERROR_CONFLICT. */
Rows *db_query(Db *db, const char *sql, const DbValue *values, GError **error);
bool db_run(Db *db, const char *sql, const DbValue *values, GError **error);

/* Already on its first row. If there is none, fails with ERROR_NOT_FOUND and that message. */
Rows *db_query_one(Db *db, const char *sql, const DbValue *values, GError **error,
                   const char *missing_format, ...) G_GNUC_PRINTF(5, 6);

/* Whether the query gives any row. */
bool db_any(Db *db, const char *sql, const DbValue *values, bool *any, GError **error);

/* Several statements, with no values. */
bool db_run_script(Db *db, const char *sql, GError **error);

/* The counter's next value, from 1. A value is never given twice, even after its row is deleted. */
bool db_next_id(Db *db, const char *counter, int64_t *id, GError **error);

/* A reader sees one moment until it ends its transaction; a writer holds the write lock. */
bool db_begin(Db *db, GError **error);
bool db_commit(Db *db, GError **error);
void db_rollback(Db *db);

void db_close(Db *db);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Db, db_close)
