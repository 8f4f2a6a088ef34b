#include "sched/spares.h"

#include "base/order.h"

#include <string.h>

/* A pool that was all spares could run nothing. */
static int64_t count_wanted(const Pool *pool)
{
    return MIN(pool->rule->spares, (int64_t)pool->partitions->len - 1);
}

/* A large node can stand in for a small one. Names decide the rest, as they outlast a restart. */
static int by_merit(const void *a, const void *b)
{
    const Partition *first = *(Partition *const *)a, *second = *(Partition *const *)b;
    return (int)second->cards->len - (int)first->cards->len
               ?: strcmp(second->node->facts.name, first->node->facts.name);
}

/* What keeps it from being handed to a gang at once. */
static double firm_load(const Partition *partition)
{
    double load = partition->kept_for ? G_MAXINT : 0;
    EACH (Piece, piece, partition->pieces) {
        load += piece->request->preemptible ? 0 : resources_cost(piece->request->each);
    }
    return load;
}

static int by_readiness(const void *a, const void *b)
{
    const Partition *first = *(Partition *const *)a, *second = *(Partition *const *)b;
    return (first->cards->len == 0) - (second->cards->len == 0)
               ?: compare_reals(firm_load(first), firm_load(second)) ?: by_merit(a, b);
}

static GPtrArray *sort_partitions(const Pool *pool, GCompareFunc compare)
{
    GPtrArray *sorted = g_ptr_array_copy(pool->partitions, NULL, NULL);
    g_ptr_array_sort(sorted, compare);
    return sorted;
}

void spares_lay_out(Pool *pool)
{
    int64_t wanted = count_wanted(pool);
    g_autoptr(GPtrArray) sorted = wanted > 0 ? sort_partitions(pool, by_merit) : NULL;
    for (int64_t i = 0; i < wanted; i++) {
        Partition *partition = sorted->pdata[i];
        partition->spare = partition->usually_spare = true;
    }
}

static bool is_out_of_service(const Partition *partition)
{
    return partition->node->facts.cordoned || partition->node->facts.quarantined;
}

/* A node that is out of service uses up a spare, so that ordinary jobs keep their room. It does so
 * only once its jobs have been seen to, or those would find the spare given away. */
static int64_t count_used(const Pool *pool)
{
    int64_t used = 0;
    EACH (Partition, partition, pool->partitions) {
        used += is_out_of_service(partition) && partition->pieces->len == 0;
    }
    return pool->broken->len > 0 ? 0 : used;
}

void spares_choose(Pool *pool)
{
    if (count_wanted(pool) <= 0) {
        return;
    }
    int64_t lacking = count_wanted(pool) - count_used(pool);
    g_autoptr(GPtrArray) sorted = sort_partitions(pool, by_readiness);
    EACH (Partition, partition, sorted) {
        partition->spare = lacking > 0 && !is_out_of_service(partition);
        lacking -= partition->spare;
    }
}

bool allocation_is_on_spares(const Allocation *allocation, const Pool *pool)
{
    for (int i = 0; i < allocation->count; i++) {
        const Partition *partition = allocation->pieces[i].partition;
        if (partition->spare && partition->pool == pool) {
            return true;
        }
    }
    return false;
}
