#include "server/jobs/queue.h"

#include "base/clock.h"
#include "server/jobs/decisions.h"
#include "server/live/live.h"
#include "server/site/alarm.h"
#include "server/site/state_folder.h"

#include <stdatomic.h>

enum {
    ROOM_LEAST_BYTES = 16 << 20,
    ROOM_AWAITED_MS = 1000,
};

struct Queue {
    Server *server;
    atomic_bool is_out_of_room;

    /* The writer thread's own. */
    bool decision_posted;
    int deferrals; /* Uncommitted changes that would make any decision wrong. */
    GPtrArray *arrivals;
    Alarm *alarm;

    GMutex lock; /* Guards what follows, which handlers read. */
    Scheduler *scheduler;
    Policy *policy;
    uint64_t version;
};

Queue *queue_new(Server *server)
{
    Queue *queue = g_new0(Queue, 1);
    queue->server = server;
    queue->arrivals = g_ptr_array_new();
    queue->scheduler = scheduler_new();
    g_mutex_init(&queue->lock);
    return queue;
}

void queue_free(Queue *queue)
{
    g_clear_pointer(&queue->alarm, alarm_cancel);
    g_clear_pointer(&queue->policy, policy_unref);
    g_ptr_array_unref(queue->arrivals);
    scheduler_free(queue->scheduler);
    g_mutex_clear(&queue->lock);
    g_free(queue);
}

QueueLock queue_lock(Queue *queue)
{
    g_mutex_lock(&queue->lock);
    return (QueueLock){queue->scheduler, queue, queue->version};
}

void queue_unlock(QueueLock *lock)
{
    g_mutex_unlock(&lock->queue->lock);
}

Policy *queue_policy(Queue *queue)
{
    g_auto(QueueLock) locked = queue_lock(queue);
    return policy_ref(locked.queue->policy);
}

static Queue *queue_of(const Txn *txn)
{
    return ((const Server *)txn->context)->queue;
}

static GPtrArray *ask_scheduler(Queue *queue, int64_t now_ms, int64_t *wake_ms)
{
    g_auto(QueueLock) locked = queue_lock(queue);
    return scheduler_decide(locked.scheduler, now_ms, wake_ms);
}

static void end_deferral(void *queue)
{
    ((Queue *)queue)->deferrals--;
}

static void defer(Txn *txn, Effect *then)
{
    queue_of(txn)->deferrals++;
    txn_after_commit(txn, then, queue_of(txn), end_deferral);
}

/* Each job that started would fail at once and make way for the next, until the queue was empty. */
static bool must_await_room(Txn *txn, const GPtrArray *decisions)
{
    Queue *queue = queue_of(txn);
    int64_t free_bytes = decisions->len > 0 ? state_free_bytes(queue->server->state) : -1;
    bool is_out = free_bytes >= 0 && free_bytes < ROOM_LEAST_BYTES;
    if (!atomic_exchange(&queue->is_out_of_room, is_out) && is_out) {
        g_warning("the state folder's disk is full, so the queue waits until there is room");
        live_announce_after_commit(txn, TOPIC_JOBS);
    }
    return is_out;
}

bool queue_is_out_of_room(const Queue *queue)
{
    return queue->is_out_of_room;
}

static bool decide(Txn *txn, void *data G_GNUC_UNUSED, GError **error)
{
    Queue *queue = queue_of(txn);
    queue->decision_posted = false;
    if (queue->deferrals > 0) {
        return true;
    }
    int64_t wake_ms = UNLIMITED;
    g_autoptr(GPtrArray) decisions = ask_scheduler(queue, txn->now_ms, &wake_ms);
    if (must_await_room(txn, decisions)) {
        g_ptr_array_set_size(decisions, 0);
        wake_ms = txn->now_ms + ROOM_AWAITED_MS;
    }
    g_clear_pointer(&queue->alarm, alarm_cancel);
    if (wake_ms != UNLIMITED) {
        queue->alarm = alarm_set(queue->server->writer, wake_ms, decide, 0);
    }
    /* An alarm can bring a second decision into this group, which would give the same room away. */
    if (decisions->len > 0) {
        defer(txn, NULL);
    }
    return decisions_carry_out(txn, decisions, error);
}

static void ask_for_decision(Queue *queue)
{
    if (!queue->decision_posted) {
        queue->decision_posted = true;
        writer_post(queue->server->writer, decide, NULL, NULL);
    }
}

static void resume_deciding(void *context G_GNUC_UNUSED, void *queue)
{
    ask_for_decision(queue);
}

void queue_defer_decisions(Txn *txn)
{
    defer(txn, resume_deciding);
    /* Waiting jobs may now do so for other reasons. */
    live_announce_after_commit(txn, TOPIC_JOBS);
}

bool queue_is_deferring(const Queue *queue)
{
    return queue->deferrals > 0;
}

static QueueLock lock_to_change(Queue *queue)
{
    QueueLock locked = queue_lock(queue);
    queue->version++;
    return locked;
}

void queue_update(Queue *queue, const Job *job)
{
    g_auto(QueueLock) locked = lock_to_change(queue);
    if (job_state_is_finished(job->state)) {
        scheduler_forget_job(locked.scheduler, job->id, clock_now_ms());
    } else {
        JobFacts facts = job_facts(job);
        scheduler_set_job(locked.scheduler, &facts, clock_now_ms());
    }
    ask_for_decision(queue);
}

void queue_claim(Queue *queue, int64_t job, const Placement *placement)
{
    g_auto(QueueLock) locked = lock_to_change(queue);
    scheduler_claim(locked.scheduler, job, placement);
    ask_for_decision(queue);
}

void queue_set_node(Queue *queue, const NodeFacts *node)
{
    g_auto(QueueLock) locked = lock_to_change(queue);
    scheduler_set_node(locked.scheduler, node);
}

void queue_forget_node(Queue *queue, const char *name)
{
    g_auto(QueueLock) locked = lock_to_change(queue);
    scheduler_forget_node(locked.scheduler, name);
}

void queue_set_policy(Queue *queue, Policy *policy)
{
    g_auto(QueueLock) locked = lock_to_change(queue);
    g_clear_pointer(&queue->policy, policy_unref);
    queue->policy = policy_ref(policy);
    scheduler_set_policy(locked.scheduler, policy);
}

typedef struct {
    JobFacts facts;
    Job *job; /* Owns the strings of `facts`. */
    Queue *queue;
} Arrival;

static void arrival_free(void *data)
{
    Arrival *arrival = data;
    g_ptr_array_remove(arrival->queue->arrivals, &arrival->facts);
    job_unref(arrival->job);
    g_free(arrival);
}

void queue_expect(Txn *txn, Job *job)
{
    Arrival *arrival = g_new(Arrival, 1);
    *arrival = (Arrival){job_facts(job), job_ref(job), queue_of(txn)};
    g_ptr_array_add(arrival->queue->arrivals, &arrival->facts);
    txn_after_commit(txn, NULL, arrival, arrival_free);
}

const GPtrArray *queue_arrivals(const Queue *queue)
{
    return queue->arrivals;
}
