#include "db/migrate.h"

#include "base/error.h"

#include <inttypes.h>

static bool run_missing(Db *db, const char *const *scripts, GError **error)
{
    if (!db_run_script(db,
                       "CREATE TABLE IF NOT EXISTS counters"
                       " (name TEXT PRIMARY KEY, value BIGINT NOT NULL)",
                       error)) {
        return false;
    }
    g_autoptr(Rows) stored =
        db_query(db, "SELECT value FROM counters WHERE name = 'schema'", NULL, error);
    if (!stored) {
        return false;
    }
    int64_t version = rows_next(stored) ? rows_integer(stored, "value") : 0;
    int64_t latest = g_strv_length((char **)scripts);
    if (version > latest) {
        return fail(error, ERROR_CONFLICT,
                    "the database has schema version %" PRId64 ", and this release knows %" PRId64
                    "; install the release that wrote it, or a later one",
                    version, latest);
    }
    while (version < latest) {
        if (!db_run_script(db, scripts[version], error) ||
            !db_next_id(db, "schema", &version, error)) {
            return fail_within(error, "cannot migrate to schema version %" PRId64 ": ",
                               version + 1);
        }
    }
    return true;
}

bool db_migrate(Db *db, const char *const *scripts, GError **error)
{
    if (db_begin(db, error) && run_missing(db, scripts, error) && db_commit(db, error)) {
        return true;
    }
    db_rollback(db);
    return false;
}
