#include "sim/week.h"

#include "sim/figures.h"
#include "sim/site.h"
#include "sim/timeline.h"

#define HOUR_MS INT64_C(3600000)
#define DAY_MS (24 * HOUR_MS)
#define MONDAY_MS (4 * DAY_MS) /* The first after the epoch. */
#define TRAINING_MS (12 * HOUR_MS)

enum {
    NODES = 4,
    CARDS = NODES * SITE_GPUS_PER_NODE,
    DAYS = 7,
    WEEKDAYS = 5,
    ENVIRONMENTS = 50,
    ENVIRONMENT_GPU_MILLI = 125,
    OPENING_HOUR = 8,
    CLOSING_HOUR = 20,
    /* Twice what the cards could do, so it never runs out. */
    BACKLOG = 2 * CARDS * DAYS * DAY_MS / TRAINING_MS,
};

typedef struct {
    int64_t from_ms, until_ms;
} Span;

static void note_attempt(const JobFacts *attempt, int64_t ended_ms, void *spans_by_card)
{
    const char *card = attempt->placement->workers[0].gpus[0];
    GArray *spans = g_hash_table_lookup(spans_by_card, card);
    if (!spans) {
        spans = g_array_new(false, false, sizeof(Span));
        g_hash_table_insert(spans_by_card, g_strdup(card), spans);
    }
    Span span = {attempt->started_ms, ended_ms};
    g_array_append_val(spans, span);
}

/* The time within a day that any span covers. They are in order of their ends, and may overlap. */
static double hours_in_use(const GArray *spans, int day)
{
    int64_t midnight_ms = MONDAY_MS + day * DAY_MS, counted_from_ms = midnight_ms + DAY_MS;
    int64_t sum_ms = 0;
    for (guint i = spans->len; i > 0; i--) {
        Span span = g_array_index(spans, Span, i - 1);
        sum_ms += MAX(MIN(span.until_ms, counted_from_ms) - MAX(span.from_ms, midnight_ms), 0);
        counted_from_ms = MIN(counted_from_ms, span.from_ms);
    }
    return (double)sum_ms / HOUR_MS;
}

static json_t *report_cards(GHashTable *spans_by_card)
{
    double least = g_hash_table_size(spans_by_card) == CARDS ? 24 : 0, sum = 0;
    GHashTableIter walk;
    g_hash_table_iter_init(&walk, spans_by_card);
    for (void *spans; g_hash_table_iter_next(&walk, NULL, &spans);) {
        for (int day = 0; day < DAYS; day++) {
            double hours = hours_in_use(spans, day);
            least = MIN(least, hours);
            sum += hours;
        }
    }
    return json_pack("{so so}", "min_card_hours_per_day", figure(least), "mean_card_hours_per_day",
                     figure(sum / (CARDS * DAYS)));
}

static json_t *report_jobs(const GArray *jobs)
{
    g_autoptr(GArray) waits = g_array_new(false, false, sizeof(int64_t));
    int finished = 0, preemptions = 0, opened = 0;
    int64_t done_ms = 0;
    for (guint i = 0; i < jobs->len; i++) {
        const SimJob *job = &g_array_index(jobs, SimJob, i);
        if (job->facts.request.environment) {
            g_array_append_val(waits, job->wait_ms);
            opened += job->attempts > 0;
        } else {
            finished += job->state == SIM_FINISHED;
            preemptions += job->preemptions;
            done_ms += job->done_ms;
        }
    }
    WaitSummary summary = waits_summarise(waits);
    return json_pack("{si so so so si si}", "environments_opened", opened, "max_environment_wait_s",
                     figure(summary.max_s), "mean_environment_wait_s", figure(summary.mean_s),
                     "training_jobs_worth", figure((double)done_ms / TRAINING_MS),
                     "training_jobs_finished", finished, "preemptions", preemptions);
}

static void add_backlog(GArray *jobs)
{
    const SimJob job = {
        {.user = "trainer",
         .group = "training",
         .request = {.workers = 1, .each.gpu_milli = 1000, .preemptible = true},
         .queued_ms = MONDAY_MS},
        .work_ms = TRAINING_MS,
    };
    for (int i = 0; i < BACKLOG; i++) {
        g_array_append_val(jobs, job);
    }
}

static void add_environments(GArray *jobs, const char *user, int64_t opens_ms)
{
    for (int day = 0; day < WEEKDAYS; day++) {
        int64_t midnight_ms = MONDAY_MS + day * DAY_MS;
        const SimJob job = {
            {.user = user,
             .group = "development",
             .request = {.workers = 1,
                         .each.gpu_milli = ENVIRONMENT_GPU_MILLI,
                         .environment = true},
             .queued_ms = midnight_ms + opens_ms},
            .closes_ms = midnight_ms + CLOSING_HOUR * HOUR_MS,
        };
        g_array_append_val(jobs, job);
    }
}

json_t *sim_week(const WeekOptions *options)
{
    g_autoptr(Scheduler) scheduler =
        site_new(json_pack("{s[{ss} {ss}] s[{ss so}] so}", "groups", "name", "development", "name",
                           "training", "quotas", "group", "development", "guaranteed_gpus",
                           json_milli((int64_t)ENVIRONMENTS * ENVIRONMENT_GPU_MILLI), "grace",
                           json_sprintf("%" G_GINT64_FORMAT "s", options->grace_s)));
    site_add_usual_nodes(scheduler, NODES);

    g_autoptr(GArray) jobs = g_array_new(false, false, sizeof(SimJob));
    g_autoptr(GPtrArray) users = g_ptr_array_new_with_free_func(g_free);
    add_backlog(jobs);
    for (int i = 0; i < ENVIRONMENTS; i++) {
        g_ptr_array_add(users, g_strdup_printf("developer%d", i + 1));
        add_environments(jobs, users->pdata[i],
                         OPENING_HOUR * HOUR_MS + options->arrivals_s * 1000 * i / ENVIRONMENTS);
    }
    g_autoptr(GHashTable) spans_by_card =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_array_unref);
    Timeline timeline = {MONDAY_MS + DAYS * DAY_MS, options->checkpoint_s * 1000,
                         options->startup_s * 1000, note_attempt, spans_by_card};
    timeline_play(&timeline, scheduler, jobs);

    json_t *report = report_jobs(jobs);
    json_object_update_new(report, report_cards(spans_by_card));
    json_object_set_new(report, "assumptions",
                        json_pack("{sI sI sI sI}", "grace_s", (json_int_t)options->grace_s,
                                  "checkpoint_s", (json_int_t)options->checkpoint_s, "startup_s",
                                  (json_int_t)options->startup_s, "arrivals_s",
                                  (json_int_t)options->arrivals_s));
    return report;
}
