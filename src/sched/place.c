#include "sched/place.h"

#include "sched/allocation.h"
#include "sched/fragmentation.h"

/* Lower is better. An earlier member outweighs all later ones. */
typedef struct {
    bool lacks_data;
    int heavy_readers;
    int workers_left_over; /* A gang on fewer nodes talks faster. */
    enum {
        ONE_ISLAND,
        ONE_NUMA_NODE,
        SCATTERED,
    } spread;
    int64_t growth;
    int64_t free_gpu_milli, free_cpu_milli;
} Score;

static bool is_better(const Score *a, const Score *b)
{
#define DECIDE_BY(member)                                                                          \
    if (a->member != b->member) {                                                                  \
        return a->member < b->member;                                                              \
    }
    DECIDE_BY(lacks_data)
    DECIDE_BY(heavy_readers)
    DECIDE_BY(workers_left_over)
    DECIDE_BY(spread)
    DECIDE_BY(growth)
    DECIDE_BY(free_gpu_milli)
#undef DECIDE_BY
    return a->free_cpu_milli < b->free_cpu_milli;
}

static int card_count_of(const Request *request)
{
    return (int)((request->each.gpu_milli + WHOLE_CARD - 1) / WHOLE_CARD);
}

static bool are_neighbours(const Card *a, const Card *b, int spread)
{
    if (spread == ONE_ISLAND) {
        return a->facts.island > 0 && a->facts.island == b->facts.island;
    }
    return spread == SCATTERED || a->facts.numa == b->facts.numa;
}

/* Counts the free neighbours of a card, and puts up to `wanted` of them in `cards`. */
static int gather(const Ask *ask, const Partition *partition, const Card *first, int spread,
                  Card **cards, int wanted)
{
    int found = 0;
    EACH (Card, card, partition->cards) {
        if (are_neighbours(first, card, spread) && card_room(ask, card) > 0 && found++ < wanted) {
            cards[found - 1] = card;
        }
    }
    return found;
}

/* From the closest group that has enough, and of those the smallest, which spares the large. */
static int choose_whole_cards(const Ask *ask, const Partition *partition, Card **cards, int wanted)
{
    for (int spread = ONE_ISLAND;; spread++) {
        const Card *best = NULL, *previous = NULL;
        int best_size = G_MAXINT;
        EACH (Card, card, partition->cards) {
            int size = previous && are_neighbours(previous, card, spread)
                           ? 0
                           : gather(ask, partition, card, spread, cards, 0);
            if (size >= wanted && size < best_size) {
                best = card;
                best_size = size;
            }
            previous = card;
        }
        if (best) {
            gather(ask, partition, best, spread, cards, wanted);
            return wanted == 1 ? ONE_ISLAND : spread;
        }
        g_assert(spread != SCATTERED);
    }
}

static int64_t growth_of(const Scheduler *scheduler, const Ask *ask, const Partition *partition,
                         Card *const *cards, int count)
{
    return partition->pool->rule->fullest_first
               ? 0
               : fragmentation_growth(scheduler, partition, ask->request, cards, count);
}

static int64_t choose_shared_card(const Scheduler *scheduler, const Ask *ask,
                                  const Partition *partition, Card **chosen)
{
    int64_t least = INT64_MAX;
    bool tried_a_free_one = false;
    *chosen = NULL;
    EACH (Card, card, partition->cards) {
        if (card_room(ask, card) == 0 || (card->sharers == 0 && tried_a_free_one)) {
            continue;
        }
        tried_a_free_one |= card->sharers == 0;
        int64_t growth = growth_of(scheduler, ask, partition, &card, 1);
        if (!*chosen || growth < least ||
            (growth == least && card->free_milli < (*chosen)->free_milli)) {
            *chosen = card;
            least = growth;
        }
    }
    return least;
}

