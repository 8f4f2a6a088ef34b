#include "base/error.h"
#include "db/driver.h"

#include <string.h>

#define SQLITE_SCHEME "sqlite:"

bool db_is_shared(const char *url)
{
    return url && (g_str_has_prefix(url, "postgresql://") || g_str_has_prefix(url, "postgres://"));
}

Db *db_open(const char *url, DbAccess access, GError **error)
{
    if (db_is_shared(url)) {
        return postgres_open(url, access, error);
    }
    if (!g_str_has_prefix(url, SQLITE_SCHEME) || !url[strlen(SQLITE_SCHEME)]) {
        /* The URL is not repeated, since it may hold a password. */
        error_set(error, ERROR_INVALID,
                  "the database must be sqlite:PATH or postgresql://HOST/NAME");
        return NULL;
    }
    return sqlite_open(url + strlen(SQLITE_SCHEME), access, error);
}

Rows *db_query(Db *db, const char *sql, const DbValue *values, GError **error)
{
    g_autoptr(Rows) rows = rows_new();
    return db->driver->execute(db, sql, values, &(RowSink){rows}, error) ? g_steal_pointer(&rows)
                                                                         : NULL;
}

bool db_run(Db *db, const char *sql, const DbValue *values, GError **error)
{
    return db->driver->execute(db, sql, values, NULL, error);
}

bool sink_note_row(RowSink *sink, GError **error)
{
    if (!sink->visit || rows_count(sink->rows) < ROWS_PER_BATCH) {
        return true;
    }
    bool taken = sink->visit(sink->rows, sink->data, error);
    rows_empty(sink->rows);
    return taken;
}

bool db_scan(Db *db, const char *sql, const DbValue *values, RowsVisitor *visit, void *data,
             GError **error)
{
    g_autoptr(Rows) rows = rows_new();
    return db->driver->execute(db, sql, values, &(RowSink){rows, visit, data}, error) &&
           visit(rows, data, error);
}

Rows *db_query_one(Db *db, const char *sql, const DbValue *values, GError **error,
                   const char *missing_format, ...)
{
    g_autoptr(Rows) rows = db_query(db, sql, values, error);
    if (!rows || rows_next(rows)) {
        return g_steal_pointer(&rows);
    }
    va_list arguments;
    va_start(arguments, missing_format);
    error_set_valist(error, ERROR_NOT_FOUND, missing_format, arguments);
    va_end(arguments);
    return NULL;
}

bool db_any(Db *db, const char *sql, const DbValue *values, bool *any, GError **error)
{
    g_autoptr(Rows) rows = db_query(db, sql, values, error);
    if (!rows) {
        return false;
    }
    *any = rows_count(rows) > 0;
    return true;
}

bool db_check_count(Db *db, const char *sql, const DbValue *values, size_t most, GError **error,
                    const char *excess_format, ...)
{
    g_autoptr(Rows) rows = db_query(db, sql, values, error);
    if (!rows || rows_count(rows) <= most) {
        return rows;
    }
    va_list arguments;
    va_start(arguments, excess_format);
    error_set_valist(error, ERROR_CONFLICT, excess_format, arguments);
    va_end(arguments);
    return false;
}

bool db_run_script(Db *db, const char *sql, GError **error)
{
    return db->driver->run_script(db, sql, error);
}

bool db_next_id(Db *db, const char *counter, int64_t *id, GError **error)
{
    g_autoptr(Rows) row = db_query_one(db,
                                       "INSERT INTO counters (name, value) VALUES ($1, 1)"
                                       " ON CONFLICT (name) DO UPDATE"
                                       " SET value = counters.value + 1 RETURNING value",
                                       WITH(TEXT(counter)), error, "the counter gave no value");
    if (!row) {
        return false;
    }
    *id = rows_integer(row, "value");
    return true;
}

bool db_begin(Db *db, GError **error)
{
    return db->driver->begin(db, error);
}

bool db_commit(Db *db, GError **error)
{
    return db->driver->commit(db, error);
}

void db_rollback(Db *db)
{
    db->driver->rollback(db);
}

void db_close(Db *db)
{
    db->driver->close(db);
}
