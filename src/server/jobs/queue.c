#include "server/jobs/queue.h"

#include "server/jobs/lifecycle.h"

/* Keeps one change short. Its commit asks for the next. */
enum {
    PLACEMENTS_PER_CHANGE = 256
};

struct Queue {
    Server *server;
    bool decision_posted; /* The writer thread's own. */
    GMutex lock;          /* Guards the scheduler, which handlers read. */
    Scheduler *scheduler;
};

Queue *queue_new(Server *server)
{
    Queue *queue = g_new0(Queue, 1);
    queue->server = server;
    queue->scheduler = scheduler_new();
    g_mutex_init(&queue->lock);
    return queue;
}

void queue_free(Queue *queue)
{
    scheduler_free(queue->scheduler);
    g_mutex_clear(&queue->lock);
    g_free(queue);
}

static GPtrArray *decide(Queue *queue)
{
    g_autoptr(GMutexLocker) locked G_GNUC_UNUSED = g_mutex_locker_new(&queue->lock);
    return scheduler_decide(queue->scheduler, PLACEMENTS_PER_CHANGE);
}

static bool place_jobs(Txn *txn, void *data, GError **error)
{
    Queue *queue = data;
    queue->decision_posted = false;
    g_autoptr(GPtrArray) placements = decide(queue);
    for (guint i = 0; i < placements->len; i++) {
        const Placement *placement = placements->pdata[i];
        /* The scheduler knows only what is committed. An earlier change of this same group may have
         * stopped the job, and its commit then brings another decision. */
        g_autoptr(Rows) row =
            db_query(txn->db, JOB_SELECT " WHERE j.id = $1 AND j.state = 'pending'",
                     WITH(INT(placement->job)), error);
        g_autoptr(Job) job = row && rows_next(row) ? job_from_row(row) : NULL;
        if (!row || (job && !job_place(txn, job, placement, error))) {
            return false;
        }
    }
    return true;
}

static void ask_for_decision(Queue *queue)
{
    if (!queue->decision_posted) {
        queue->decision_posted = true;
        writer_post(queue->server->writer, place_jobs, queue, NULL);
    }
}

void queue_update(Queue *queue, const Job *job)
{
    g_autoptr(GMutexLocker) locked G_GNUC_UNUSED = g_mutex_locker_new(&queue->lock);
    if (job_state_is_active(job->state)) {
        scheduler_allocate(queue->scheduler, job->placement, job->resources);
    } else if (job->state == JOB_PENDING && !job_awaits_image(job)) {
        scheduler_enqueue(queue->scheduler, job->id, job->queued_ms, job->resources);
    } else {
        scheduler_forget(queue->scheduler, job->id);
    }
    ask_for_decision(queue);
}

void queue_set_node(Queue *queue, const char *name, Resources size, char *const *gpus)
{
    g_autoptr(GMutexLocker) locked G_GNUC_UNUSED = g_mutex_locker_new(&queue->lock);
    scheduler_set_node(queue->scheduler, name, size, gpus);
    ask_for_decision(queue);
}

bool queue_admit(Queue *queue, Resources *wanted, const char **key, GError **error)
{
    g_autoptr(GMutexLocker) locked G_GNUC_UNUSED = g_mutex_locker_new(&queue->lock);
    return scheduler_admit(queue->scheduler, wanted, key, error);
}

char *queue_explain(Queue *queue, int64_t job)
{
    g_autoptr(GMutexLocker) locked G_GNUC_UNUSED = g_mutex_locker_new(&queue->lock);
    return scheduler_explain(queue->scheduler, job);
}

GStrv queue_room(Queue *queue, const char *node, Resources *room)
{
    g_autoptr(GMutexLocker) locked G_GNUC_UNUSED = g_mutex_locker_new(&queue->lock);
    return scheduler_room(queue->scheduler, node, room);
}
