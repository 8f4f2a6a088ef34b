#include "server/registry/leases.h"

enum {
    LEASE_MS = 6 * 60 * 60 * 1000
};

bool lease_take(Txn *txn, int64_t repository, const char *key, int64_t size_bytes, GError **error)
{
    return db_run(txn->db,
                  "INSERT INTO image_leases (repository_id, digest, size_bytes, expires_ms)"
                  " VALUES ($1, $2, $3, $4) ON CONFLICT (repository_id, digest) DO UPDATE SET"
                  " expires_ms = $4, size_bytes = CASE WHEN $3 > image_leases.size_bytes THEN $3"
                  " ELSE image_leases.size_bytes END",
                  WITH(INT(repository), TEXT(key), INT(size_bytes), INT(txn->now_ms + LEASE_MS)),
                  error);
}

bool lease_drop(Txn *txn, int64_t repository, const char *key, GError **error)
{
    return db_run(txn->db, "DELETE FROM image_leases WHERE repository_id = $1 AND digest = $2",
                  WITH(INT(repository), TEXT(key)), error);
}

Rows *holding_find(Db *db, int64_t repository, const char *key, GError **error)
{
    return db_query_one(
        db,
        "SELECT size_bytes FROM image_holdings WHERE repository_id = $1 AND digest = $2 LIMIT 1",
        WITH(INT(repository), TEXT(key)), error, "the repository does not have %.80s", key);
}

/* One that is shared stays, so that its owner need not share it again after the next push. */
bool leases_expire(Txn *txn, void *data G_GNUC_UNUSED, GError **error)
{
    return db_run(txn->db, "DELETE FROM image_leases WHERE expires_ms <= $1",
                  WITH(INT(txn->now_ms)), error) &&
           db_run(txn->db,
                  "DELETE FROM image_repositories"
                  " WHERE (is_public = 0 OR coalesce(user_id, group_id) IS NULL) AND id NOT IN"
                  " (SELECT repository_id FROM image_versions UNION SELECT repository_id FROM"
                  " image_leases UNION SELECT repository_id FROM image_shares)",
                  NULL, error);
}
