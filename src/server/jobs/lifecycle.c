#include "server/jobs/lifecycle.h"

#include "server/server.h"

#include <inttypes.h>

bool job_place(Txn *txn, Job *job, const Placement *placement, GError **error)
{
    const Server *server = txn->context;
    job->simulated = server->config->simulation.enabled;
    job->single_user = server_is_single_user(server);
    job->placement = g_new(Placement, 1);
    *job->placement = (Placement){job->id, g_strdup(placement->node), g_strdupv(placement->gpus)};

    g_autoptr(json_t) gpus = json_from_strv(placement->gpus);
    g_autofree char *gpus_json = json_encode(gpus);
    g_autofree char *gpu_list = g_strjoinv(", ", placement->gpus);
    g_autofree char *message =
        g_strconcat("placed on ", placement->node, *gpu_list ? " with " : "", gpu_list, NULL);
    return db_run(txn->db,
                  "INSERT INTO workers (job_id, attempt, rank, user_id, node, gpus, cpu_milli,"
                  " memory_bytes, gpu_milli, placed_ms)"
                  " VALUES ($1, $2, 0, $3, $4, $5, $6, $7, $8, $9)",
                  WITH(INT(job->id), INT(job->attempt), INT(job->user_id), TEXT(placement->node),
                       TEXT(gpus_json), INT(job->resources.cpu_milli),
                       INT(job->resources.memory_bytes), INT(job->resources.gpu_milli),
                       INT(txn->now_ms)),
                  error) &&
           job_move(txn, job, JOB_STARTING, CAUSE_NONE, message, error);
}

/* Times come from inside the container, so they are believed only within what can be true. */
static int64_t plausible_time(const Txn *txn, int64_t earliest_ms, int64_t claimed_ms)
{
    return claimed_ms >= earliest_ms && claimed_ms <= txn->now_ms ? claimed_ms : txn->now_ms;
}

bool job_mark_running(Txn *txn, Job *job, int64_t started_ms, GError **error)
{
    if (job->state != JOB_STARTING) {
        return true;
    }
    job->started_ms = plausible_time(txn, job->queued_ms, started_ms);
    return job_move(txn, job, JOB_RUNNING, CAUSE_NONE, "the command started", error);
}

bool job_stop(Txn *txn, Job *job, Cause cause, const char *reason, int64_t grace_s, GError **error)
{
    if (job->state == JOB_PENDING) {
        job->finished_ms = txn->now_ms;
        return job_move(txn, job, JOB_STOPPED, cause, reason, error);
    }
    int64_t kill_at_ms = txn->now_ms + grace_s * 1000;
    /* Clients retry after timeouts, so a repeated stop has to succeed. It can shorten the grace
     * period, and a user's word replaces the earlier one. */
    bool repeated =
        job->state == JOB_STOPPING && job->cause == cause && job->kill_at_ms <= kill_at_ms;
    if (repeated || job_state_is_finished(job->state)) {
        return true;
    }
    job->kill_at_ms = job->state == JOB_STOPPING ? MIN(job->kill_at_ms, kill_at_ms) : kill_at_ms;
    return job_move(txn, job, JOB_STOPPING, cause, reason, error);
}

/* A restart has its retries anew and goes to the back of the queue. A retry keeps its place. */
static bool queue_afresh(Txn *txn, Job *job, const char *message, GError **error)
{
    g_autoptr(JobSpec) spec = job_spec(job, error);
    if (!spec) {
        return false;
    }
    job->retries_left = spec->retries;
    job->queued_ms = txn->now_ms;
    return job_move(txn, job, JOB_PENDING, CAUSE_NONE, message, error);
}

bool job_restart(Txn *txn, Job *job, const char *by, int64_t grace_s, GError **error)
{
    g_autofree char *message = g_strconcat("restarted by ", by, NULL);
    if (job_state_is_active(job->state)) {
        return job_stop(txn, job, CAUSE_RESTARTED, message, grace_s, error);
    }
    return job->state == JOB_PENDING || queue_afresh(txn, job, message, error);
}

static bool act_on_verdict(Txn *txn, Job *job, const Verdict *verdict, int64_t ended_ms,
                           GError **error)
{
    bool retry =
        job->state != JOB_STOPPING && verdict->state == JOB_FAILED && job->retries_left > 0;
    if (!retry && verdict->cause != CAUSE_RESTARTED) {
        job->exit_code = verdict->exit_code;
        job->finished_ms = ended_ms;
        return job_move(txn, job, verdict->state, verdict->cause, verdict->message, error);
    }
    if (!job_record(txn, job, "exited", verdict->cause, verdict->message, error)) {
        return false;
    }
    if (!retry) {
        return queue_afresh(txn, job, "queued again", error);
    }
    g_autofree char *message =
        g_strdup_printf("queued to retry; %" PRId64 " more after this", --job->retries_left);
    return job_move(txn, job, JOB_PENDING, CAUSE_NONE, message, error);
}

bool job_end(Txn *txn, Job *job, const Ending *ending, GError **error)
{
    if (!job_state_is_active(job->state)) {
        return true;
    }
    /* A short command, or one that ran during an outage, ends before we have heard that it began.
     */
    bool ran = !ending->failure && (ending->started_ms || ending->exit_code != NO_EXIT_CODE);
    if (ran && !job_mark_running(txn, job, ending->started_ms, error)) {
        return false;
    }
    Verdict verdict = verdict_for(job, ending);
    g_autofree char *message = verdict.message;
    int64_t ended_ms = plausible_time(txn, MAX(job->queued_ms, job->started_ms), ending->ended_ms);
    return db_run(txn->db, "UPDATE workers SET released_ms = $3 WHERE job_id = $1 AND attempt = $2",
                  WITH(INT(job->id), INT(job->attempt), INT(txn->now_ms)), error) &&
           act_on_verdict(txn, job, &verdict, ended_ms, error);
}
