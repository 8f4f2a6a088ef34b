#include "sched/waiting.h"

#include "base/order.h"
#include "sched/quota.h"

#include <string.h>

struct Line {
    Account *leaf; /* These two are its key. */
    Shape *shape;
    Queue *queue;
    GTree *entries;
};

static int by_time(int64_t a_ms, int64_t b_ms, const Entry *a, const Entry *b)
{
    return compare_numbers(a_ms, b_ms) ?: compare_numbers(a->facts.id, b->facts.id);
}

static int by_arrival(const void *a, const void *b)
{
    return by_time(((const Entry *)a)->facts.queued_ms, ((const Entry *)b)->facts.queued_ms, a, b);
}

static int by_reservation(const void *a, const void *b)
{
    return by_time(((const Entry *)a)->facts.reserved_ms, ((const Entry *)b)->facts.reserved_ms, a,
                   b);
}

static int by_latest_pin(const void *a, const void *b)
{
    return by_time(((const Entry *)b)->facts.pinned_ms, ((const Entry *)a)->facts.pinned_ms, b, a);
}

static int by_breakage(const void *a, const void *b)
{
    return by_time(((const Entry *)a)->facts.broken_ms, ((const Entry *)b)->facts.broken_ms, a, b);
}

int entries_by_begin(const void *a, const void *b)
{
    return by_time(((const Entry *)a)->facts.begin_ms, ((const Entry *)b)->facts.begin_ms, a, b);
}

bool requests_equal(const Request *a, const Request *b)
{
    return a->pool == b->pool && a->workers == b->workers &&
           memcmp(a->each.of, b->each.of, sizeof a->each.of) == 0 &&
           a->gpu_memory_bytes == b->gpu_memory_bytes && a->disk_bytes == b->disk_bytes &&
           a->time_limit_s == b->time_limit_s && a->gpu_model == b->gpu_model &&
           a->labels == b->labels && a->avoided == b->avoided && a->near == b->near &&
           a->choice == b->choice && a->apart == b->apart && a->heavy_reader == b->heavy_reader &&
           a->preemptible == b->preemptible && a->environment == b->environment &&
           crews_equal(&a->chief, &b->chief) && crews_equal(&a->ps, &b->ps);
}

static guint shape_hash(const void *key)
{
    const Request *request = key;
    uint64_t hash = request->each.gpu_milli * 31 + request->workers;
    hash = (hash * 131 + request->each.cpu_milli) * 131 + (request->each.memory_bytes >> 20);
    return (guint)(hash * 131 + request->time_limit_s);
}

static gboolean shape_equal(const void *a, const void *b)
{
    return requests_equal(a, b);
}

static guint line_hash(const void *key)
{
    const Line *line = key;
    return g_direct_hash(line->leaf) * 31 + g_direct_hash(line->shape);
}

static gboolean line_equal(const void *a, const void *b)
{
    const Line *first = a, *second = b;
    return first->leaf == second->leaf && first->shape == second->shape;
}

static void line_free(void *data)
{
    Line *line = data;
    g_tree_unref(line->entries);
    g_free(line);
}

static void queue_free(void *data)
{
    Queue *queue = data;
    g_hash_table_unref(queue->lines);
    g_tree_unref(queue->fronts);
    g_ptr_array_unref(queue->followers);
    g_free(queue);
}

Pool *pool_new(const PoolRule *rule, guint index, guint pool_count)
{
    Pool *pool = g_new0(Pool, 1);
    *pool = (Pool){rule,
                   index,
                   pool_count,
                   g_ptr_array_new(),
                   g_ptr_array_new(),
                   .pinned = g_ptr_array_new(),
                   .broken = g_ptr_array_new()};
    for (Tier *tier = pool->tiers; tier < pool->tiers + PRIORITY_COUNT; tier++) {
        tier->shapes = g_hash_table_new_full(shape_hash, shape_equal, g_free, NULL);
        tier->queues = g_hash_table_new_full(NULL, NULL, NULL, queue_free);
        tier->large = g_tree_new(by_arrival);
        tier->reserved = g_ptr_array_new();
    }
    return pool;
}

void pool_free(Pool *pool)
{
    for (Tier *tier = pool->tiers; tier < pool->tiers + PRIORITY_COUNT; tier++) {
        g_hash_table_unref(tier->queues);
        g_hash_table_unref(tier->shapes);
        g_tree_unref(tier->large);
        g_ptr_array_unref(tier->reserved);
    }
    g_ptr_array_unref(pool->partitions);
    g_ptr_array_unref(pool->accelerators);
    g_ptr_array_unref(pool->pinned);
    g_ptr_array_unref(pool->broken);
    g_free(pool);
}

bool tier_is_empty(const Tier *tier)
{
    return g_hash_table_size(tier->queues) == 0 && tier->reserved->len == 0;
}

static Tier *tier_of(const Entry *entry)
{
    return &entry->pool->tiers[entry->facts.priority];
}

static Queue *need_queue(Tier *tier, Account *account)
{
    Queue *queue = g_hash_table_lookup(tier->queues, account);
    if (!queue) {
        queue = g_new0(Queue, 1);
        *queue = (Queue){account, g_hash_table_new_full(line_hash, line_equal, line_free, NULL),
                         g_tree_new(by_arrival), .followers = g_ptr_array_new()};
        g_hash_table_insert(tier->queues, account, queue);
    }
    return queue;
}

