#include "sched/vacate.h"

#include "base/order.h"
#include "sched/allocation.h"
#include "sched/fit.h"
#include "sched/place.h"
#include "sched/quota.h"
#include "sched/spares.h"
#include "sched/survivors.h"

/* What it takes to fit one more worker on a partition. Lower is better, member by member. */
typedef struct {
    int64_t rank;  /* When the room is there; or, when preempting, the victims' top priority. */
    double amount; /* How much has to go. */
    double lost;   /* The victims' work so far. */
} Cost;

static const Cost impossible = {UNLIMITED, G_MAXDOUBLE};

static bool is_cheaper(Cost a, Cost b)
{
    if (a.rank != b.rank) {
        return a.rank < b.rank;
    }
    return a.amount != b.amount ? a.amount < b.amount : a.lost < b.lost;
}

static void set_lifted(const Plan *plan, Piece *piece, bool lifted)
{
    if (plan->preempting) {
        allocation_lift(piece->allocation, lifted);
    } else {
        piece_lift(piece, lifted);
    }
}

void plan_lift(Plan *plan, Piece *piece)
{
    set_lifted(plan, piece, true);
    g_ptr_array_add(plan->lifted, piece);
}

void plan_restore(Plan *plan, guint kept)
{
    while (plan->lifted->len > kept) {
        set_lifted(plan, g_ptr_array_remove_index(plan->lifted, plan->lifted->len - 1), false);
    }
}

void plan_try_without(Plan *plan, guint index, bool (*still_works)(const Plan *, const void *),
                      const void *data)
{
    Piece *piece = plan->lifted->pdata[index];
    set_lifted(plan, piece, false);
    if (still_works(plan, data)) {
        g_ptr_array_remove_index(plan->lifted, index);
    } else {
        set_lifted(plan, piece, true);
    }
}

bool plan_may_preempt(const Plan *plan, const Allocation *allocation)
{
    const Entry *victim = allocation->entry;
    if (allocation->kind != ALLOCATION_RUNNING || !victim->facts.request.preemptible) {
        return false;
    }
    bool borrows_ours = allocation->borrowed && victim->pool != plan->entry->pool &&
                        allocation->pieces[0].partition->pool == plan->entry->pool;
    bool has_our_spares =
        plan->entry->facts.broken_ms && allocation_is_on_spares(allocation, plan->entry->pool);
    return borrows_ours || has_our_spares ||
           (plan->guarantor && quota_may_reclaim(victim, plan->entry, plan->guarantor));
}

static bool may_lift(const Plan *plan, const Piece *piece)
{
    return !piece->lifted && (plan->preempting ? plan_may_preempt(plan, piece->allocation)
                                               : piece->spoken_in != plan->scheduler->pass);
}

int pieces_by_loss(const void *a, const void *b)
{
    const JobFacts *first = &(*(Piece *const *)a)->allocation->entry->facts;
    const JobFacts *second = &(*(Piece *const *)b)->allocation->entry->facts;
    int order = compare_numbers(first->priority, second->priority)
                    ?: compare_numbers(second->started_ms, first->started_ms);
    return order ?: compare_numbers(second->id, first->id);
}

static bool has_room(const Plan *plan, const void *partition)
{
    return partition_room(&plan->ask, partition, 1) > 0;
}

static Cost cost_since(const Plan *plan, guint mark)
{
    Cost cost = {plan->preempting ? -1 : 0};
    for (guint i = mark; i < plan->lifted->len; i++) {
        const Piece *piece = plan->lifted->pdata[i];
        const Allocation *allocation = piece->allocation;
        const JobFacts *job = &allocation->entry->facts;
        double amount =
            resources_cost(plan->preempting ? request_total(&job->request) : piece->request->each);
        cost.rank = MAX(cost.rank, plan->preempting ? job->priority : allocation->ends_ms);
        cost.amount += amount;
        cost.lost += plan->preempting ? amount * (double)(plan->now_ms - job->started_ms) : 0;
    }
    return cost;
}

/* Leaves lifted what it counted. */
static Cost make_room(Plan *plan, const Partition *partition)
{
    guint mark = plan->lifted->len;
    g_autoptr(GPtrArray) pieces = g_ptr_array_copy(partition->pieces, NULL, NULL);
    if (plan->preempting) {
        g_ptr_array_sort(pieces, pieces_by_loss);
    }
    for (guint i = 0; !has_room(plan, partition); i++) {
        if (i == pieces->len) {
            return impossible;
        }
        if (may_lift(plan, pieces->pdata[i])) {
            plan_lift(plan, pieces->pdata[i]);
        }
    }
    /* The last was needed. Of the rest, those that go most reluctantly get the first chance. */
    for (guint i = plan->lifted->len; i > mark + 1; i--) {
        plan_try_without(plan, i - 2, has_room, partition);
    }
    return cost_since(plan, mark);
}

/* No more than the real cost, and found without lifting anything. */
static Cost least_cost(const Plan *plan, const Partition *partition)
{
    const Request *request = plan->ask.request;
    int64_t lacking =
        request_is_fraction(request) ? 0 : request->each.gpu_milli - partition->free_gpu_milli;
    if (plan->preempting || lacking <= 0 || partition->pieces->len == 0) {
        return (Cost){-1};
    }
    Cost cost = {0, (double)lacking / WHOLE_CARD};
    for (guint i = 0; lacking > 0 && i < partition->pieces->len; i++) {
        const Piece *piece = partition->pieces->pdata[i];
        lacking -= piece->card_count * (int64_t)WHOLE_CARD;
        cost.rank = piece->allocation->ends_ms;
    }
    return cost;
}

