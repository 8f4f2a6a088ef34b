#include "slurm/layout.h"

#include "slurm/values.h"

/* More than any site has, and few enough to list. */
#define NODES_MAX 65536

typedef struct {
    const NodeOffer *items;
    size_t count;
} Offers;

void layout_clear(Layout *layout)
{
    g_clear_pointer(&layout->tasks_per_node, g_free);
    g_clear_pointer(&layout->only, g_strfreev);
}

static bool takes_whole_nodes(const Demand *demand)
{
    return demand->exclusive || demand->memory_basis == MEMORY_ALL;
}

bool layout_needs_offers(const Demand *demand)
{
    return takes_whole_nodes(demand) || demand->nodes_least < demand->nodes_most;
}

static int64_t divide_up(int64_t total, int64_t parts)
{
    g_assert(parts > 0);
    return (total + parts - 1) / parts;
}

/* Anything too large stays too large, for the server to refuse. */
static int64_t times(int64_t a, int64_t b)
{
    return MIN(MIN(a, G_MAXINT32) * MIN(b, G_MAXINT32), G_MAXINT32);
}

static int64_t count_tasks(const Demand *demand, int64_t nodes)
{
    int64_t gpus = demand->gpus ?: times(demand->gpus_per_node, nodes);
    if (demand->tasks || demand->tasks_per_node) {
        return demand->tasks ?: times(demand->tasks_per_node, nodes);
    }
    if (demand->gpus_per_task) {
        return gpus ? gpus / demand->gpus_per_task : nodes;
    }
    return times(demand->tasks_per_gpu, gpus);
}

static int64_t memory_for(const Demand *demand, NodeAmounts each)
{
    switch (demand->memory_basis) {
    case MEMORY_PER_CPU:
        return times(demand->memory_mib, each.cpus);
    case MEMORY_PER_GPU:
        return times(demand->memory_mib, each.gpus);
    default:
        return demand->memory_mib;
    }
}

/* Where the nodes would differ, all get what the fullest needs. */
static NodeAmounts amounts_for(const Demand *demand, int64_t nodes)
{
    int64_t tasks = demand->tasks_per_node ?: divide_up(count_tasks(demand, nodes) ?: nodes, nodes);
    NodeAmounts each = {.gpus = demand->gpus_per_node ?: divide_up(demand->gpus, nodes)};
    each.gpus = MAX(each.gpus, times(tasks, demand->gpus_per_task));
    each.gpus = each.gpus ?: demand->tasks_per_gpu ? divide_up(tasks, demand->tasks_per_gpu) : 0;
    each.cpus = times(demand->overcommit ? 1 : tasks, demand->cpus_per_task ?: 1);
    each.cpus = MAX(each.cpus, MAX(times(each.gpus, demand->cpus_per_gpu), demand->cpus_per_node));
    each.memory_mib = memory_for(demand, each);
    return each;
}

static bool holds(NodeAmounts room, NodeAmounts each)
{
    return room.cpus >= each.cpus && room.memory_mib >= each.memory_mib && room.gpus >= each.gpus;
}

static bool could_hold(const Demand *demand, Offers offers, int64_t nodes, bool now)
{
    NodeAmounts each = amounts_for(demand, nodes);
    int64_t count = 0;
    for (const NodeOffer *offer = offers.items; offer < offers.items + offers.count; offer++) {
        bool is_free = holds(offer->free, takes_whole_nodes(demand) ? offer->size : each);
        count += holds(offer->size, each) && (is_free || !now);
    }
    return count >= nodes;
}

/* 0 if there is none. */
static int64_t count_nodes(const Demand *demand, Offers offers)
{
    int64_t most = MIN(demand->nodes_most, (int64_t)offers.count);
    for (int64_t nodes = most; !demand->prefers_few_nodes && nodes > demand->nodes_least; nodes--) {
        if (could_hold(demand, offers, nodes, true)) {
            return nodes;
        }
    }
    for (int64_t nodes = demand->nodes_least; nodes <= most; nodes++) {
        if (could_hold(demand, offers, nodes, false)) {
            return nodes;
        }
    }
    return 0;
}

/* Nodes of one make differ in memory by what the system keeps. */
static bool is_alike(const NodeOffer *offer, const NodeOffer *model)
{
    return !model ||
           (offer->size.cpus == model->size.cpus && offer->size.gpus == model->size.gpus &&
            ABS(offer->size.memory_mib - model->size.memory_mib) <= model->size.memory_mib / 8);
}

/* The commonest kind of node that holds a worker; NULL if there are too few of any one kind. */
static const NodeOffer *choose_kind(Offers offers, const Layout *layout)
{
    const NodeOffer *chosen = NULL;
    int most = layout->nodes - 1;
    for (const NodeOffer *model = offers.items; model < offers.items + offers.count; model++) {
        int count = 0;
        for (size_t i = 0; !(chosen && is_alike(model, chosen)) && i < offers.count; i++) {
            count += holds(offers.items[i].size, layout->each) && is_alike(&offers.items[i], model);
        }
        chosen = count > most ? model : chosen;
        most = MAX(most, count);
    }
    return chosen;
}

/* A larger node would have room left for others, so the job keeps to one kind if it can. */
static void take_whole_nodes(const Demand *demand, Offers offers, Layout *layout)
{
    const NodeOffer *model = choose_kind(offers, layout);
    g_autoptr(GStrvBuilder) names = g_strv_builder_new();
    NodeAmounts whole = {G_MAXINT64, G_MAXINT64, G_MAXINT64};
    size_t count = 0;
    for (const NodeOffer *offer = offers.items; offer < offers.items + offers.count; offer++) {
        if (holds(offer->size, layout->each) && is_alike(offer, model)) {
            whole = (NodeAmounts){MIN(whole.cpus, offer->size.cpus),
                                  MIN(whole.memory_mib, offer->size.memory_mib),
                                  MIN(whole.gpus, offer->size.gpus)};
            g_strv_builder_add(names, offer->name);
            count++;
        }
    }
    layout->only = count < offers.count ? g_strv_builder_end(names) : NULL;
    if (demand->exclusive) {
        layout->each =
            (NodeAmounts){whole.cpus, MIN(memory_for(demand, whole), whole.memory_mib), whole.gpus};
    }
    if (demand->memory_basis == MEMORY_ALL) {
        layout->each.memory_mib = whole.memory_mib;
    }
}

/* With no count of tasks, Slurm tells how many the CPUs would hold. */
static char *deal_tasks(const Demand *demand, const Layout *layout)
{
    g_autofree int *counts = g_new(int, layout->nodes);
    for (int node = 0; node < layout->nodes; node++) {
        int64_t dealt = layout->tasks / layout->nodes + (node < layout->tasks % layout->nodes);
        counts[node] = (int)(demand->tasks_per_node
                                 ?: (dealt ?: layout->each.cpus / (demand->cpus_per_task ?: 1)));
    }
    return slurm_counts_format(counts, layout->nodes);
}

Layout layout_choose(const Demand *demand, const NodeOffer *offers, size_t count)
{
    int64_t nodes = count_nodes(demand, (Offers){offers, count});
    Layout layout = {.nodes = (int)MIN(nodes ?: demand->nodes_least, NODES_MAX), .fits = nodes};
    layout.each = amounts_for(demand, layout.nodes);
    layout.tasks = count_tasks(demand, layout.nodes);
    if (layout.fits && takes_whole_nodes(demand)) {
        take_whole_nodes(demand, (Offers){offers, count}, &layout);
    }
    layout.tasks_per_node = deal_tasks(demand, &layout);
    return layout;
}
