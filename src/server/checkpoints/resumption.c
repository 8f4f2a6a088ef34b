#include "server/checkpoints/resumption.h"

#include "base/error.h"
#include "server/checkpoints/checkpoint.h"
#include "server/jobs/access.h"
#include "server/jobs/lifecycle.h"

#include <inttypes.h>
#include <string.h>

bool resumption_find_source(Db *db, const Actor *actor, const JobSpec *spec, int64_t *checkpoint,
                            GError **error)
{
    if (!spec->resume_from) {
        *checkpoint = 0;
        return true;
    }
    g_auto(GStrv) words = g_strsplit(spec->resume_from, ":", 2);
    gint64 job = 0;
    if (!g_ascii_string_to_signed(words[0], 10, 1, G_MAXINT64, &job, NULL)) {
        return fail(error, ERROR_INVALID, "give a job's id, or ID:CHECKPOINT such as 12:step-500");
    }
    g_autoptr(Rows) found = job_require_access(db, actor, job, ACCESS_OPERATE, error)
                                ? checkpoint_find(db, job, words[1], error)
                                : NULL;
    if (!found || !checkpoint_require_complete(found, error)) {
        return false;
    }
    *checkpoint = rows_integer(found, "id");
    return true;
}

bool resumption_choose(Txn *txn, const Job *job, int64_t checkpoint, GError **error)
{
    int attempt = job->attempt + (job->state != JOB_PENDING);
    return db_run(txn->db,
                  "INSERT INTO checkpoint_choices (job_id, checkpoint_id, attempt)"
                  " VALUES ($1, $2, $3)"
                  " ON CONFLICT (job_id) DO UPDATE SET checkpoint_id = $2, attempt = $3",
                  WITH(INT(job->id), INT_IF(checkpoint, checkpoint), INT(attempt)), error);
}

/* A chosen one that has gone is noted all the same, so that the attempt fails to start. */
bool resumption_fix(Txn *txn, const Job *job, GError **error)
{
    return db_run(
        txn->db,
        "INSERT INTO checkpoint_attempts"
        " (job_id, attempt, resumed_id, resumed_attempt, resumed_saved_ms)"
        " SELECT $1, $2, wanted.id, CASE WHEN c.job_id = $1 THEN c.attempt END, c.saved_ms"
        " FROM (SELECT checkpoint_id AS id FROM checkpoint_choices WHERE job_id = $1"
        " UNION ALL SELECT max(id) FROM checkpoints WHERE job_id = $1"
        " AND state = 'complete'"
        " AND NOT EXISTS (SELECT 1 FROM checkpoint_choices WHERE job_id = $1)) wanted"
        " LEFT JOIN checkpoints c ON c.id = wanted.id WHERE wanted.id IS NOT NULL",
        WITH(INT(job->id), INT(job->attempt)), error);
}

static int choose_verifier(int rank, const char *node, const Placement *placement)
{
    for (int step = 0; step < placement->count; step++) {
        int candidate = (rank + step) % placement->count;
        if (g_str_equal(placement->workers[candidate].node, node)) {
            return candidate;
        }
    }
    return rank % placement->count;
}

/* Sets `verifier` in each of the parts, which have `rank` and `node`. Pure. */
static void resumption_assign_verifiers(json_t *parts, const Placement *placement)
{
    for (size_t i = 0; i < json_array_size(parts); i++) {
        json_t *part = json_array_get(parts, i);
        int verifier = choose_verifier((int)json_get_integer(part, "rank"),
                                       json_get_text(part, "node"), placement);
        json_object_set_new(part, "verifier", json_integer(verifier));
    }
}

static json_t *load_parts(Db *db, int64_t checkpoint, GError **error)
{
    g_autoptr(Rows) rows = db_query(db,
                                    "SELECT * FROM checkpoint_parts WHERE checkpoint_id = $1"
                                    " AND folder IS NOT NULL ORDER BY rank",
                                    WITH(INT(checkpoint)), error);
    json_t *parts = rows ? json_array() : NULL;
    while (rows && rows_next(rows)) {
        json_array_append_new(
            parts, json_pack("{sI ss ss ss}", "rank", (json_int_t)rows_integer(rows, "rank"),
                             "node", rows_text(rows, "node"), "name", rows_text(rows, "folder"),
                             "digest", rows_text(rows, "digest")));
    }
    return parts;
}