typedef struct {
    bool known;
    Cost cost; /* Until it is known, the least that it could be. */
} Option;

static Cost option_cost(Plan *plan, const Partition *partition)
{
    Ask if_idle = plan->ask;
    if_idle.idle = true;
    if (partition_room(&if_idle, partition, 1) == 0) {
        return impossible;
    }
    guint mark = plan->lifted->len;
    Cost cost = make_room(plan, partition);
    plan_restore(plan, mark);
    return cost;
}

static int cheapest_option(Plan *plan, Option *options)
{
    int chosen = -1;
    Cost best = impossible;
    for (guint i = 0; i < plan->ask.partitions->len; i++) {
        const Partition *partition = plan->ask.partitions->pdata[i];
        if (!options[i].known && is_cheaper(options[i].cost, best)) {
            options[i] = (Option){true, option_cost(plan, partition)};
        }
        if (options[i].known && is_cheaper(options[i].cost, best)) {
            chosen = (int)i;
            best = options[i].cost;
        }
    }
    return chosen;
}

/* `plan` is a copy whose Ask is for one part of the gang. */
static bool plan_like_workers(Plan *plan, Allocation *allocation, int first_rank)
{
    g_autoptr(GArray) ranks = survivors_place(plan->scheduler, &plan->ask, allocation, first_rank);
    g_autofree Option *options = g_new0(Option, plan->ask.partitions->len + 1);
    for (guint i = 0; i < plan->ask.partitions->len; i++) {
        options[i].cost = least_cost(plan, plan->ask.partitions->pdata[i]);
    }
    for (guint placed = 0; placed < ranks->len;) {
        int chosen = cheapest_option(plan, options);
        if (chosen < 0) {
            return false;
        }
        Partition *partition = plan->ask.partitions->pdata[chosen];
        guint mark = plan->lifted->len;
        /* The choices so far may have changed it, since they can put a victim within its guarantee.
         */
        if (is_cheaper(make_room(plan, partition), impossible)) {
            place_worker(plan->scheduler, &plan->ask, allocation,
                         g_array_index(ranks, int, placed++), partition);
            options[chosen] = (Option){.cost = least_cost(plan, partition)};
        } else {
            plan_restore(plan, mark);
            options[chosen].cost = impossible;
        }
    }
    return true;
}

static Allocation *plan_parts(const Plan *plan)
{
    Parts parts = request_parts_by_cost(plan->ask.request);
    Allocation *allocation = allocation_new(plan->entry, UNLIMITED);
    for (const Part *part = parts.of; part < parts.of + parts.count; part++) {
        Plan alone = *plan;
        alone.ask.request = &part->request;
        alone.ask.begun = allocation;
        if (!plan_like_workers(&alone, allocation, part->first_rank)) {
            allocation_discard(allocation);
            return NULL;
        }
    }
    return allocation;
}

static bool is_clear(const Plan *plan G_GNUC_UNUSED, const void *allocation)
{
    return !allocation_overdraws(allocation);
}

/* For roles that fit only if packed just so: lifts all that it may, and puts back what it can. */
static Allocation *plan_tight_roles(Plan *plan)
{
    guint mark = plan->lifted->len;
    EACH (Partition, partition, plan->ask.partitions) {
        EACH (Piece, piece, partition->pieces) {
            if (may_lift(plan, piece)) {
                plan_lift(plan, piece);
            }
        }
    }
    Allocation *allocation = fit_roles(&plan->ask, plan->entry);
    if (!allocation) {
        return NULL;
    }
    allocation->ends_ms = UNLIMITED;
    for (guint i = plan->lifted->len; i > mark; i--) {
        plan_try_without(plan, i - 1, is_clear, allocation);
    }
    return allocation;
}

static Allocation *plan_for_kind(Plan plan, guint kind)
{
    guint mark = plan.lifted->len;
    plan.ask = ask_of_kind(plan.ask, kind);
    Allocation *allocation = plan_parts(&plan);
    if (allocation || !request_has_roles(plan.ask.request)) {
        return allocation;
    }
    plan_restore(&plan, mark);
    return plan_tight_roles(&plan);
}

static guint cheapest_kind(Plan *plan)
{
    guint mark = plan->lifted->len, chosen = 0;
    Cost best = impossible;
    for (guint kind = 0; kind < ask_kind_count(&plan->ask); kind++) {
        Allocation *allocation = plan_for_kind(*plan, kind);
        Cost cost = allocation ? cost_since(plan, mark) : impossible;
        if (is_cheaper(cost, best)) {
            chosen = kind;
            best = cost;
        }
        g_clear_pointer(&allocation, allocation_discard);
        plan_restore(plan, mark);
    }
    return chosen;
}

Allocation *plan_room(Plan *plan)
{
    return plan_for_kind(*plan, ask_kind_count(&plan->ask) > 1 ? cheapest_kind(plan) : 0);
}
