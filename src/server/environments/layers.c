#include "server/environments/layers.h"

#include "server/site/janitor.h"
#include "server/site/state_folder.h"

#include <inttypes.h>

#define LAYER_FILE "layers/%" PRId64
#define DAY_MS (INT64_C(86400) * 1000)
#define KEPT_AFTER_REMOVAL_MS (7 * DAY_MS)

char *layer_path(const Server *server, int64_t id)
{
    return state_path(server->state, LAYER_FILE, id);
}

bool layer_reserve(Txn *txn, void *data, GError **error)
{
    int64_t *id = data;
    return db_next_id(txn->db, "layer", id, error) &&
           db_run(txn->db, "INSERT INTO layers (id, created_ms) VALUES ($1, $2)",
                  WITH(INT(*id), INT(txn->now_ms)), error);
}

bool layer_close(Txn *txn, int64_t id, int64_t size_bytes, const char *fingerprint, GError **error)
{
    return db_run(txn->db, "UPDATE layers SET size_bytes = $2, fingerprint = $3 WHERE id = $1",
                  WITH(INT(id), INT(size_bytes), TEXT(fingerprint)), error);
}

static bool let_go_of_removed(Txn *txn, GError **error)
{
    const DbValue *before = WITH(INT(txn->now_ms - KEPT_AFTER_REMOVAL_MS));
    return db_run(txn->db,
                  "DELETE FROM environment_snapshots WHERE environment_id IN"
                  " (SELECT id FROM environments WHERE removed_ms < $1)",
                  before, error) &&
           db_run(txn->db,
                  "UPDATE environments SET layer_id = NULL, saved_ms = 0"
                  " WHERE removed_ms < $1 AND layer_id IS NOT NULL",
                  before, error);
}

/* One that is still open after a day was being written by a server that died. An environment's job
 * needs its layer only to start. */
bool layers_sweep(Txn *txn, void *data G_GNUC_UNUSED, GError **error)
{
    if (!let_go_of_removed(txn, error)) {
        return false;
    }
    g_autoptr(Rows) gone = db_query(
        txn->db,
        "DELETE FROM layers WHERE (size_bytes IS NOT NULL OR created_ms < $1) AND id NOT IN"
        " (SELECT layer_id FROM environments WHERE layer_id IS NOT NULL"
        " UNION SELECT layer_id FROM environment_snapshots WHERE layer_id IS NOT NULL"
        " UNION SELECT layer_id FROM jobs WHERE layer_id IS NOT NULL"
        " AND (environment_id IS NULL OR state = 'starting')) RETURNING id",
        WITH(INT(txn->now_ms - DAY_MS)), error);
    while (gone && rows_next(gone)) {
        g_autofree char *path = g_strdup_printf(LAYER_FILE, rows_integer(gone, "id"));
        if (!janitor_discard(txn, path, error)) {
            return false;
        }
    }
    return gone;
}
