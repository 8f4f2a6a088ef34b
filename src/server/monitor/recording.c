#include "server/monitor/recording.h"

#include "sched/survey.h"
#include "server/jobs/queue.h"

#include <inttypes.h>

char *subject_of_node(const char *node)
{
    g_autofree char *escaped = g_uri_escape_string(node, NULL, false);
    return g_strconcat("node-", escaped, NULL);
}

char *subject_of_job(int64_t job)
{
    return g_strdup_printf("job-%" PRId64, job);
}

char *history_name_of_node(const char *node)
{
    g_autofree char *subject = subject_of_node(node);
    return g_strconcat(subject, "/all", NULL);
}

/* Most jobs have one worker, whose totals need no second file. */
char *history_name_of_job(const Job *job, int rank)
{
    g_autofree char *subject = subject_of_job(job->id);
    return rank == NO_RANK && job->request.workers > 1
               ? g_strconcat(subject, "/all", NULL)
               : g_strdup_printf("%s/%d", subject, MAX(rank, 0));
}

Reading site_counts(Server *server)
{
    Reading counts = reading_none();
    g_auto(QueueLock) locked = queue_lock(server->queue);
    Usage usage = scheduler_usage(locked.scheduler, NULL, NULL, NULL);
    counts.of[METRIC_GPUS_TOTAL] =
        (double)scheduler_pool_size(locked.scheduler, NULL).gpu_milli / 1000;
    counts.of[METRIC_GPUS_ALLOCATED] = (double)usage.used.gpu_milli / 1000;
    counts.of[METRIC_JOBS_RUNNING] = (double)usage.running;
    counts.of[METRIC_JOBS_PENDING] = (double)usage.queued;
    return counts;
}

/* Thinning keeps the most of a peak, where it keeps the mean of the reading itself. */
static void add_with_peaks(ReadingStore *store, const char *name, const char *track, Span span,
                           Reading reading)
{
    reading.of[METRIC_PEAK_CPUS] = reading.of[METRIC_CPUS];
    reading.of[METRIC_PEAK_GPU_UTILISATION] = reading.of[METRIC_GPU_UTILISATION];
    reading.of[METRIC_PEAK_GPU_MEMORY] = reading.of[METRIC_GPU_MEMORY];
    store_add(store, name, true, track, span, &reading);
}

static void record_worker(ReadingStore *store, const Scene *scene, const Job *job, int rank,
                          Span span)
{
    Blend blend = {0};
    g_autoptr(GPtrArray) cards = g_ptr_array_new();
    if (!blend_add_worker(&blend, scene, job, rank, cards)) {
        return;
    }
    g_autofree char *name = history_name_of_job(job, rank);
    add_with_peaks(store, name, OWN_TRACK, span, blend_of_things(&blend));
    for (guint i = 0; i < cards->len; i++) {
        const CardSample *card = cards->pdata[i];
        add_with_peaks(store, name, card->id, span, card->reading);
    }
}

static void record_job(ReadingStore *store, const Scene *scene, const Job *job, Span span)
{
    for (int rank = 0; rank < job->placement->count; rank++) {
        record_worker(store, scene, job, rank, span);
    }
    Reading total = job->request.workers > 1 ? scene_job_total(scene, job) : reading_none();
    if (!reading_is_empty(&total)) {
        g_autofree char *name = history_name_of_job(job, NO_RANK);
        store_add(store, name, true, OWN_TRACK, span, &total);
    }
}

static void record_node(ReadingStore *store, const char *node, const NodeSample *sample, Span span)
{
    g_autofree char *name = history_name_of_node(node);
    store_add(store, name, false, OWN_TRACK, span, &sample->own);
    for (size_t i = 0; i < sample->card_count; i++) {
        store_add(store, name, false, sample->cards[i].id, span, &sample->cards[i].reading);
    }
}

void record_scene(ReadingStore *store, const Scene *scene, const Reading *counts, Span span)
{
    Blend site = {0};
    blend_add(&site, counts, 1);
    GHashTableIter each;
    g_hash_table_iter_init(&each, scene->samples);
    for (void *node, *sample; g_hash_table_iter_next(&each, &node, &sample);) {
        record_node(store, node, sample, span);
        blend_add_node(&site, sample);
    }
    Reading total = blend_of_things(&site);
    store_add(store, SITE_HISTORY, false, OWN_TRACK, span, &total);
    g_hash_table_iter_init(&each, scene->jobs);
    for (void *job; g_hash_table_iter_next(&each, NULL, &job);) {
        record_job(store, scene, job, span);
    }
}
