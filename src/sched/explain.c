/* Explains by experiment: what would the scheduler itself do, with this job changed, or later? */
#include "sched/explain.h"

#include "sched/admit.h"
#include "sched/cluster.h"
#include "sched/dimensions.h"
#include "sched/forecast.h"
#include "sched/reason.h"

enum {
    FORECAST_STEPS_MAX = 1000,
    REMEDIES_MAX = 3,
    LONGEST_SUGGESTED_S = 30 * 86400,
};

static const Decision *find_grant(const GPtrArray *decisions, int64_t id)
{
    EACH (Decision, decision, decisions) {
        if (decision->job == id && decision->kind != DECISION_RESERVE) {
            return decision;
        }
    }
    return NULL;
}

typedef enum {
    GRANT_NONE,
    GRANT_START,
    GRANT_RECLAIM,
} Grant;

/* Carries out decisions until there is none left, or the next would be the job's own. */
static Grant settle(Scheduler *scheduler, int64_t id, int64_t now_ms, int64_t *wake_ms)
{
    for (;;) {
        g_autoptr(GPtrArray) decisions = scheduler_decide(scheduler, now_ms, wake_ms);
        const Decision *own = find_grant(decisions, id);
        if (own) {
            return own->kind == DECISION_START ? GRANT_START : GRANT_RECLAIM;
        }
        if (decisions->len == 0) {
            return GRANT_NONE;
        }
        EACH (Decision, decision, decisions) {
            scheduler_carry_out(scheduler, decision, now_ms);
        }
    }
}

typedef struct {
    Scheduler *scheduler;
    JobFacts job;
    int64_t now_ms;
} Trial;

static bool would_start(const Request *request, void *data)
{
    const Trial *trial = data;
    JobFacts changed = trial->job;
    changed.request = *request;
    Refusal refusal = {0};
    bool admitted = scheduler_admit(trial->scheduler, &changed, false, NULL, &refusal, NULL);
    g_free(refusal.largest);
    if (!admitted) {
        return false;
    }
    int64_t wake_ms = 0;
    scheduler_set_job(trial->scheduler, &changed, trial->now_ms);
    g_autoptr(GPtrArray) decisions = scheduler_decide(trial->scheduler, trial->now_ms, &wake_ms);
    return find_grant(decisions, changed.id);
}

/* Lowers one dimension no further than it must. */
static bool try_less(Trial *trial, Request *request, Dimension dimension)
{
    if (dimension == DIMENSION_TIME && !request->time_limit_s) {
        request->time_limit_s = LONGEST_SUGGESTED_S;
    }
    int64_t most = dimension_get(request, dimension), least = dimension_least(request, dimension);
    dimension_set(request, dimension, least);
    if (least == most || !would_start(request, trial)) {
        return false;
    }
    dimension_grow(request, dimension, most, would_start, trial);
    return true;
}

/* By default they are the same share of a node, so where one is short the other often is. */
static bool try_less_cpus_and_memory(Trial *trial, Request *request)
{
    const Request whole = *request;
    dimension_set(request, DIMENSION_MEMORY, dimension_least(request, DIMENSION_MEMORY));
    if (!try_less(trial, request, DIMENSION_CPUS)) {
        return false;
    }
    dimension_grow(request, DIMENSION_MEMORY, whole.each.memory_bytes, would_start, trial);
    return request->each.cpu_milli < whole.each.cpu_milli &&
           request->each.memory_bytes < whole.each.memory_bytes;
}

static Request with_gpus_in_proportion(const Request *request, int64_t gpu_milli)
{
    Request smaller = *request;
    double part = (double)gpu_milli / (double)request->each.gpu_milli;
    smaller.each.gpu_milli = gpu_milli;
    dimension_scale(&smaller, DIMENSION_CPUS, part);
    dimension_scale(&smaller, DIMENSION_MEMORY, part);
    return smaller;
}

/* CPUs and memory come with the GPUs by default, so they are often just as short. */
static bool try_fewer_gpus(Trial *trial, Request *request)
{
    const Request whole = *request;
    if (try_less(trial, request, DIMENSION_GPUS)) {
        return true;
    }
    int64_t low = 0, high = whole.each.gpu_milli / WHOLE_CARD - 1;
    while (low < high) {
        int64_t middle = low + (high - low + 1) / 2;
        Request smaller = with_gpus_in_proportion(&whole, middle * WHOLE_CARD);
        if (would_start(&smaller, trial)) {
            *request = smaller;
            low = middle;
        } else {
            high = middle - 1;
        }
    }
    return low > 0;
}