static Rows *find_resumed(Db *db, const Job *job, GError **error)
{
    return db_query(db,
                    "SELECT c.* FROM checkpoint_attempts a"
                    " LEFT JOIN checkpoints c ON c.id = a.resumed_id"
                    " WHERE a.job_id = $1 AND a.attempt = $2 AND a.resumed_id IS NOT NULL",
                    WITH(INT(job->id), INT(job->attempt)), error);
}

static bool spans_nodes(const Placement *placement)
{
    for (int rank = 1; rank < placement->count; rank++) {
        if (!g_str_equal(placement->workers[rank].node, placement->workers[0].node)) {
            return true;
        }
    }
    return false;
}

json_t *resumption_load(Db *db, const Job *job, GError **error)
{
    g_autoptr(Rows) row = find_resumed(db, job, error);
    if (!row || !rows_next(row)) {
        return row ? json_null() : NULL;
    }
    if (rows_is_null(row, "id") || !checkpoint_is(row, "complete")) {
        error_set(error, ERROR_CONFLICT,
                  "the checkpoint that it was to start from %s; give \"berth restart\" --from or "
                  "--fresh",
                  rows_is_null(row, "id") ? "has been removed" : "is damaged");
        return NULL;
    }
    json_t *parts = load_parts(db, rows_integer(row, "id"), error);
    if (!parts) {
        return NULL;
    }
    resumption_assign_verifiers(parts, job->placement);
    /* clang-format off */
    return json_pack("{sI sI sI ss sb so}",
                     "id", (json_int_t)rows_integer(row, "id"),
                     "job", (json_int_t)rows_integer(row, "job_id"),
                     "attempt", (json_int_t)rows_integer(row, "attempt"),
                     "name", rows_text(row, "name"),
                     "spans_nodes", spans_nodes(job->placement),
                     "parts", parts);
    /* clang-format on */
}

static char *describe_fallback(Db *db, const Job *job, GError **error)
{
    bool was_chosen = false;
    if (!db_any(db, "SELECT 1 FROM checkpoint_choices WHERE job_id = $1", WITH(INT(job->id)),
                &was_chosen, error)) {
        return NULL;
    }
    g_autoptr(Rows) earlier = was_chosen ? NULL : checkpoint_find(db, job->id, NULL, NULL);
    return earlier ? g_strconcat("; falling back to ", rows_text(earlier, "name"), NULL)
                   : g_strdup(was_chosen ? "" : "; there is no other, so it starts afresh");
}

/* What the attempt has saved meanwhile may stem from the damage. */
bool resumption_condemn(Txn *txn, WorkerId worker, const char *problem, GError **error)
{
    g_autoptr(Job) job = NULL;
    if (!job_load_attempt(txn->db, worker.job, worker.attempt, &job, error)) {
        return false;
    }
    g_autoptr(Rows) resumed = job ? find_resumed(txn->db, job, error) : NULL;
    if (!resumed || !job_state_is_active(job->state) || !rows_next(resumed) ||
        rows_is_null(resumed, "id") || job->cause == CAUSE_CHECKPOINT_DAMAGED) {
        return !job || resumed;
    }
    bool marked = db_run(txn->db,
                         "UPDATE checkpoints SET state = 'damaged', problem = CASE WHEN id = $1"
                         " THEN $2 ELSE 'its attempt had resumed from a damaged checkpoint' END"
                         " WHERE id = $1 OR (job_id = $3 AND attempt = $4 AND state = 'complete')",
                         WITH(INT(rows_integer(resumed, "id")), TEXT(problem), INT(job->id),
                              INT(job->attempt)),
                         error) &&
                  db_run(txn->db,
                         "UPDATE checkpoint_attempts SET last_saved_ms = NULL"
                         " WHERE job_id = $1 AND attempt = $2",
                         WITH(INT(job->id), INT(job->attempt)), error);
    g_autofree char *fallback = marked ? describe_fallback(txn->db, job, error) : NULL;
    g_autofree char *message = g_strconcat("checkpoint ", rows_text(resumed, "name"),
                                           " is damaged: ", problem, fallback, NULL);
    return fallback &&
           job_record(txn, job, "checkpoint", CAUSE_CHECKPOINT_DAMAGED, message, error) &&
           (job->state == JOB_STOPPING ||
            job_stop(txn, job, CAUSE_CHECKPOINT_DAMAGED, message, 0, error));
}
