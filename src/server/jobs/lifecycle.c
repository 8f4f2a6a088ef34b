#include "server/jobs/lifecycle.h"

#include "server/billing/budgets.h"
#include "server/checkpoints/checkpoint.h"
#include "server/checkpoints/commit.h"
#include "server/checkpoints/resumption.h"
#include "server/checks/checks.h"
#include "server/environments/life.h"
#include "server/jobs/admission.h"
#include "server/jobs/dependencies.h"
#include "server/jobs/ledger.h"
#include "server/jobs/queue.h"
#include "server/usage/holdings.h"
#include "server/volumes/mounts.h"

#include <inttypes.h>

enum {
    WORKERS_DESCRIBED_MAX = 8,
    REJECTIONS_MAX = 8,
    LOST_CARDS_MAX = 4,
    LOST_CARDS_WITHIN_MS = 3600 * 1000,
    /* A gang that has lost a part can save nothing more, and all of it waits for the last to go. */
    BROKEN_GRACE_S = 1,
};

static char *describe_placement(const Placement *placement)
{
    GString *text = g_string_new("placed on ");
    for (int rank = 0; rank < MIN(placement->count, WORKERS_DESCRIBED_MAX); rank++) {
        const WorkerPlace *place = &placement->workers[rank];
        g_autofree char *gpus = g_strjoinv(", ", place->gpus);
        g_string_append_printf(text, "%s%s%s%s", rank ? "; " : "", place->node,
                               *gpus ? " with " : "", gpus);
    }
    if (placement->count > WORKERS_DESCRIBED_MAX) {
        g_string_append_printf(text, "; and %d more", placement->count - WORKERS_DESCRIBED_MAX);
    }
    return g_string_free(text, false);
}

bool job_place(Txn *txn, Job *job, const Placement *placement, GError **error)
{
    const Server *server = txn->context;
    job->simulated = server->config->simulation.enabled;
    job->single_user = server_is_single_user(server);
    job->placement = placement_copy(placement);
    job->placed_ms = txn->now_ms;
    g_autofree char *message = describe_placement(placement);
    return environment_equip_job(txn, job, error) && ledger_open(txn, job, error) &&
           resumption_fix(txn, job, error) &&
           job_move(txn, job, JOB_STARTING, CAUSE_NONE, message, error);
}

bool job_finish(Txn *txn, Job *job, const Verdict *verdict, int64_t ended_ms, GError **error)
{
    job->exit_code = verdict->exit_code;
    job->finished_ms = ended_ms;
    return job_move(txn, job, verdict->state, verdict->cause, verdict->message, error) &&
           dependencies_answer(txn, job, error);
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
    return job_move(txn, job, JOB_RUNNING, CAUSE_NONE, "the command started", error) &&
           dependencies_answer(txn, job, error);
}

