#include "server/environments/activity.h"

#include "base/clock.h"
#include "base/lock.h"

/* An idle editor sends a few hundred bytes a minute, and one in use some for every key. */
enum {
    TRAFFIC_WINDOW_MS = 60000,
    TRAFFIC_BYTES_MIN = 8 << 10,
};

struct Activity {
    GMutex lock;        /* Guards the table and what is in it. */
    GHashTable *traces; /* By job id. */
};

typedef struct {
    int64_t job_id;
    int64_t input_ms;
    int64_t window_began_ms;
    size_t window_bytes;
} Trace;

Activity *activity_new(void)
{
    Activity *activity = g_new0(Activity, 1);
    g_mutex_init(&activity->lock);
    activity->traces = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, g_free);
    return activity;
}

void activity_free(Activity *activity)
{
    g_hash_table_unref(activity->traces);
    g_mutex_clear(&activity->lock);
    g_free(activity);
}

void activity_note_input(Activity *activity, int64_t job_id)
{
    activity_note_traffic(activity, job_id, TRAFFIC_BYTES_MIN);
}

void activity_note_traffic(Activity *activity, int64_t job_id, size_t bytes)
{
    int64_t now_ms = clock_now_ms();
    LOCK(&activity->lock);
    Trace *trace = g_hash_table_lookup(activity->traces, &job_id);
    if (!trace) {
        return;
    }
    if (now_ms - trace->window_began_ms > TRAFFIC_WINDOW_MS) {
        trace->window_began_ms = now_ms;
        trace->window_bytes = 0;
    }
    trace->window_bytes += bytes;
    if (trace->window_bytes >= TRAFFIC_BYTES_MIN) {
        trace->input_ms = now_ms;
        trace->window_bytes = 0;
    }
}

int64_t activity_last_input(Activity *activity, int64_t job_id)
{
    LOCK(&activity->lock);
    Trace *trace = g_hash_table_lookup(activity->traces, &job_id);
    if (!trace) {
        trace = g_new(Trace, 1);
        *trace = (Trace){job_id, clock_now_ms()};
        g_hash_table_insert(activity->traces, &trace->job_id, trace);
    }
    return trace->input_ms;
}

void activity_forget(Activity *activity, int64_t job_id)
{
    LOCK(&activity->lock);
    g_hash_table_remove(activity->traces, &job_id);
}
