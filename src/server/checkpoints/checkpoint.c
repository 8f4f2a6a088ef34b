#include "server/checkpoints/checkpoint.h"

#include "base/error.h"
#include "server/live/live.h"
#include "server/site/janitor.h"

#include <inttypes.h>
#include <string.h>

enum {
    FAILURES_KEPT = 10
};

/* Of the job $1, those that lie behind its newest $2 complete and unpinned ones. */
#define IS_OUTDATED                                                                                \
    " c.job_id = $1 AND c.state IN ('complete', 'damaged') AND c.pinned = 0"                       \
    " AND NOT " CHECKPOINT_IS_IN_USE " AND $2 <= (SELECT count(*) FROM checkpoints n"              \
    " WHERE n.job_id = $1 AND n.state = 'complete' AND n.pinned = 0 AND n.id > c.id)"

Rows *checkpoint_find(Db *db, int64_t job, const char *reference, GError **error)
{
    if (!reference) {
        return db_query_one(db,
                            CHECKPOINT_SELECT " WHERE job_id = $1 AND state = 'complete'"
                                              " ORDER BY id DESC LIMIT 1",
                            WITH(INT(job)), error, "job %" PRId64 " has no complete checkpoint",
                            job);
    }
    const char *at = strrchr(reference, '@');
    gint64 id = 0;
    bool has_id = at && g_ascii_string_to_signed(at + 1, 10, 1, G_MAXINT64, &id, NULL);
    g_autofree char *name = has_id ? g_strndup(reference, at - reference) : g_strdup(reference);
    return db_query_one(db,
                        CHECKPOINT_SELECT
                        " WHERE job_id = $1 AND (name = $2 OR ($2 = '' AND $3 > 0))"
                        " AND $3 IN (0, id) ORDER BY state = 'complete' DESC, id DESC LIMIT 1",
                        WITH(INT(job), TEXT(name), INT(id)), error,
                        "job %" PRId64 " has no checkpoint \"%.160s\"; see \"berth checkpoint ls "
                        "%" PRId64 "\"",
                        job, reference, job);
}

bool checkpoint_is(Rows *checkpoint, const char *state)
{
    return g_str_equal(rows_text(checkpoint, "state"), state);
}

bool checkpoint_require_complete(Rows *checkpoint, GError **error)
{
    return checkpoint_is(checkpoint, "complete") ||
           fail(error, ERROR_CONFLICT, "checkpoint %s is not complete: %s",
                rows_text(checkpoint, "name"),
                rows_text(checkpoint, "problem") ?: "it is still being saved");
}

static bool checkpoint_discard_part(Txn *txn, int64_t job, const char *folder, GError **error)
{
    g_autofree char *path = g_strdup_printf("checkpoints/%" PRId64 "/%s", job, folder);
    return janitor_discard(txn, path, error);
}

bool checkpoint_discard_files(Txn *txn, int64_t id, GError **error)
{
    g_autoptr(Rows) parts = db_query(txn->db,
                                     "SELECT c.job_id, p.folder FROM checkpoint_parts p"
                                     " JOIN checkpoints c ON c.id = p.checkpoint_id"
                                     " WHERE c.id = $1 AND p.folder IS NOT NULL",
                                     WITH(INT(id)), error);
    while (parts && rows_next(parts)) {
        if (!checkpoint_discard_part(txn, rows_integer(parts, "job_id"), rows_text(parts, "folder"),
                                     error)) {
            return false;
        }
    }
    return parts &&
           db_run(txn->db, "UPDATE checkpoint_parts SET folder = NULL WHERE checkpoint_id = $1",
                  WITH(INT(id)), error) &&
           db_run(txn->db, "UPDATE checkpoints SET size_bytes = 0, files = 0 WHERE id = $1",
                  WITH(INT(id)), error);
}

bool checkpoint_remove(Txn *txn, int64_t id, GError **error)
{
    return checkpoint_discard_files(txn, id, error) &&
           db_run(txn->db, "DELETE FROM checkpoints WHERE id = $1", WITH(INT(id)), error);
}

static int64_t count_kept(const Job *job)
{
    g_autoptr(JobSpec) spec = job_spec(job, NULL);
    return (spec ? spec->checkpoint_keep : G_MAXINT32) ?: CHECKPOINT_KEEP_DEFAULT;
}

bool checkpoints_rotate(Txn *txn, const Job *job, GError **error)
{
    g_autoptr(Rows) outdated = db_query(txn->db, "SELECT id FROM checkpoints c WHERE" IS_OUTDATED,
                                        WITH(INT(job->id), INT(count_kept(job))), error);
    while (outdated && rows_next(outdated)) {
        if (!checkpoint_remove(txn, rows_integer(outdated, "id"), error)) {
            return false;
        }
    }
    live_announce_job_after_commit(txn, job->id);
    /* A failed one that still lacks parts has to be there when they come, to take them. */
    return outdated && db_run(txn->db,
                              "DELETE FROM checkpoints WHERE job_id = $1 AND state = 'failed'"
                              " AND parts_missing = 0 AND id NOT IN (SELECT id FROM checkpoints"
                              " WHERE job_id = $1 AND state = 'failed' ORDER BY id DESC LIMIT $2)",
                              WITH(INT(job->id), INT(FAILURES_KEPT)), error);
}

bool checkpoints_count_bytes(Db *db, const Job *job, int64_t *bytes, GError **error)
{
    g_autoptr(Rows) sum = db_query_one(
        db,
        "SELECT coalesce(sum(c.size_bytes), 0) AS bytes FROM checkpoints c"
        " JOIN jobs own ON own.id = c.job_id WHERE own.user_id = $3 AND NOT (" IS_OUTDATED ")",
        WITH(INT(job->id), INT(count_kept(job) - 1), INT(job->user_id)), error,
        "nothing was counted");
    if (sum) {
        *bytes = rows_integer(sum, "bytes");
    }
    return sum;
}

bool checkpoints_discard_job(Txn *txn, int64_t job, GError **error)
{
    g_autoptr(Rows) needed = db_query(
        txn->db, "SELECT name FROM checkpoints c WHERE job_id = $1 AND" CHECKPOINT_IS_IN_USE,
        WITH(INT(job)), error);
    if (needed && rows_next(needed)) {
        return fail(error, ERROR_CONFLICT,
                    "another job starts from the checkpoint %s of job %" PRId64
                    "; wait for that to end",
                    rows_text(needed, "name"), job);
    }
    g_autofree char *path = g_strdup_printf("checkpoints/%" PRId64, job);
    return needed && janitor_discard(txn, path, error);
}
