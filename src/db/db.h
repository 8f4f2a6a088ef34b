/* One connection to the database, for one thread at a time.
 *
 * SQL must run on both SQLite and PostgreSQL: BIGINT and TEXT columns, $1 placeholders, and ids
 * from db_next_id(). A value must be of its column's type, a condition is no number, and after a
 * statement has failed a transaction is good for nothing but rolling back. */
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
    DB_PROMPT,     /* For single statements, which fail rather than wait for a lost connection. */
} DbAccess;

/* On PostgreSQL: what each connection calls itself; the lock that each writing transaction holds;
 * and how the names begin of tables that are no part of the site's data. */
#define DB_APPLICATION "berthd"
#define DB_WRITER_LOCK "7420"
#define DB_LOCAL_PREFIX "berthd_"

/* Whether several servers can use it. `url` may be NULL. */
bool db_is_shared(const char *url);

/* `url` is "sqlite:PATH", or one of libpq's. */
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

/* Fails with ERROR_CONFLICT and that message if the query gives more than `most` rows. It reads
 * them all, so it is for a count that this check itself keeps small. */
bool db_check_count(Db *db, const char *sql, const DbValue *values, size_t most, GError **error,
                    const char *excess_format, ...) G_GNUC_PRINTF(6, 7);

/* For more rows than memory should hold: they come in batches, of which the last may be empty. The
 * visitor cannot use the connection. */
typedef bool RowsVisitor(Rows *rows, void *data, GError **error);
bool db_scan(Db *db, const char *sql, const DbValue *values, RowsVisitor *visit, void *data,
             GError **error);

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
