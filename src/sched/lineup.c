/* A roll call gives the order in which the scheduler looks at jobs now. Among jobs of one priority
 * that order shifts as usage grows and gaps open, so there the forecast has the last word. */
#include "sched/lineup.h"

#include "base/order.h"
#include "sched/explain.h"
#include "sched/forecast.h"
#include "sched/pass.h"

enum {
    /* A pass costs more on a larger site, so its forecast reaches less far. */
    FORECAST_EFFORT = 200000,
    FORECAST_PASSES_MIN = 100,
    FORECAST_PASSES_MAX = 3000,
};

typedef struct {
    Waiter waiter;
    guint stretch;  /* Jobs change places only within one. */
    guint sequence; /* Of its start in the forecast. */
} Place;

/* Whether only the pool's order decides between them. */
static bool are_peers(const Entry *a, const Entry *b)
{
    return a->line && b->line && a->facts.priority == b->facts.priority;
}

static bool is_in_line(const Entry *entry)
{
    return !entry->facts.blocked && !entry->early;
}

static int soonest_in_line_first(const void *a, const void *b)
{
    const JobFacts *first = &(*(Entry *const *)a)->facts, *second = &(*(Entry *const *)b)->facts;
    return compare_numbers(first->blocked, second->blocked)
        ?: (first->blocked ? 0 : compare_numbers(first->begin_ms, second->begin_ms))
        ?: compare_numbers(first->id, second->id);
}

/* The front of a pool's Entries. *total counts all that wait in it. */
static GPtrArray *list_pool(Scheduler *copy, Pool *pool, guint count, int64_t now_ms, guint *total)
{
    GPtrArray *listed = g_ptr_array_new();
    EACH (Entry, entry, copy->claimants) {
        if (entry->pool == pool) {
            g_ptr_array_add(listed, entry);
        }
    }
    g_ptr_array_extend_and_steal(listed, pass_call_roll(copy, pool, count, now_ms));
    GPtrArray *aside = g_ptr_array_new();
    g_autoptr(GPtrArray) entries = table_values(copy->entries);
    EACH (Entry, entry, entries) {
        bool waits_here = entry->pool == pool && !entry->facts.placement;
        *total += waits_here;
        if (waits_here && !is_in_line(entry)) {
            g_ptr_array_add(aside, entry);
        }
    }
    g_ptr_array_sort(aside, soonest_in_line_first);
    g_ptr_array_extend_and_steal(listed, aside);
    g_ptr_array_set_size(listed, (int)MIN(listed->len, count));
    return listed;
}

static void add_places(GArray *places, const GPtrArray *entries)
{
    const Entry *previous = NULL;
    guint stretch = 0;
    EACH (Entry, entry, entries) {
        stretch = previous && are_peers(previous, entry) ? stretch : places->len;
        Place place = {
            {entry->facts.id, entry->facts.queued_ms, is_in_line(entry)}, stretch, G_MAXUINT};
        g_array_append_val(places, place);
        previous = entry;
    }
}

static void add_reasons(Scheduler *copy, GArray *places, int64_t now_ms)
{
    /* Reasons are read from what a real pass leaves behind. */
    g_ptr_array_unref(scheduler_decide(copy, now_ms, &(int64_t){0}));
    for (guint i = 0; i < places->len; i++) {
        Waiter *waiter = &g_array_index(places, Place, i).waiter;
        waiter->reason = scheduler_reason(copy, waiter->job, now_ms);
    }
}

/* Empties `unstarted`, which has Places by their job, for as long as the effort lasts. */
static void forecast(Scheduler *copy, GHashTable *unstarted, int64_t now_ms)
{
    guint size = copy->nodes->len + copy->accounts->len, sequence = 0;
    guint passes = CLAMP(FORECAST_EFFORT / size, FORECAST_PASSES_MIN, FORECAST_PASSES_MAX);
    for (; passes > 0 && g_hash_table_size(unstarted) > 0; passes--) {
        int64_t wake_ms = UNLIMITED;
        g_autoptr(GPtrArray) decisions = scheduler_decide(copy, now_ms, &wake_ms);
        EACH (Decision, decision, decisions) {
            Place *place = g_hash_table_lookup(unstarted, &decision->job);
            if (place && decision->kind == DECISION_START) {
                place->waiter.expected_ms = now_ms;
                place->sequence = sequence++;
                g_hash_table_remove(unstarted, &decision->job);
            }
            scheduler_carry_out(copy, decision, now_ms);
        }
        if (decisions->len == 0 && !forecast_advance(copy, wake_ms, &now_ms, &(int64_t){0})) {
            return;
        }
    }
}

static int by_start_within_stretch(const void *a, const void *b)
{
    const Place *first = a, *second = b;
    return compare_numbers(first->stretch, second->stretch)
               ?: compare_numbers(first->sequence, second->sequence);
}

static void add_starts(Scheduler *copy, GArray *places, int64_t now_ms)
{
    g_autoptr(GHashTable) unstarted = g_hash_table_new(g_int64_hash, g_int64_equal);
    for (guint i = 0; i < places->len; i++) {
        Place *place = &g_array_index(places, Place, i);
        if (!scheduler_job(copy, place->waiter.job)->blocked) {
            g_hash_table_insert(unstarted, &place->waiter.job, place);
        }
    }
    forecast(copy, unstarted, now_ms);
    g_array_sort(places, by_start_within_stretch); /* Stable. */
}

static void lineup_free(void *data)
{
    Lineup *lineup = data;
    for (guint i = 0; i < lineup->waiters->len; i++) {
        g_free(g_array_index(lineup->waiters, Waiter, i).reason);
    }
    g_array_unref(lineup->waiters);
    g_free(lineup->pool);
    g_free(lineup);
}

GPtrArray *scheduler_line_up(Scheduler *copy, guint count, int64_t now_ms)
{
    GPtrArray *lineups = g_ptr_array_new_with_free_func(lineup_free);
    g_autoptr(GArray) places = g_array_new(false, false, sizeof(Place));
    EACH (Pool, pool, copy->pools) {
        Lineup *lineup = g_new(Lineup, 1);
        *lineup = (Lineup){g_strdup(pool->rule->name), 0, g_array_new(false, true, sizeof(Waiter))};
        g_autoptr(GPtrArray) entries = list_pool(copy, pool, count, now_ms, &lineup->total);
        g_array_set_size(lineup->waiters, entries->len);
        add_places(places, entries);
        g_ptr_array_add(lineups, lineup);
    }
    add_reasons(copy, places, now_ms);
    add_starts(copy, places, now_ms);
    guint next = 0;
    EACH (Lineup, lineup, lineups) {
        for (guint i = 0; i < lineup->waiters->len; i++) {
            g_array_index(lineup->waiters, Waiter, i) = g_array_index(places, Place, next++).waiter;
        }
    }
    return lineups;
}
