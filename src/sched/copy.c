#include "sched/copy.h"

#include "sched/accounts.h"
#include "sched/mix.h"

enum {
    WAITING_COPIED_MAX = 5000
};

static void copy_nodes(Scheduler *copy, const Scheduler *scheduler)
{
    EACH (Node, node, scheduler->nodes) {
        g_autofree GpuFacts *gpus = g_new(GpuFacts, node->facts.gpu_count + 1);
        for (size_t i = 0; i < node->facts.gpu_count; i++) {
            gpus[i] = node->cards[i].facts;
        }
        NodeFacts facts = node->facts;
        facts.gpus = gpus;
        scheduler_set_node(copy, &facts);
    }
}

static Scheduler *copy_with(const Scheduler *scheduler, const GPtrArray *entries, int64_t now_ms)
{
    Scheduler *copy = scheduler_new();
    scheduler_set_policy(copy, scheduler->policy);
    copy_nodes(copy, scheduler);
    EACH (Entry, entry, entries) {
        scheduler_set_job(copy, &entry->facts, now_ms);
    }
    EACH (Entry, entry, scheduler->claimants) {
        scheduler_claim(copy, entry->facts.id, entry->claim);
    }
    /* After the jobs, which would otherwise be counted twice. */
    accounts_inherit(copy, scheduler->accounts);
    copy->turns = scheduler->turns;
    mix_free(copy->mix);
    copy->mix = mix_copy(scheduler->mix);
    return copy;
}

Scheduler *scheduler_copy(Scheduler *scheduler, int64_t id, int64_t now_ms)
{
    g_autoptr(GPtrArray) entries = table_values(scheduler->entries);
    g_autoptr(GPtrArray) chosen = g_ptr_array_new();
    guint waiting = 0;
    EACH (Entry, entry, entries) {
        bool left_out = entry->line ? entry->facts.id != id && ++waiting > WAITING_COPIED_MAX
                                    : entry->facts.blocked && !entry->facts.placement;
        if (entry->facts.id == id || !left_out) {
            g_ptr_array_add(chosen, entry);
        }
    }
    Scheduler *copy = copy_with(scheduler, chosen, now_ms);
    copy->partial = waiting > WAITING_COPIED_MAX;
    return copy;
}

Scheduler *scheduler_copy_whole(Scheduler *scheduler, int64_t now_ms)
{
    g_autoptr(GPtrArray) entries = table_values(scheduler->entries);
    return copy_with(scheduler, entries, now_ms);
}