/* Chooses the cards that one worker would get there, and says how good that would be. */
static Score try_partition(const Scheduler *scheduler, const Ask *ask, const Partition *partition,
                           Card **cards)
{
    const Request *request = ask->request;
    const Node *node = partition->node;
    Score score = {
        .lacks_data =
            request->near && !g_strv_contains((const char *const *)node->facts.data, request->near),
        .heavy_readers = request->heavy_reader ? node->heavy_readers : 0,
        .free_gpu_milli = partition->free_gpu_milli,
        .free_cpu_milli = partition->free.cpu_milli,
    };
    int count = card_count_of(request);
    if (request_is_fraction(request)) {
        score.growth = choose_shared_card(scheduler, ask, partition, cards);
    } else {
        score.spread = count > 0 ? choose_whole_cards(ask, partition, cards, count) : ONE_ISLAND;
        score.growth = growth_of(scheduler, ask, partition, cards, count);
    }
    return score;
}

void place_worker(const Scheduler *scheduler, const Ask *ask, Allocation *allocation,
                  Partition *partition)
{
    int count = card_count_of(ask->request);
    g_autofree Card **cards = g_new(Card *, count + 1);
    try_partition(scheduler, ask, partition, cards);
    allocation_add(allocation, partition, cards, count);
}

/* The switch with the least room that still takes the whole gang, or NULL. */
static const char *choose_switch(const Ask *ask)
{
    g_autoptr(GHashTable) rooms = g_hash_table_new(g_str_hash, g_str_equal);
    EACH (Partition, partition, ask->partitions) {
        const char *name = partition->node->network_switch;
        if (name) {
            int room = GPOINTER_TO_INT(g_hash_table_lookup(rooms, name)) +
                       partition_room(ask, partition, ask->request->workers);
            g_hash_table_insert(rooms, (char *)name, GINT_TO_POINTER(room));
        }
    }
    const char *chosen = NULL;
    int least = G_MAXINT;
    EACH (Partition, partition, ask->partitions) {
        const char *name = partition->node->network_switch;
        int room = name ? GPOINTER_TO_INT(g_hash_table_lookup(rooms, name)) : 0;
        if (room >= ask->request->workers && room < least) {
            chosen = name;
            least = room;
        }
    }
    return chosen;
}

typedef struct {
    Partition *partition;
    int room;
    Score score;
} Candidate;

static GArray *list_candidates(const Scheduler *scheduler, const Ask *ask, Card **scratch)
{
    int workers = ask->request->workers;
    const char *network_switch = workers > 1 ? choose_switch(ask) : NULL;
    GArray *candidates = g_array_new(false, false, sizeof(Candidate));
    EACH (Partition, partition, ask->partitions) {
        int room = partition_room(ask, partition, workers);
        if (room > 0 &&
            (!network_switch || g_strcmp0(network_switch, partition->node->network_switch) == 0)) {
            Candidate candidate = {partition, room,
                                   try_partition(scheduler, ask, partition, scratch)};
            g_array_append_val(candidates, candidate);
        }
    }
    return candidates;
}

static Candidate *best_candidate(const Ask *ask, GArray *candidates, int lacking)
{
    Candidate *best = NULL;
    for (guint i = 0; i < candidates->len; i++) {
        Candidate *candidate = &g_array_index(candidates, Candidate, i);
        candidate->score.workers_left_over = MAX(lacking - candidate->room, 0);
        if (candidate->room > 0 && (!best || is_better(&candidate->score, &best->score)) &&
            partition_room(ask, candidate->partition, 1) > 0) {
            best = candidate;
        }
    }
    return best;
}

Allocation *place_job(const Scheduler *scheduler, const Ask *ask, Entry *entry)
{
    if (!ask_fits(ask)) {
        return NULL;
    }
    g_autofree Card **scratch = g_new(Card *, card_count_of(ask->request) + 1);
    g_autoptr(GArray) candidates = list_candidates(scheduler, ask, scratch);
    Allocation *allocation = allocation_new(entry, ask->ends_ms);
    for (int lacking = ask->request->workers; lacking > 0; lacking--) {
        Candidate *best = best_candidate(ask, candidates, lacking);
        if (!best) {
            allocation_discard(allocation);
            return NULL;
        }
        place_worker(scheduler, ask, allocation, best->partition);
        best->room = lacking > 1 ? partition_room(ask, best->partition, lacking - 1) : 0;
        if (best->room > 0) {
            best->score = try_partition(scheduler, ask, best->partition, scratch);
        }
    }
    return allocation;
}
