#include "server/jobs/decisions.h"

#include "server/jobs/lifecycle.h"
#include "server/jobs/queue.h"

#include <inttypes.h>

static bool is_as_decided(const Server *server, const Job *job)
{
    if (!job || job->state != JOB_PENDING || job_is_blocked(job)) {
        return false;
    }
    g_auto(QueueLock) locked = queue_lock(server->queue);
    const JobFacts *known = scheduler_job(locked.scheduler, job->id);
    return known->queued_ms == job->queued_ms &&
           known->request.time_limit_s == job->request.time_limit_s;
}

static bool reserve(Txn *txn, Job *job, GError **error)
{
    job->reserved_ms = txn->now_ms;
    return job_record(txn, job, "reserved", CAUSE_NONE,
                      "room is kept for it as it comes free, so smaller jobs cannot delay it",
                      error);
}

typedef struct {
    int64_t job;
    Placement *placement;
} Claim;

static void claim_free(void *data)
{
    Claim *claim = data;
    placement_free(claim->placement);
    g_free(claim);
}

static void stake(void *context, void *data)
{
    const Claim *claim = data;
    queue_claim(((Server *)context)->queue, claim->job, claim->placement);
}

/* Leaves out those that no longer run. */
static GPtrArray *load_victims(Db *db, const GArray *ids, GError **error)
{
    g_autoptr(GPtrArray) victims = g_ptr_array_new_with_free_func((GDestroyNotify)job_unref);
    for (guint i = 0; i < ids->len; i++) {
        g_autoptr(Job) victim = NULL;
        if (!job_find(db, g_array_index(ids, int64_t, i), &victim, error)) {
            return NULL;
        }
        if (victim && (victim->state == JOB_STARTING || victim->state == JOB_RUNNING)) {
            g_ptr_array_add(victims, g_steal_pointer(&victim));
        }
    }
    return g_steal_pointer(&victims);
}

static bool preempt(Txn *txn, Job *claimant, const GPtrArray *victims, GError **error)
{
    const Server *server = txn->context;
    g_autofree char *reason =
        g_strdup_printf("preempted for job %" PRId64 ", which is owed the capacity", claimant->id);
    g_autoptr(GString) message = g_string_new(victims->len > 1 ? "preempts jobs" : "preempts job");
    for (guint i = 0; i < victims->len; i++) {
        Job *victim = victims->pdata[i];
        g_string_append_printf(message, "%s %" PRId64, i ? "," : "", victim->id);
        if (!job_stop(txn, victim, CAUSE_PREEMPTED, reason, server->config->stop_grace_s, error)) {
            return false;
        }
    }
    return victims->len == 0 ||
           job_record(txn, claimant, "reclaiming", CAUSE_NONE, message->str, error);
}

static bool reclaim(Txn *txn, Job *job, const Decision *decision, bool *stale, GError **error)
{
    g_autoptr(GPtrArray) victims = load_victims(txn->db, decision->victims, error);
    if (!victims) {
        return false;
    }
    if (victims->len < decision->victims->len) {
        *stale = true;
        return true;
    }
    if (!preempt(txn, job, victims, error)) {
        return false;
    }
    /* Effects run in order, so the scheduler hears first that the victims are leaving. */
    Claim *claim = g_new(Claim, 1);
    *claim = (Claim){job->id, placement_copy(decision->placement)};
    txn_after_commit(txn, stake, claim, claim_free);
    return true;
}

/* A reclaim may count on the victims of an earlier one, so after a stale one none is safe. */
static bool carry_out(Txn *txn, const Decision *decision, bool *stale_reclaim, GError **error)
{
    g_autoptr(Job) job = NULL;
    if (!job_find(txn->db, decision->job, &job, error)) {
        return false;
    }
    if (!is_as_decided(txn->context, job)) {
        *stale_reclaim |= decision->kind == DECISION_RECLAIM;
        return true;
    }
    switch (decision->kind) {
    case DECISION_START:
        return job_place(txn, job, decision->placement, error);
    case DECISION_RESERVE:
        return reserve(txn, job, error);
    case DECISION_RECLAIM:
        return *stale_reclaim || reclaim(txn, job, decision, stale_reclaim, error);
    }
    g_assert_not_reached();
}

bool decisions_carry_out(Txn *txn, const GPtrArray *decisions, GError **error)
{
    bool stale_reclaim = false;
    for (guint i = 0; i < decisions->len; i++) {
        if (!carry_out(txn, decisions->pdata[i], &stale_reclaim, error)) {
            return false;
        }
    }
    return true;
}
