#include "server/standby/lease.h"

#define LEASE DB_LOCAL_PREFIX "lease"
#define SERVERS DB_LOCAL_PREFIX "servers"

/* The database's own clock, since the servers' may differ. */
#define NOW_MS "CAST(extract(epoch FROM clock_timestamp()) * 1000 AS BIGINT)"

bool lease_make_tables(Db *db, const Candidate *candidate, GError **error)
{
    /* A script is one transaction, and two servers may start at once. */
    return db_run_script(
               db,
               "SELECT pg_advisory_xact_lock(hashtext(current_schema()), 0);"
               "CREATE TABLE IF NOT EXISTS " LEASE " (one BIGINT PRIMARY KEY, holder TEXT,"
               " beat BIGINT NOT NULL DEFAULT 0, patience_ms BIGINT NOT NULL DEFAULT 0,"
               " taken_ms BIGINT NOT NULL DEFAULT 0, renewed_ms BIGINT NOT NULL DEFAULT 0,"
               " folder TEXT NOT NULL, boot TEXT, locked BIGINT NOT NULL DEFAULT 0);"
               "CREATE TABLE IF NOT EXISTS " SERVERS " (id TEXT PRIMARY KEY, name TEXT NOT NULL,"
               " url TEXT, version TEXT NOT NULL, started_ms BIGINT NOT NULL,"
               " seen_ms BIGINT NOT NULL)",
               error) &&
           db_run(db, "INSERT INTO " LEASE " (one, folder) VALUES (1, $1) ON CONFLICT DO NOTHING",
                  WITH(TEXT(candidate->folder)), error);
}

/* A server that has been started again takes the place of its earlier self. */
static bool show_up(Db *db, const Candidate *candidate, GError **error)
{
    return db_run(
        db,
        "WITH gone AS (DELETE FROM " SERVERS " WHERE id <> $1 AND (seen_ms < " NOW_MS " - 86400000"
        " OR (name = $2 AND seen_ms < " NOW_MS " - 2000)))"
        " INSERT INTO " SERVERS " VALUES ($1, $2, $3, '" BERTH_VERSION "', " NOW_MS ", " NOW_MS ")"
        " ON CONFLICT (id) DO UPDATE SET name = $2, url = $3, seen_ms = " NOW_MS,
        WITH(TEXT(candidate->id), TEXT(candidate->name), TEXT(candidate->url)), error);
}

Rows *lease_attend(Db *db, const Candidate *candidate, GError **error)
{
    return show_up(db, candidate, error)
               ? db_query_one(db, "SELECT *, " NOW_MS " - renewed_ms AS age_ms FROM " LEASE, NULL,
                              error, "the lease has been deleted")
               : NULL;
}

/* A writer that was frozen or cut off may have left a transaction open, with the writers' lock. */
static bool cut_off_writers(Db *db, GError **error)
{
    return db_run(db,
                  "SELECT pg_terminate_backend(l.pid) FROM pg_locks l"
                  " JOIN pg_stat_activity a ON a.pid = l.pid"
                  " WHERE l.locktype = 'advisory' AND l.classid = hashtext(current_schema())::oid"
                  " AND l.objid = " DB_WRITER_LOCK " AND a.datname = current_database()",
                  NULL, error);
}

bool lease_seize(Db *db, const Candidate *candidate, int64_t beat, LeaseTerms terms, bool *taken,
                 GError **error)
{
    return db_any(db,
                  "UPDATE " LEASE
                  " SET holder = $1, beat = beat + 1, patience_ms = $2, locked = $3, boot = $4,"
                  " taken_ms = " NOW_MS ", renewed_ms = " NOW_MS " WHERE beat = $5 RETURNING beat",
                  WITH(TEXT(candidate->id), INT(terms.patience_ms), INT(terms.locked),
                       TEXT(candidate->boot), INT(beat)),
                  taken, error) &&
           (!*taken || cut_off_writers(db, error));
}

bool lease_renew(Db *db, const Candidate *candidate, LeaseTerms terms, bool *kept, GError **error)
{
    return show_up(db, candidate, error) &&
           db_any(db,
                  "UPDATE " LEASE
                  " SET beat = beat + 1, patience_ms = $2, locked = $3, renewed_ms = " NOW_MS
                  " WHERE holder = $1 RETURNING beat",
                  WITH(TEXT(candidate->id), INT(terms.patience_ms), INT(terms.locked)), kept,
                  error);
}

void lease_leave(Db *db, const Candidate *candidate)
{
    db_run(db,
           "WITH gone AS (DELETE FROM " SERVERS " WHERE id = $1) UPDATE " LEASE
           " SET holder = NULL, beat = beat + 1 WHERE holder = $1",
           WITH(TEXT(candidate->id)), NULL);
}

Rows *lease_list_servers(Db *db, GError **error)
{
    return db_query(db,
                    "SELECT s.*, " NOW_MS
                    " - s.seen_ms AS silent_ms, l.taken_ms AS active_ms FROM " SERVERS " s"
                    " LEFT JOIN " LEASE
                    " l ON l.holder = s.id ORDER BY l.taken_ms NULLS LAST, s.name LIMIT 100",
                    NULL, error);
}
