#include "server/jobs/job.h"

#include "base/error.h"
#include "server/images/fetcher.h"
#include "server/jobs/queue.h"
#include "server/jobs/watchers.h"
#include "server/runner/runner.h"

#include <inttypes.h>
#include <string.h>

Job *job_new(void)
{
    Job *job = g_atomic_rc_box_new0(Job);
    job->exit_code = NO_EXIT_CODE;
    return job;
}

Job *job_ref(Job *job)
{
    return g_atomic_rc_box_acquire(job);
}

static void job_clear(void *data)
{
    Job *job = data;
    g_free(job->user);
    g_free(job->name);
    g_free(job->spec_json);
    g_free(job->snapshot);
    g_free(job->image);
    g_free(job->image_digest);
    g_free(job->reason);
    g_clear_pointer(&job->placement, placement_free);
}

void job_unref(Job *job)
{
    g_atomic_rc_box_release_full(job, job_clear);
}

static Placement *placement_from_row(Rows *row, int64_t job)
{
    const char *node = rows_text(row, "node");
    if (!node) {
        return NULL;
    }
    g_autoptr(json_t) gpus = json_loads(rows_text(row, "gpus"), 0, NULL);
    Placement *placement = g_new(Placement, 1);
    *placement = (Placement){job, g_strdup(node), json_to_strv(gpus)};
    return placement;
}

Job *job_from_row(Rows *row)
{
    Job *job = job_new();
    job->id = rows_integer(row, "id");
    job->user_id = rows_integer(row, "user_id");
    job->name = g_strdup(rows_text(row, "name"));
    job_state_parse(rows_text(row, "state"), &job->state);
    job->version = rows_integer(row, "version");
    job->attempt = (int)rows_integer(row, "attempt");
    job->retries_left = rows_integer(row, "retries_left");
    job->resources.cpu_milli = rows_integer(row, "cpu_milli");
    job->resources.memory_bytes = rows_integer(row, "memory_bytes");
    job->resources.gpu_milli = rows_integer(row, "gpu_milli");
    job->time_limit_s = rows_integer(row, "time_limit_s");
    job->image = g_strdup(rows_text(row, "image"));
    job->image_digest = g_strdup(rows_text(row, "image_digest"));
    job->snapshot = g_strdup(rows_text(row, "snapshot"));
    job->simulated = rows_integer(row, "simulated");
    job->single_user = rows_integer(row, "single_user");
    if (!rows_is_null(row, "exit_code")) {
        job->exit_code = (int)rows_integer(row, "exit_code");
    }
    job->cause = cause_parse(rows_text(row, "cause"));
    job->reason = g_strdup(rows_text(row, "reason"));
    job->submitted_ms = rows_integer(row, "submitted_ms");
    job->queued_ms = rows_integer(row, "queued_ms");
    job->started_ms = rows_integer(row, "started_ms");
    job->kill_at_ms = rows_integer(row, "kill_at_ms");
    job->finished_ms = rows_integer(row, "finished_ms");
    job->spec_json = g_strdup(rows_text(row, "spec"));
    job->user = g_strdup(rows_text(row, "user_name"));
    job->identity.uid = rows_integer(row, "uid");
    job->identity.gid = rows_integer(row, "gid");
    job->placement = placement_from_row(row, job->id);
    return job;
}

Job *job_load(Db *db, int64_t id, GError **error)
{
    g_autoptr(Rows) row = db_query_one(db, JOB_SELECT " WHERE j.id = $1", WITH(INT(id)), error,
                                       "there is no job %" PRId64 "; see \"berth ls\"", id);
    return row ? job_from_row(row) : NULL;
}

bool job_load_attempt(Db *db, int64_t id, int attempt, Job **job, GError **error)
{
    g_autoptr(Rows) row = db_query(db, JOB_SELECT " WHERE j.id = $1 AND j.attempt = $2",
                                   WITH(INT(id), INT(attempt)), error);
    if (!row) {
        return false;
    }
    *job = rows_next(row) ? job_from_row(row) : NULL;
    return true;
}

static void tell_followers(void *context, void *job)
{
    Server *server = context;
    queue_update(server->queue, job);
    runner_update(server->runner, job);
    fetcher_update(server->fetcher, job);
    watchers_notify(server->watchers, ((Job *)job)->id);
}

static void announce(Txn *txn, Job *job)
{
    txn_after_commit(txn, tell_followers, job_ref(job), (GDestroyNotify)job_unref);
}

bool job_announce_unfinished(Txn *txn, void *data G_GNUC_UNUSED, GError **error)
{
    g_autoptr(Rows) rows = db_query(
        txn->db, JOB_SELECT " WHERE j.state IN ('pending', 'starting', 'running', 'stopping')",
        NULL, error);
    while (rows && rows_next(rows)) {
        g_autoptr(Job) job = job_from_row(rows);
        announce(txn, job);
    }
    return rows;
}

