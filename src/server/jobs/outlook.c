#include "server/jobs/outlook.h"

#include "base/clock.h"
#include "base/lock.h"
#include "sched/lineup.h"
#include "server/jobs/explanation.h"
#include "server/jobs/queue.h"

enum {
    /* Time alone changes fair share, and what "now" is. */
    KEPT_US = 30 * G_USEC_PER_SEC,
    /* After making one, rest this many times as long. */
    REST_FACTOR = 2,
    REST_MAX_US = 5 * G_USEC_PER_SEC,
};

struct Lookout {
    Server *server;
    GMutex lock; /* Guards what follows. */
    GCond done;
    Outlook *latest;
    bool busy;
    int64_t rested_us;
};

static void outlook_clear(void *data)
{
    Outlook *outlook = data;
    for (guint i = 0; i < outlook->rows->len; i++) {
        json_decref(g_array_index(outlook->rows, OutlookRow, i).item);
    }
    g_array_unref(outlook->rows);
    json_decref(outlook->totals);
}

void outlook_unref(Outlook *outlook)
{
    g_atomic_rc_box_release_full(outlook, outlook_clear);
}

static json_t *item_to_json(Server *server, const Job *job, const Waiter *waiter)
{
    g_autofree char *blocked = job_is_blocked(job) ? job_waiting_reason(server, job) : NULL;
    const Request *request = &job->request;
    /* clang-format off */
    return json_pack("{sn sI so ss ss? ss ss sb sb si so so sI so so so so}",
                     "position",
                     "job", (json_int_t)job->id,
                     "name", json_text(job->name),
                     "user", job->user,
                     "group", job->group,
                     "pool", request->pool,
                     "priority", priority_name(job->priority),
                     "preemptible", request->preemptible,
                     "held", job->hold != HOLD_NONE,
                     "worker_count", request->workers,
                     "gpus", json_milli(request->each.gpu_milli),
                     "cpus", json_milli(request->each.cpu_milli),
                     "memory_bytes", (json_int_t)request->each.memory_bytes,
                     "time_limit_s", json_integer_or_null(request->time_limit_s),
                     "queued_at", json_time(job->queued_ms),
                     "reason", json_text(blocked ?: waiter->reason),
                     "expected_start_at", json_time(waiter->expected_ms));
    /* clang-format on */
}

static bool comes_before(const Waiter *a, const Waiter *b)
{
    int64_t a_ms = a->expected_ms ?: UNLIMITED, b_ms = b->expected_ms ?: UNLIMITED;
    return a->in_line != b->in_line ? a->in_line
           : a_ms != b_ms           ? a_ms < b_ms
                                    : a->queued_ms < b->queued_ms;
}

/* Merges the pools. `taken` counts how many of each have been returned. */
static const Waiter *take_next(const GPtrArray *lineups, guint *taken)
{
    const Waiter *next = NULL;
    guint chosen = 0;
    for (guint i = 0; i < lineups->len; i++) {
        const GArray *waiters = ((const Lineup *)lineups->pdata[i])->waiters;
        const Waiter *front =
            taken[i] < waiters->len ? &g_array_index(waiters, Waiter, taken[i]) : NULL;
        if (front && (!next || comes_before(front, next))) {
            next = front;
            chosen = i;
        }
    }
    taken[chosen] += next != NULL;
    return next;
}

static bool add_rows(Server *server, Outlook *outlook, const GPtrArray *lineups, GError **error)
{
    g_auto(DbReader) reader = db_read(server->readers, error);
    g_autofree guint *taken = g_new0(guint, lineups->len);
    for (const Waiter *waiter; reader.db && (waiter = take_next(lineups, taken));) {
        g_autoptr(Job) job = NULL;
        if (!job_find(reader.db, waiter->job, &job, error)) {
            return false;
        }
        if (job) {
            OutlookRow row = {job->id, job->user_id, waiter->in_line,
                              item_to_json(server, job, waiter)};
            g_array_append_val(outlook->rows, row);
        }
    }
    return reader.db;
}

static Scheduler *copy_scheduler(Server *server, Outlook *outlook, int64_t now_ms)
{
    g_auto(QueueLock) locked = queue_lock(server->queue);
    outlook->version = locked.version;
    outlook->taken_us = g_get_monotonic_time();
    return scheduler_copy_whole(locked.scheduler, now_ms);
}

static Outlook *outlook_make(Server *server, GError **error)
{
    g_autoptr(Outlook) outlook = g_atomic_rc_box_new0(Outlook);
    *outlook = (Outlook){g_array_new(false, false, sizeof(OutlookRow)), json_object()};
    int64_t now_ms = clock_now_ms();
    g_autoptr(Scheduler) copy = copy_scheduler(server, outlook, now_ms);
    g_autoptr(GPtrArray) lineups = scheduler_line_up(copy, OUTLOOK_ROWS_MAX, now_ms);
    for (guint i = 0; i < lineups->len; i++) {
        const Lineup *lineup = lineups->pdata[i];
        json_object_set_new(outlook->totals, lineup->pool, json_integer(lineup->total));
    }
    return add_rows(server, outlook, lineups, error) ? g_steal_pointer(&outlook) : NULL;
}

Lookout *lookout_new(Server *server)
{
    Lookout *lookout = g_new0(Lookout, 1);
    lookout->server = server;
    g_mutex_init(&lookout->lock);
    g_cond_init(&lookout->done);
    return lookout;
}

void lookout_free(Lookout *lookout)
{
    g_clear_pointer(&lookout->latest, outlook_unref);
    g_cond_clear(&lookout->done);
    g_mutex_clear(&lookout->lock);
    g_free(lookout);
}

static uint64_t present_version(Server *server)
{
    g_auto(QueueLock) locked = queue_lock(server->queue);
    return locked.version;
}

/* NULL if it falls to the caller to make one, and to hand it over. */
static Outlook *await_outlook(Lookout *lookout, uint64_t version)
{
    int64_t oldest_us = g_get_monotonic_time() - KEPT_US;
    LOCK(&lookout->lock);
    for (;;) {
        Outlook *latest = lookout->latest;
        if (latest && latest->version >= version && latest->taken_us >= oldest_us) {
            return g_atomic_rc_box_acquire(latest);
        }
        int64_t now_us = g_get_monotonic_time();
        if (!lookout->busy && now_us >= lookout->rested_us) {
            lookout->busy = true;
            return NULL;
        }
        g_cond_wait_until(&lookout->done, &lookout->lock,
                          lookout->busy ? now_us + G_USEC_PER_SEC : lookout->rested_us);
    }
}

static void hand_over(Lookout *lookout, Outlook *outlook)
{
    LOCK(&lookout->lock);
    if (outlook) {
        int64_t now_us = g_get_monotonic_time();
        lookout->rested_us = now_us + MIN((now_us - outlook->taken_us) * REST_FACTOR, REST_MAX_US);
        g_clear_pointer(&lookout->latest, outlook_unref);
        lookout->latest = g_atomic_rc_box_acquire(outlook);
    }
    lookout->busy = false;
    g_cond_broadcast(&lookout->done);
}

Outlook *lookout_see(Lookout *lookout, GError **error)
{
    Outlook *outlook = await_outlook(lookout, present_version(lookout->server));
    if (!outlook) {
        outlook = outlook_make(lookout->server, error);
        hand_over(lookout, outlook);
    }
    return outlook;
}