bool job_stop(Txn *txn, Job *job, Cause cause, const char *reason, int64_t grace_s, GError **error)
{
    if (job->state == JOB_PENDING) {
        const Verdict verdict = {JOB_STOPPED, cause, NO_EXIT_CODE, (char *)reason};
        return job_finish(txn, job, &verdict, txn->now_ms, error);
    }
    /* Work that is done stays done, though its last workers can be hurried. */
    if (job->state == JOB_STOPPING && job->cause == CAUSE_NONE && cause != CAUSE_RESTARTED) {
        cause = CAUSE_NONE;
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
    if (!spec || !checks_start_afresh(txn, job, error)) {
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
    if (job->state == JOB_PENDING) {
        return true;
    }
    if (!admission_of_restart(txn, job, error) ||
        !budgets_admit(txn->context, txn->db, job, error) ||
        !queue_afresh(txn, job, message, error)) {
        return false;
    }
    queue_expect(txn, job);
    return dependencies_review(txn, job, error);
}

typedef enum {
    SEQUEL_NONE,
    SEQUEL_RETRY,
    SEQUEL_RESTART,
    SEQUEL_RESUME,  /* It keeps its place and its retries. */
    SEQUEL_RECOVER, /* The same at the front of the queue. */
} Sequel;

/* Then the fault counts as any failure of its own does. A swap after a preflight repeats nothing.
 */
static bool declines_recovery(const Job *job, Cause cause)
{
    bool is_swap = cause == CAUSE_CHECK_FAILED && !job->started_ms;
    /* Slurm's --no-requeue is for a script that must not run twice, whatever ended it. */
    bool repeats = cause_is_hardware(cause) || (job->framework == FRAMEWORK_SLURM &&
                                                job->started_ms && cause_is_blameless(cause));
    g_autoptr(JobSpec) spec = repeats && !is_swap ? job_spec(job, NULL) : NULL;
    return spec && spec->no_auto_restart;
}

static Sequel sequel_to(const Job *job, const Verdict *verdict)
{
    if (declines_recovery(job, verdict->cause)) {
        return job->retries_left > 0 ? SEQUEL_RETRY : SEQUEL_NONE;
    }
    if (cause_is_blameless(verdict->cause)) {
        return cause_is_hardware(verdict->cause) ? SEQUEL_RECOVER : SEQUEL_RESUME;
    }
    if (job->state != JOB_STOPPING || job_is_failing(job)) {
        bool worth_it = verdict->state == JOB_FAILED && verdict->cause != CAUSE_IMAGE_MISSING;
        return worth_it && job->retries_left > 0 ? SEQUEL_RETRY : SEQUEL_NONE;
    }
    g_autoptr(JobSpec) spec = verdict->cause == CAUSE_TIME_LIMIT ? job_spec(job, NULL) : NULL;
    return verdict->cause == CAUSE_RESTARTED || (spec && spec->requeue) ? SEQUEL_RESTART
                                                                        : SEQUEL_NONE;
}

/* A checkpoint that failed is no progress. Nor is one that the restart's own SIGTERM brought, or a
 * job that meets its finding at once would go round for ever. */
bool job_count_fruitless(Txn *txn, const Job *job, Cause cause, int64_t within_ms, int64_t *count,
                         GError **error)
{
    g_autoptr(Rows) rows = db_query(
        txn->db,
        "SELECT 1 FROM job_events WHERE job_id = $1 AND kind = 'exited' AND cause = $2"
        " AND at_ms >= $3 AND number > (SELECT coalesce(max(c.number), 0) FROM job_events c"
        " WHERE c.job_id = $1 AND c.kind = 'checkpoint' AND c.cause IS NULL AND NOT EXISTS"
        " (SELECT 1 FROM job_events s WHERE s.job_id = $1 AND s.attempt = c.attempt"
        " AND s.kind = 'stopping' AND s.cause = $2 AND s.number < c.number))",
        WITH(INT(job->id), TEXT(cause_name(cause)),
             INT(MAX(job->queued_ms, txn->now_ms - within_ms))),
        error);
    *count = rows ? (int64_t)rows_count(rows) : 0;
    return rows;
}

/* A job that brings down every card that it is given must not work its way through the site. */
static bool give_up_on_cards(Txn *txn, Job *job, const Verdict *verdict, int64_t ended_ms,
                             GError **error)
{
    g_autofree char *message = g_strdup_printf(
        "%s; it has lost %d cards within an hour, and may be the cause, so it is not restarted",
        verdict->message, LOST_CARDS_MAX + 1);
    return job_finish(txn, job, &(Verdict){JOB_FAILED, verdict->cause, verdict->exit_code, message},
                      ended_ms, error);
}

static bool queue_first(Txn *txn, Job *job, GError **error)
{
    job->broken_ms = txn->now_ms;
    job->former = placement_copy(job->placement);
    return job_move(txn, job, JOB_PENDING, CAUSE_NONE, "queued again, at the front", error);
}

static bool act_on_verdict(Txn *txn, Job *job, const Verdict *verdict, int64_t ended_ms,
                           GError **error)
{
    Sequel sequel = sequel_to(job, verdict);
    if (sequel == SEQUEL_NONE ||
        (verdict->cause == CAUSE_CHECK_FAILED && checks_have_given_up(txn, job))) {
        return job_finish(txn, job, verdict, ended_ms, error);
    }
    int64_t lost_cards = 0;
    if (verdict->cause == CAUSE_CARD_FAILURE &&
        !job_count_fruitless(txn, job, verdict->cause, LOST_CARDS_WITHIN_MS, &lost_cards, error)) {
        return false;
    }
    if (lost_cards >= LOST_CARDS_MAX) {
        return give_up_on_cards(txn, job, verdict, ended_ms, error);
    }
    if (!job_record(txn, job, "exited", verdict->cause, verdict->message, error)) {
        return false;
    }
    if (sequel == SEQUEL_RESTART) {
        return queue_afresh(txn, job, "queued again", error);
    }
    if (sequel == SEQUEL_RECOVER) {
        return checks_drop_suspicion(txn, job, error) && queue_first(txn, job, error);
    }
    g_autofree char *message =
        sequel == SEQUEL_RESUME
            ? g_strdup("queued again, in its old place")
            : g_strdup_printf("queued to retry; %" PRId64 " more after this", --job->retries_left);
    return job_move(txn, job, JOB_PENDING, CAUSE_NONE, message, error);
}

/* A short command, or one that ran during an outage, ends before we have heard that it began. */
static bool catch_up_with_start(Txn *txn, Job *job, const Ending *ending, GError **error)
{
    bool ran = (!ending->failure || ending->fault) &&
               (ending->started_ms || ending->exit_code != NO_EXIT_CODE);
    return !ran || job_mark_running(txn, job, ending->started_ms, error);
}

/* Also notes the worker that the verdict names, unless an earlier failure stands. */
static Verdict judge(Job *job, const Ending *ending)
{
    Verdict verdict = verdict_for(job, ending);
    bool was_told_to_stop = job->state == JOB_STOPPING && !job_is_failing(job);
    if (verdict.state != JOB_FAILED || was_told_to_stop) {
        job->failed_rank = NO_RANK;
    } else if (!job_is_failing(job) || cause_is_blameless(ending->fault)) {
        job->failed_rank = ending->rank;
    }
    return verdict;
}

bool job_lose_worker(Txn *txn, Job *job, const Ending *ending, GError **error)
{
    if (!job_can_break(job) || (job->state == JOB_STOPPING && !cause_is_hardware(ending->fault))) {
        return true;
    }
    if (!catch_up_with_start(txn, job, ending, error)) {
        return false;
    }
    const Server *server = txn->context;
    Verdict verdict = judge(job, ending);
    g_autofree char *message = verdict.message;
    job->exit_code = verdict.exit_code;
    int64_t grace_s = server->config->stop_grace_s;
    grace_s = cause_is_hardware(verdict.cause) ? MIN(grace_s, BROKEN_GRACE_S) : grace_s;
    return job_stop(txn, job, verdict.cause, message, grace_s, error);
}

/* Something about the job itself may be what no node will take, or what no cache survives. */
static bool limit_rejections(Txn *txn, const Job *job, Verdict *verdict, GError **error)
{
    if (verdict->cause != CAUSE_REJECTED && verdict->cause != CAUSE_CACHE_FAILURE) {
        return true;
    }
    g_autoptr(Rows) earlier = db_query(
        txn->db,
        "SELECT attempt FROM job_events WHERE job_id = $1 AND attempt > $2"
        " AND kind = 'exited' AND cause = $3",
        WITH(INT(job->id), INT(job->attempt - REJECTIONS_MAX), TEXT(cause_name(verdict->cause))),
        error);
    if (earlier && rows_count(earlier) == REJECTIONS_MAX - 1) {
        verdict->state = JOB_FAILED;
        verdict->cause = CAUSE_START_FAILED;
    }
    return earlier;
}

bool job_end(Txn *txn, Job *job, const Ending *ending, GError **error)
{
    if (!job_state_is_active(job->state)) {
        return true;
    }
    if (!catch_up_with_start(txn, job, ending, error)) {
        return false;
    }
    Verdict verdict = judge(job, ending);
    bool concluded = checkpoints_conclude(txn, job, &verdict, error);
    g_autofree char *message G_GNUC_UNUSED = verdict.message;
    verdict.state = declines_recovery(job, verdict.cause) ? JOB_FAILED : verdict.state;
    int64_t ended_ms = plausible_time(txn, MAX(job->queued_ms, job->started_ms), ending->ended_ms);
    /* Of one that is found gone, we know only that it had started. */
    bool has_vanished =
        !ending->ended_ms && (verdict.cause == CAUSE_LOST || verdict.cause == CAUSE_NODE_FAILURE);
    int64_t held_ms = has_vanished ? MAX(job->placed_ms, job->started_ms) : ended_ms;
    return concluded && limit_rejections(txn, job, &verdict, error) &&
           ledger_close(txn, job, &verdict, error) && checkpoints_rotate(txn, job, error) &&
           mounts_release(txn, job, error) && act_on_verdict(txn, job, &verdict, ended_ms, error) &&
           holdings_close(txn, job, held_ms, error);
}