static Line *need_line(const Scheduler *scheduler, const Entry *entry)
{
    Tier *tier = tier_of(entry);
    Shape *shape = g_hash_table_lookup(tier->shapes, &entry->facts.request);
    if (!shape) {
        shape = g_new0(Shape, 1);
        /* The strings are interned, and so live for as long as any of its entries. */
        shape->request = entry->facts.request;
        g_hash_table_add(tier->shapes, shape);
    }
    Queue *queue =
        need_queue(tier, entry->pool->rule->order == ORDER_FIFO ? scheduler->root : entry->leaf);
    Line *line = g_hash_table_lookup(queue->lines, &(Line){entry->leaf, shape});
    if (!line) {
        line = g_new(Line, 1);
        *line = (Line){entry->leaf, shape, queue, g_tree_new(by_arrival)};
        g_hash_table_add(queue->lines, line);
        shape->lines++;
    }
    return line;
}

static Entry *entry_at(GTreeNode *node)
{
    return node ? g_tree_node_key(node) : NULL;
}

static void change_line(Line *line, Entry *entry, bool joining)
{
    Entry *before = entry_at(g_tree_node_first(line->entries));
    if (joining) {
        g_tree_insert(line->entries, entry, NULL);
    } else {
        g_tree_remove(line->entries, entry);
    }
    Entry *after = entry_at(g_tree_node_first(line->entries));
    if (before == after) {
        return;
    }
    if (before) {
        g_tree_remove(line->queue->fronts, before);
    }
    if (after) {
        g_tree_insert(line->queue->fronts, after, NULL);
    }
    line->queue->first = g_tree_node_first(line->queue->fronts);
}

static void leave_line(Entry *entry)
{
    Tier *tier = tier_of(entry);
    Line *line = g_steal_pointer(&entry->line);
    change_line(line, entry, false);
    g_tree_remove(tier->large, entry);
    if (g_tree_nnodes(line->entries) > 0) {
        return;
    }
    Queue *queue = line->queue;
    Shape *shape = line->shape;
    g_hash_table_remove(queue->lines, line);
    if (--shape->lines == 0) {
        g_hash_table_remove(tier->shapes, shape);
    }
    if (g_hash_table_size(queue->lines) == 0) {
        g_hash_table_remove(tier->queues, queue->account);
    }
}

static void insert_in_order(GPtrArray *entries, Entry *entry, GCompareFunc compare)
{
    guint at = entries->len;
    while (at > 0 && compare(entry, entries->pdata[at - 1]) < 0) {
        at--;
    }
    g_ptr_array_insert(entries, (int)at, entry);
}

void waiting_add(Scheduler *scheduler, Entry *entry)
{
    quota_count_queued(entry, 1);
    if (entry->facts.blocked || entry->claim) {
        return;
    }
    if (entry->early) {
        g_tree_insert(scheduler->early, entry, NULL);
    } else if (entry->facts.broken_ms) {
        insert_in_order(entry->pool->broken, entry, by_breakage);
    } else if (entry->facts.pinned_ms) {
        insert_in_order(entry->pool->pinned, entry, by_latest_pin);
    } else if (entry->facts.reserved_ms) {
        insert_in_order(tier_of(entry)->reserved, entry, by_reservation);
    } else {
        entry->line = need_line(scheduler, entry);
        change_line(entry->line, entry, true);
        if (request_is_large(&entry->facts.request)) {
            g_tree_insert(tier_of(entry)->large, entry, NULL);
        }
    }
}

void waiting_remove(Scheduler *scheduler, Entry *entry)
{
    quota_count_queued(entry, -1);
    if (entry->line) {
        leave_line(entry);
    } else if (entry->early) {
        g_tree_remove(scheduler->early, entry);
    } else if (entry->facts.broken_ms) {
        g_ptr_array_remove(entry->pool->broken, entry);
    } else {
        g_ptr_array_remove(entry->facts.pinned_ms ? entry->pool->pinned : tier_of(entry)->reserved,
                           entry);
    }
}

int64_t waiting_advance(Scheduler *scheduler, int64_t now_ms)
{
    for (Entry *entry; (entry = entry_at(g_tree_node_first(scheduler->early)));) {
        if (entry->facts.begin_ms > now_ms) {
            return entry->facts.begin_ms;
        }
        waiting_remove(scheduler, entry);
        entry->early = false;
        waiting_add(scheduler, entry);
    }
    return UNLIMITED;
}

Shape *entry_shape(const Entry *entry)
{
    return entry->line->shape;
}

bool entry_leads_line(const Entry *entry)
{
    return g_tree_lookup_node(entry->line->queue->fronts, entry);
}

void queue_rewind(Queue *queue)
{
    queue->cursor = queue->first;
    g_ptr_array_set_size(queue->followers, 0);
}

Entry *queue_peek(const Queue *queue)
{
    Entry *first = entry_at(queue->cursor);
    EACH (Entry, follower, queue->followers) {
        first = !first || by_arrival(follower, first) < 0 ? follower : first;
    }
    return first;
}

void queue_take(Queue *queue, const Entry *entry, bool dealt_with)
{
    if (queue->cursor && entry == g_tree_node_key(queue->cursor)) {
        queue->cursor = g_tree_node_next(queue->cursor);
    } else {
        g_ptr_array_remove_fast(queue->followers, (Entry *)entry);
    }
    Entry *next = dealt_with ? entry_at(g_tree_upper_bound(entry->line->entries, entry)) : NULL;
    if (next) {
        g_ptr_array_add(queue->followers, next);
    }
}
