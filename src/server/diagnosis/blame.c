#include "server/diagnosis/blame.h"

#include "base/order.h"

#include <inttypes.h>

enum {
    RANKS_LISTED_MAX = 16
};

/* From the likeliest culprit to the likeliest victim. */
typedef enum {
    STATE_STOPPED,
    STATE_BLOCKED,
    STATE_ASLEEP,
    STATE_WAITING,
    STATE_RUNNING,
    STATE_COUNT,
} State;

static const struct {
    const char *name, *words;
} states[STATE_COUNT] = {
    [STATE_STOPPED] = {"stopped", "stopped by a signal"},
    [STATE_BLOCKED] = {"blocked", "waiting for storage or a driver"},
    [STATE_ASLEEP] = {"asleep", "asleep, or waiting for input"},
    [STATE_WAITING] = {"waiting", "waiting for a lock or a collective"},
    [STATE_RUNNING] = {"running", "running, or spinning in a collective"},
};

static int by_rank(const void *one, const void *other)
{
    return compare_numbers(((const Culprit *)one)->rank, ((const Culprit *)other)->rank);
}

/* Of Culprit. */
static GArray *ranks_in(State state, const Suspect *workers, int count)
{
    GArray *found = g_array_new(false, false, sizeof(Culprit));
    for (int worker = 0; worker < count; worker++) {
        for (size_t i = 0; i < json_array_size(workers[worker].ranks); i++) {
            const json_t *rank = json_array_get(workers[worker].ranks, i);
            if (g_strcmp0(json_get_text(rank, "state"), states[state].name) == 0) {
                const Culprit each = {worker, json_get_integer(rank, "rank")};
                g_array_append_val(found, each);
            }
        }
    }
    g_array_sort(found, by_rank);
    return found;
}

static Culprit whole_worker(const Suspect *workers, int worker)
{
    const json_t *ranks = workers[worker].ranks;
    return (Culprit){worker, json_array_size(ranks) == 1
                                 ? json_get_integer(json_array_get(ranks, 0), "rank")
                                 : NOBODY};
}

/* A rank in that state; or else a worker with some other process in it, such as a data loader. */
static Culprit find_stuck(State state, Measure measure, const Suspect *workers, int count)
{
    g_autoptr(GArray) ranks = ranks_in(state, workers, count);
    for (int worker = 0; !ranks->len && worker < count; worker++) {
        if (workers[worker].latest->of[measure] > 0) {
            return whole_worker(workers, worker);
        }
    }
    return ranks->len ? g_array_index(ranks, Culprit, 0) : (Culprit){NOBODY, NOBODY};
}

/* The first rank of the rarest state, if there are several states. */
static Culprit find_odd_rank(const Suspect *workers, int count)
{
    Culprit odd = {NOBODY, NOBODY};
    guint fewest = G_MAXUINT;
    int kinds = 0;
    for (State state = STATE_ASLEEP; state < STATE_COUNT; state++) {
        g_autoptr(GArray) ranks = ranks_in(state, workers, count);
        kinds += ranks->len > 0;
        if (ranks->len > 0 && ranks->len < fewest) {
            fewest = ranks->len;
            odd = g_array_index(ranks, Culprit, 0);
        }
    }
    return kinds > 1 ? odd : (Culprit){NOBODY, NOBODY};
}

/* A card that does not spin with the rest never entered the collective. */
static Culprit find_odd_card(const Suspect *workers, int count)
{
    int absent = NOBODY;
    bool any_spins = false;
    for (int worker = count - 1; worker >= 0; worker--) {
        const float *of = workers[worker].latest->of;
        any_spins |= of[MEASURE_SPINNING_GPUS] > 0;
        absent = of[MEASURE_SPINNING_GPUS] < of[MEASURE_GPUS] ? worker : absent;
    }
    if (!any_spins || absent == NOBODY) {
        return (Culprit){NOBODY, NOBODY};
    }
    Culprit within = find_odd_rank(&workers[absent], 1);
    return within.worker == NOBODY ? whole_worker(workers, absent) : (Culprit){absent, within.rank};
}

Culprit blame_hang(const Suspect *workers, int count)
{
    const Culprit candidates[] = {
        find_stuck(STATE_STOPPED, MEASURE_STOPPED, workers, count),
        find_stuck(STATE_BLOCKED, MEASURE_BLOCKED, workers, count),
        find_odd_card(workers, count),
        find_odd_rank(workers, count),
    };
    for (size_t i = 0; i < G_N_ELEMENTS(candidates); i++) {
        if (candidates[i].worker != NOBODY) {
            return candidates[i];
        }
    }
    return count == 1 ? whole_worker(workers, 0) : (Culprit){NOBODY, NOBODY};
}

void blame_list_states(const Suspect *workers, int count, json_t *lines)
{
    for (State state = 0; state < STATE_COUNT; state++) {
        g_autoptr(GArray) ranks = ranks_in(state, workers, count);
        g_autoptr(GString) line = g_string_new(ranks->len > 1 ? "ranks" : "rank");
        for (guint i = 0; i < MIN(ranks->len, RANKS_LISTED_MAX); i++) {
            g_string_append_printf(line, "%s %" PRId64, i ? "," : "",
                                   g_array_index(ranks, Culprit, i).rank);
        }
        if (ranks->len > RANKS_LISTED_MAX) {
            g_string_append_printf(line, " and %u more", ranks->len - RANKS_LISTED_MAX);
        }
        if (ranks->len) {
            json_array_append_new(lines, json_sprintf("%s: %s", line->str, states[state].words));
        }
    }
}