static bool add_event(Txn *txn, Job *job, const char *kind, Cause cause, const char *message,
                      GError **error)
{
    announce(txn, job);
    return db_run(txn->db,
                  "INSERT INTO job_events (job_id, number, attempt, at_ms, kind, cause, message)"
                  " VALUES ($1, $2, $3, $4, $5, $6, $7)",
                  WITH(INT(job->id), INT(job->version), INT(job->attempt), INT(txn->now_ms),
                       TEXT(kind), TEXT(cause_name(cause)), TEXT(message)),
                  error);
}

bool job_insert(Txn *txn, Job *job, const char *idempotency_key, const char *request_sha256,
                GError **error)
{
    job->state = JOB_PENDING;
    job->version = job->attempt = 1;
    job->submitted_ms = job->queued_ms = txn->now_ms;
    g_autofree char *message = g_strconcat("submitted by ", job->user, NULL);
    return db_next_id(txn->db, "job", &job->id, error) &&
           db_run(txn->db,
                  "INSERT INTO jobs (id, user_id, name, state, version, attempt, retries_left,"
                  " cpu_milli, memory_bytes, gpu_milli, time_limit_s, image, image_digest,"
                  " snapshot, simulated, single_user, submitted_ms, queued_ms, started_ms,"
                  " kill_at_ms, finished_ms, idempotency_key, request_sha256, spec)"
                  " VALUES ($1, $2, $3, 'pending', 1, 1, $4, $5, $6, $7, $8, $9, $10, $11, $12,"
                  " $13, $14, $14, 0, 0, 0, $15, $16, $17)",
                  WITH(INT(job->id), INT(job->user_id), TEXT(job->name), INT(job->retries_left),
                       INT(job->resources.cpu_milli), INT(job->resources.memory_bytes),
                       INT(job->resources.gpu_milli), INT(job->time_limit_s), TEXT(job->image),
                       TEXT(job->image_digest), TEXT(job->snapshot), INT(job->simulated),
                       INT(job->single_user), INT(job->submitted_ms), TEXT(idempotency_key),
                       TEXT(request_sha256), TEXT(job->spec_json)),
                  error) &&
           add_event(txn, job, job_state_name(job->state), CAUSE_NONE, message, error);
}

bool job_record(Txn *txn, Job *job, const char *kind, Cause cause, const char *message,
                GError **error)
{
    job->version++;
    return db_run(txn->db,
                  "UPDATE jobs SET state = $2, version = $3, attempt = $4, retries_left = $5,"
                  " image_digest = $6, simulated = $7, single_user = $8, exit_code = $9,"
                  " cause = $10, reason = $11, queued_ms = $12, started_ms = $13,"
                  " kill_at_ms = $14, finished_ms = $15 WHERE id = $1",
                  WITH(INT(job->id), TEXT(job_state_name(job->state)), INT(job->version),
                       INT(job->attempt), INT(job->retries_left), TEXT(job->image_digest),
                       INT(job->simulated), INT(job->single_user),
                       INT_IF(job->exit_code != NO_EXIT_CODE, job->exit_code),
                       TEXT(cause_name(job->cause)), TEXT(job->reason), INT(job->queued_ms),
                       INT(job->started_ms), INT(job->kill_at_ms), INT(job->finished_ms)),
                  error) &&
           add_event(txn, job, kind, cause, message, error);
}

bool job_move(Txn *txn, Job *job, JobState state, Cause cause, const char *message, GError **error)
{
    if (!job_state_can_move(job->state, state)) {
        return fail(error, ERROR_CONFLICT, "job %" PRId64 " is %s, so it cannot become %s", job->id,
                    job_state_name(job->state), job_state_name(state));
    }
    /* `message` may be the old reason. */
    g_autofree char *old_reason = job->reason;
    job->reason = cause != CAUSE_NONE ? g_strdup(message) : NULL;
    job->state = state;
    job->cause = cause;
    if (state == JOB_PENDING) {
        job->attempt++;
        job->exit_code = NO_EXIT_CODE;
        job->started_ms = job->kill_at_ms = job->finished_ms = 0;
        g_clear_pointer(&job->placement, placement_free);
    }
    return job_record(txn, job, job_state_name(state), cause, message, error);
}

JobSpec *job_spec(const Job *job, GError **error)
{
    g_autoptr(Document) document =
        document_parse(job->spec_json, strlen(job->spec_json), DOCUMENT_JSON, error);
    g_autoptr(JobSpec) spec = job_spec_new();
    return document && job_spec_apply(spec, document, error) ? g_steal_pointer(&spec) : NULL;
}

bool job_awaits_image(const Job *job)
{
    return job->state == JOB_PENDING && !job->image_digest && !g_str_equal(job->image, IMAGE_HOST);
}

WorkerId job_worker(const Job *job)
{
    return (WorkerId){job->id, job->attempt, 0};
}