static void add_remedy(GPtrArray *remedies, const Trial *trial, const Request *changed)
{
    if (remedies->len < REMEDIES_MAX) {
        g_ptr_array_add(remedies, request_changes(&trial->job.request, changed));
    }
}

/* The other pools in which it would start as it is, or with `shrunk`, only with fewer GPUs. */
static void try_other_pools(Trial *trial, bool shrunk, GPtrArray *remedies)
{
    EACH (Pool, pool, trial->scheduler->pools) {
        Request moved = trial->job.request;
        moved.pool = pool->rule->name;
        if (g_strcmp0(moved.pool, trial->job.request.pool) == 0 || remedies->len == REMEDIES_MAX) {
            continue;
        }
        bool starts = would_start(&moved, trial);
        if (shrunk ? !starts && try_fewer_gpus(trial, &moved) : starts) {
            add_remedy(remedies, trial, &moved);
        }
    }
}

/* What leaves the job as it is comes first, then what gives it less. */
static GStrv find_remedies(Trial *trial)
{
    static const Dimension cheapest_first[] = {
        DIMENSION_TIME,       DIMENSION_DISK,         DIMENSION_PS_CPUS,    DIMENSION_PS_MEMORY,
        DIMENSION_CHIEF_CPUS, DIMENSION_CHIEF_MEMORY, DIMENSION_CPUS,       DIMENSION_MEMORY,
        DIMENSION_PS,         DIMENSION_WORKERS,      DIMENSION_CHIEF_GPUS,
    };
    GPtrArray *remedies = g_ptr_array_new();
    Request lent = trial->job.request;
    lent.preemptible = true;
    if (!trial->job.request.preemptible && would_start(&lent, trial)) {
        add_remedy(remedies, trial, &lent);
    }
    try_other_pools(trial, false, remedies);
    for (size_t i = 0; i < G_N_ELEMENTS(cheapest_first) && remedies->len < REMEDIES_MAX; i++) {
        Request smaller = trial->job.request;
        if (try_less(trial, &smaller, cheapest_first[i])) {
            add_remedy(remedies, trial, &smaller);
        }
    }
    Request leaner = trial->job.request;
    if (remedies->len < REMEDIES_MAX && try_less_cpus_and_memory(trial, &leaner)) {
        add_remedy(remedies, trial, &leaner);
    }
    Request fewer = trial->job.request;
    if (remedies->len < REMEDIES_MAX && try_fewer_gpus(trial, &fewer)) {
        add_remedy(remedies, trial, &fewer);
    }
    try_other_pools(trial, true, remedies);
    g_ptr_array_add(remedies, NULL);
    return (GStrv)g_ptr_array_free(remedies, false);
}

static void forecast(Scheduler *scheduler, int64_t id, int64_t now_ms, Explanation *explanation)
{
    int64_t wake_ms = UNLIMITED, ended = 0;
    for (int step = 0; step < FORECAST_STEPS_MAX; step++) {
        if (settle(scheduler, id, now_ms, &wake_ms) != GRANT_NONE) {
            explanation->expected_ms = now_ms;
            explanation->expected_after = ended;
            return;
        }
        if (!forecast_advance(scheduler, wake_ms, &now_ms, &ended)) {
            return;
        }
    }
}

Explanation *scheduler_explain(Scheduler *copy, int64_t id, int64_t now_ms)
{
    Explanation *explanation = g_new0(Explanation, 1);
    explanation->holders = g_array_new(false, false, sizeof(int64_t));
    int64_t wake_ms = 0;
    const Entry *entry = g_hash_table_lookup(copy->entries, &id);
    Grant grant = settle(copy, id, now_ms, &wake_ms);
    explanation->starts_now = grant != GRANT_NONE || entry->claim;
    if (explanation->starts_now) {
        explanation->reason =
            g_strdup(grant == GRANT_START
                         ? "has room to start"
                         : "starts once the jobs that are stopped to make room for it have left");
        explanation->expected_ms = now_ms;
        explanation->remedies = g_new0(char *, 1);
        return explanation;
    }
    explanation->reason =
        reason_for(copy, entry, now_ms, explanation->holders) ?: g_strdup("waits for its turn");

    /* The trials change the job, so they get a scheduler of their own. */
    g_autoptr(Scheduler) scratch = scheduler_copy(copy, id, now_ms);
    explanation->remedies = find_remedies(&(Trial){scratch, entry->facts, now_ms});
    if (!copy->partial) {
        forecast(copy, id, now_ms, explanation);
    }
    return explanation;
}

void explanation_free(Explanation *explanation)
{
    g_free(explanation->reason);
    g_array_unref(explanation->holders);
    g_strfreev(explanation->remedies);
    g_free(explanation);
}
