#include "server/services/revision.h"

#include "base/error.h"

#include <inttypes.h>

enum {
    /* Older ones go, and let go of their code and images. */
    KEPT = 50
};

Revision *revision_load(Db *db, int64_t service_id, int64_t number, GError **error)
{
    g_autoptr(Rows) row =
        db_query_one(db, "SELECT * FROM service_revisions WHERE service_id = $1 AND number = $2",
                     WITH(INT(service_id), INT(number)), error,
                     "it has no revision %" PRId64 "; see \"berth service history\"", number);
    if (!row) {
        return NULL;
    }
    const Revision revision = {
        .number = (int)number,
        .settings = json_loads(rows_text(row, "settings"), 0, NULL),
        .image = g_strdup(rows_text(row, "image")),
        .image_digest = g_strdup(rows_text(row, "image_digest")),
        .model_version_id = rows_integer(row, "model_version_id"),
        .proven = rows_integer(row, "proven_ms"),
    };
    return g_memdup2(&revision, sizeof revision);
}

static bool forget_old(Txn *txn, int64_t service_id, int newest, GError **error)
{
    return db_run(txn->db,
                  "DELETE FROM service_revisions WHERE service_id = $1 AND number <= $2"
                  " AND number NOT IN (SELECT settled FROM services WHERE id = $1 UNION"
                  " SELECT revision FROM service_replicas WHERE service_id = $1 AND is_past = 0)",
                  WITH(INT(service_id), INT(newest - KEPT)), error);
}

bool revision_insert(Txn *txn, int64_t service_id, Revision *revision, const char *author,
                     const char *note, GError **error)
{
    g_autofree char *settings = json_encode(revision->settings);
    g_autoptr(Rows) row = db_query_one(
        txn->db,
        "INSERT INTO service_revisions (service_id, number, settings, snapshot, image,"
        " image_digest, author, note, created_ms, model_version_id, proven_ms, settled_ms)"
        " VALUES ($1,"
        " (SELECT coalesce(max(number), 0) + 1 FROM service_revisions WHERE service_id = $1),"
        " $2, $3, $4, $5, $6, $7, $8, $9, 0, 0) RETURNING number",
        WITH(INT(service_id), TEXT(settings), TEXT(json_get_text(revision->settings, "snapshot")),
             TEXT(revision->image), TEXT(revision->image_digest), TEXT(author), TEXT(note),
             INT(txn->now_ms), INT(revision->model_version_id)),
        error, "the revision was not stored");
    if (!row) {
        return false;
    }
    revision->number = (int)rows_integer(row, "number");
    return forget_old(txn, service_id, revision->number, error);
}

bool revision_mark_proven(Txn *txn, int64_t service_id, int number, const char *image_digest,
                          GError **error)
{
    return db_run(txn->db,
                  "UPDATE service_revisions SET proven_ms = $3,"
                  " image_digest = coalesce(image_digest, $4)"
                  " WHERE service_id = $1 AND number = $2 AND proven_ms = 0",
                  WITH(INT(service_id), INT(number), INT(txn->now_ms), TEXT(image_digest)), error);
}

bool revision_mark_settled(Txn *txn, int64_t service_id, int number, GError **error)
{
    return db_run(
        txn->db,
        "UPDATE service_revisions SET settled_ms = $3 WHERE service_id = $1 AND number = $2",
        WITH(INT(service_id), INT(number), INT(txn->now_ms)), error);
}

bool revision_mark_failed(Txn *txn, int64_t service_id, int number, const char *why, GError **error)
{
    return db_run(txn->db,
                  "UPDATE service_revisions SET failure = $3 WHERE service_id = $1 AND number = $2",
                  WITH(INT(service_id), INT(number), TEXT(why)), error);
}

bool revision_find_earlier(Db *db, int64_t service_id, int number, int64_t *earlier, GError **error)
{
    g_autoptr(Rows) row =
        db_query(db,
                 "SELECT number FROM service_revisions WHERE service_id = $1 AND number < $2"
                 " AND settled_ms > 0 ORDER BY number DESC LIMIT 1",
                 WITH(INT(service_id), INT(number)), error);
    if (!row) {
        return false;
    }
    if (!rows_next(row)) {
        return fail(error, ERROR_CONFLICT,
                    "no earlier revision has served; see \"berth service history\"");
    }
    *earlier = rows_integer(row, "number");
    return true;
}

bool revision_check_model(Db *db, const Revision *revision, GError **error)
{
    bool is_there = true;
    return (!revision->model_version_id ||
            db_any(db, "SELECT 1 FROM model_versions WHERE id = $1",
                   WITH(INT(revision->model_version_id)), &is_there, error)) &&
           (is_there ||
            fail(error, ERROR_CONFLICT,
                 "the model %s of revision %d has been removed; choose another with \"berth "
                 "service set --model\"",
                 json_get_text(revision->settings, "model"), revision->number));
}

Rows *revision_find_fallbacks_on(Db *db, int64_t model_version_id, GError **error)
{
    return db_query(db,
                    "SELECT u.name || '/' || s.name AS name FROM services s"
                    " JOIN users u ON u.id = s.user_id JOIN service_revisions r"
                    " ON r.service_id = s.id WHERE r.model_version_id = $1 AND r.number ="
                    " (SELECT max(number) FROM service_revisions WHERE service_id = s.id"
                    " AND number < s.revision AND settled_ms > 0) ORDER BY s.id",
                    WITH(INT(model_version_id)), error);
}

void revision_free(Revision *revision)
{
    json_decref(revision->settings);
    g_free(revision->image);
    g_free(revision->image_digest);
    g_free(revision);
}
