#include "server/jobs/explanation.h"

#include "base/clock.h"
#include "sched/explain.h"
#include "server/jobs/access.h"
#include "server/jobs/queue.h"

#include <inttypes.h>

/* No stored job has it, and among equals it comes last, as a new job would. */
#define TRIAL_ID INT64_MAX
#define OUT_OF_ROOM "waits for room on the server's disk, which is full"

static char *blocked_reason(const Job *job)
{
    if (job->hold != HOLD_NONE) {
        return g_strdup(job->hold == HOLD_BY_USER ? "is held until it is released"
                                                  : "is held until an administrator releases it");
    }
    if (job->awaited_job && job->reason) {
        return g_strdup(job->reason);
    }
    return job->awaited_job ? g_strdup_printf("waits for job %" PRId64 " to end", job->awaited_job)
                            : g_strconcat("waits for the image ", job->image, NULL);
}

char *job_waiting_reason(Server *server, const Job *job)
{
    if (job_is_blocked(job)) {
        return blocked_reason(job);
    }
    if (queue_is_out_of_room(server->queue)) {
        return g_strdup(OUT_OF_ROOM);
    }
    g_auto(QueueLock) locked = queue_lock(server->queue);
    return scheduler_reason(locked.scheduler, job->id, clock_now_ms());
}

/* Takes over `reason`. */
static Explanation *explanation_in_words(char *reason)
{
    Explanation *explanation = g_new0(Explanation, 1);
    explanation->reason = reason;
    explanation->holders = g_array_new(false, false, sizeof(int64_t));
    return explanation;
}

static Explanation *explain_blocked(const Job *job)
{
    Explanation *explanation = explanation_in_words(blocked_reason(job));
    if (job->hold == HOLD_NONE && job->awaited_job) {
        explanation->expected_after = job->awaited_job;
        g_array_append_val(explanation->holders, job->awaited_job);
    }
    return explanation;
}

static Scheduler *copy_scheduler(Server *server, int64_t id, int64_t now_ms)
{
    g_auto(QueueLock) locked = queue_lock(server->queue);
    return scheduler_copy(locked.scheduler, id, now_ms);
}

static Explanation *explain_waiting(Server *server, const Job *job)
{
    int64_t now_ms = clock_now_ms();
    JobFacts facts = job_facts(job);
    facts.id = job->id ?: TRIAL_ID;
    facts.blocked = false;
    g_autoptr(Scheduler) copy = copy_scheduler(server, facts.id, now_ms);
    /* The job was read before the copy was made, and may have changed since. */
    const JobFacts *known = scheduler_job(copy, facts.id);
    if (!known || known->placement || known->blocked) {
        scheduler_set_job(copy, &facts, now_ms);
    }
    return scheduler_explain(copy, facts.id, now_ms);
}

static Explanation *explain(Server *server, const Job *job)
{
    if (job->state != JOB_PENDING) {
        return explanation_in_words(g_strconcat(job_state_is_active(job->state) ? "is " : "has ",
                                                job_state_name(job->state), job->reason ? ": " : "",
                                                job->reason, NULL));
    }
    /* Whether an image has to be fetched is no part of a dry run. */
    bool blocked = job->id ? job_is_blocked(job) : job->awaited_job != 0;
    if (blocked) {
        return explain_blocked(job);
    }
    return queue_is_out_of_room(server->queue) ? explanation_in_words(g_strdup(OUT_OF_ROOM))
                                               : explain_waiting(server, job);
}

static json_t *holders_to_json(const Call *call, const GArray *ids, GError **error)
{
    g_auto(DbReader) reader = db_read(call->server->readers, error);
    g_autoptr(json_t) holders = json_array();
    for (guint i = 0; reader.db && i < ids->len; i++) {
        g_autoptr(Job) job = NULL;
        int64_t id = g_array_index(ids, int64_t, i);
        Access access = ACCESS_NONE;
        if (!job_find(reader.db, id, &job, error) ||
            !job_find_access(reader.db, &call->actor, id, &access, error)) {
            return NULL;
        }
        if (job) {
            json_array_append_new(holders,
                                  json_pack("{sI ss? so}", "id", (json_int_t)id, "user",
                                            access != ACCESS_NONE ? job->user : NULL, "gpus",
                                            json_milli(request_total(&job->request).gpu_milli)));
        }
    }
    return reader.db ? g_steal_pointer(&holders) : NULL;
}

json_t *job_explain(const Call *call, const Job *job, GError **error)
{
    g_autoptr(Explanation) explanation = explain(call->server, job);
    json_t *holders = holders_to_json(call, explanation->holders, error);
    if (!holders) {
        return NULL;
    }
    const Request *request = &job->request;
    /* clang-format off */
    return json_pack("{so ss sb so so so so so sn ss ss? si so so sI so so}",
                     "job", json_integer_or_null(job->id),
                     "state", job_state_name(job->state),
                     "starts_now", explanation->starts_now,
                     "reason", json_text(explanation->reason),
                     "holders", holders,
                     "expected_start_at", json_time(explanation->expected_ms),
                     "expected_after", json_integer_or_null(explanation->expected_after),
                     "remedies", json_from_strv(explanation->remedies),
                     "fitted",
                     "pool", request->pool,
                     "group", job->group,
                     "worker_count", request->workers,
                     "gpus", json_milli(request->each.gpu_milli),
                     "cpus", json_milli(request->each.cpu_milli),
                     "memory_bytes", (json_int_t)request->each.memory_bytes,
                     "roles", request_roles_to_json(request),
                     "time_limit_s", json_integer_or_null(request->time_limit_s));
    /* clang-format on */
}
