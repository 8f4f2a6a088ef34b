#include "db/db.h"

#include "base/error.h"

#include <sqlite3.h>
#include <string.h>

enum {
    BUSY_TIMEOUT_MS = 10000
};

struct Db {
    sqlite3 *sqlite;
    DbAccess access;
    GHashTable *statements; /* By their SQL. */
};

static bool fail_sqlite(Db *db, GError **error)
{
    int code = sqlite3_extended_errcode(db->sqlite);
    ErrorCode ours = ERROR_INTERNAL;
    if (code == SQLITE_CONSTRAINT_UNIQUE || code == SQLITE_CONSTRAINT_PRIMARYKEY) {
        ours = ERROR_CONFLICT;
    } else if (code == SQLITE_FULL) {
        ours = ERROR_NO_SPACE;
    } else if ((code & 0xff) == SQLITE_BUSY) {
        ours = ERROR_UNAVAILABLE;
    }
    return fail(error, ours, "database: %s", sqlite3_errmsg(db->sqlite));
}

static void finalize(void *statement)
{
    sqlite3_finalize(statement);
}

/* SQLite's own knows only ASCII, and PostgreSQL's all letters. */
static void lower(sqlite3_context *call, int count G_GNUC_UNUSED, sqlite3_value **arguments)
{
    const char *text = (const char *)sqlite3_value_text(arguments[0]);
    if (text) {
        bool is_plain = g_str_is_ascii(text) || !g_utf8_validate(text, -1, NULL);
        sqlite3_result_text(call, is_plain ? g_ascii_strdown(text, -1) : g_utf8_strdown(text, -1),
                            -1, g_free);
    }
}

Db *db_open(const char *url, DbAccess access, GError **error)
{
    if (!g_str_has_prefix(url, "sqlite:") || !url[strlen("sqlite:")]) {
        /* The URL is not repeated, since it may hold a password. */
        error_set(error, ERROR_INVALID, "this version stores in SQLite only; give sqlite:PATH");
        return NULL;
    }
    const char *path = url + strlen("sqlite:");
    g_autoptr(Db) db = g_new0(Db, 1);
    db->access = access;
    db->statements = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, finalize);
    int flags =
        access == DB_READ_WRITE ? SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE : SQLITE_OPEN_READONLY;
    if (sqlite3_open_v2(path, &db->sqlite, flags | SQLITE_OPEN_NOMUTEX, NULL) != SQLITE_OK) {
        error_set(error, ERROR_INTERNAL, "cannot open %s: %s", path, sqlite3_errmsg(db->sqlite));
        return NULL;
    }
    sqlite3_busy_timeout(db->sqlite, BUSY_TIMEOUT_MS);
    sqlite3_create_function(db->sqlite, "lower", 1, SQLITE_UTF8 | SQLITE_DETERMINISTIC, NULL, lower,
                            NULL, NULL);
    /* LIKE is made to respect case, as it does in PostgreSQL. */
    if (!db_run_script(db, "PRAGMA case_sensitive_like = ON; PRAGMA temp_store = MEMORY", error) ||
        (access == DB_READ_WRITE &&
         !db_run_script(db,
                        "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;"
                        "PRAGMA foreign_keys = ON; PRAGMA journal_size_limit = 67108864",
                        error))) {
        g_prefix_error(error, "cannot open %s: ", path);
        return NULL;
    }
    return g_steal_pointer(&db);
}

static sqlite3_stmt *prepare(Db *db, const char *sql, GError **error)
{
    sqlite3_stmt *statement = g_hash_table_lookup(db->statements, sql);
    if (statement) {
        return statement;
    }
    if (sqlite3_prepare_v3(db->sqlite, sql, -1, SQLITE_PREPARE_PERSISTENT, &statement, NULL) !=
        SQLITE_OK) {
        fail_sqlite(db, error);
        return NULL;
    }
    g_hash_table_insert(db->statements, g_strdup(sql), statement);
    return statement;
}

static void bind_values(sqlite3_stmt *statement, const DbValue *values)
{
    guint64 count = 0;
    while (values && values[count].type != DB_END) {
        count++;
    }
    /* To SQLite "$2" is a name, and its position is that of its first appearance. */
    for (int position = 1; position <= sqlite3_bind_parameter_count(statement); position++) {
        const char *name = sqlite3_bind_parameter_name(statement, position);
        guint64 number = g_ascii_strtoull(name + 1, NULL, 10);
        g_assert(number >= 1 && number <= count);
        const DbValue *value = &values[number - 1];
        if (value->type == DB_INTEGER) {
            sqlite3_bind_int64(statement, position, value->integer);
        } else {
            sqlite3_bind_text(statement, position, value->text, -1, SQLITE_STATIC);
        }
    }
}

static void copy_row(sqlite3_stmt *statement, Rows *rows)
{
    for (int i = 0; i < sqlite3_column_count(statement); i++) {
        if (sqlite3_column_type(statement, i) == SQLITE_INTEGER) {
            rows_add_integer(rows, sqlite3_column_int64(statement, i));
        } else {
            rows_add_text(rows, (const char *)sqlite3_column_text(statement, i));
        }
    }
}

/* `rows` may be NULL. */
static bool execute(Db *db, const char *sql, const DbValue *values, Rows *rows, GError **error)
{
    sqlite3_stmt *statement = prepare(db, sql, error);
    if (!statement) {
        return false;
    }
    bind_values(statement, values);
    for (int i = 0; rows && i < sqlite3_column_count(statement); i++) {
        rows_add_column(rows, sqlite3_column_name(statement, i));
    }
    int result;
    while ((result = sqlite3_step(statement)) == SQLITE_ROW) {
        if (rows) {
            copy_row(statement, rows);
        }
    }
    bool done = result == SQLITE_DONE || fail_sqlite(db, error);
    sqlite3_reset(statement);
    return done;
}

Rows *db_query(Db *db, const char *sql, const DbValue *values, GError **error)
{
    g_autoptr(Rows) rows = rows_new();
    return execute(db, sql, values, rows, error) ? g_steal_pointer(&rows) : NULL;
}

bool db_run(Db *db, const char *sql, const DbValue *values, GError **error)
{
    return execute(db, sql, values, NULL, error);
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
    g_propagate_error(error,
                      g_error_new_valist(BERTH_ERROR, ERROR_NOT_FOUND, missing_format, arguments));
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

bool db_run_script(Db *db, const char *sql, GError **error)
{
    return sqlite3_exec(db->sqlite, sql, NULL, NULL, NULL) == SQLITE_OK || fail_sqlite(db, error);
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
    return db_run(db, db->access == DB_READ_WRITE ? "BEGIN IMMEDIATE" : "BEGIN", NULL, error);
}

bool db_commit(Db *db, GError **error)
{
    return db_run(db, "COMMIT", NULL, error);
}

void db_rollback(Db *db)
{
    /* This fails only if SQLite has already rolled back by itself, as it may on a full disk. */
    db_run(db, "ROLLBACK", NULL, NULL);
}

void db_close(Db *db)
{
    g_hash_table_unref(db->statements);
    sqlite3_close(db->sqlite);
    g_free(db);
}
