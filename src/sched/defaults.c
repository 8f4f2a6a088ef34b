/* Default CPUs and memory are a share of the node. Where other people's pods or a gang's other
 * roles need some of it too, they are a share of what is left after a margin. Margins are whole
 * sixteenths, so that a pod which comes or goes seldom changes what like jobs get. */
#include "sched/defaults.h"

#include "sched/allocation.h"
#include "sched/fit.h"
#include "sched/quota.h"
#include "spec/values.h"

enum {
    SIXTEENTHS = 16,
    /* A job would sooner wait for a node that others have filled than squeeze in beside them. */
    MARGIN_FOR_PODS_MAX = 8,
    MARGIN_FOR_ROLES_MAX = 15,
};

typedef struct {
    const Scheduler *scheduler;
    const Pool *pool;
    Request given;
    Resources most; /* That the quotas leave to each worker that has not said. */
} Draft;

Ask ask_ever(const Scheduler *scheduler, const Pool *pool, const Request *request)
{
    Ask ask = ask_if_idle(ask_in(scheduler, pool, request, 0));
    ask.ignore_cordons = ask.ignore_quarantine = ask.ignore_windows = ask.ignore_taken = true;
    return ask;
}

static int64_t worker_limit(const Draft *draft, const Account *leaf, Resource resource)
{
    int64_t most = UNLIMITED, silent = 0;
    for (int overall = 0; overall < 2; overall++) {
        EACH (Account, account, leaf->chain) {
            const QuotaRule *rule = ledger_of(account, draft->pool, overall)->rule;
            most = rule ? MIN(most, MIN(rule->limit.of[resource], rule->request_limit.of[resource]))
                        : most;
        }
    }
    for (Role role = 0; role < ROLE_COUNT; role++) {
        Crew crew = request_crew(&draft->given, role);
        silent += crew.each.of[resource] == 0 ? crew.count : 0;
    }
    return (most - request_total(&draft->given).of[resource]) / MAX(silent, 1);
}

/* `request` has no roles. */
static Request with_defaults_of(const Draft *draft, Request request, const Partition *partition,
                                int margin)
{
    if (request.gpu_memory_bytes &&
        (request.each.gpu_milli == 0 || request_is_fraction(&request))) {
        int64_t card_bytes = request.gpu_memory_bytes;
        EACH (Card, card, partition->cards) {
            card_bytes = MAX(card_bytes, card->facts.memory_bytes);
        }
        request.each.gpu_milli = MAX(request.gpu_memory_bytes * WHOLE_CARD / card_bytes, 1);
    }
    Resources given = request.each, size = partition_size(partition);
    size.cpu_milli = size.cpu_milli * (SIXTEENTHS - margin) / SIXTEENTHS;
    size.memory_bytes = size.memory_bytes * (SIXTEENTHS - margin) / SIXTEENTHS;
    request.each = resources_with_defaults(given, size);
    for (Resource r = RESOURCE_CPU; r < RESOURCE_COUNT; r++) {
        if (given.of[r] == 0 && draft->most.of[r] > 0) {
            request.each.of[r] = MIN(request.each.of[r], draft->most.of[r]);
        }
    }
    return request;
}

/* Takes its defaults from the first node that can then run one of them. */
static Crew complete_crew(const Draft *draft, Role role, int margin)
{
    Request given = request_for_crew(&draft->given, role), completed = given;
    Ask ask = ask_ever(draft->scheduler, draft->pool, &completed);
    EACH (Partition, partition, draft->pool->partitions) {
        completed = with_defaults_of(draft, given, partition, margin);
        if (partition_room(&ask, partition, 1) > 0) {
            break;
        }
    }
    return request_crew(&completed, ROLE_WORKER);
}

static Request with_margin(const Draft *draft, int margin)
{
    Request request = draft->given;
    for (Role role = 0; role < ROLE_COUNT; role++) {
        if (request_crew(&request, role).count > 0) {
            request_set_amounts(&request, role, complete_crew(draft, role, margin));
        }
    }
    /* What is shown as the job's amounts should be somebody's. */
    if (request_crew(&request, ROLE_WORKER).count == 0) {
        request_set_amounts(&request, ROLE_WORKER, request.chief);
    }
    return request;
}

static int sixteenths_of(int64_t part, int64_t whole)
{
    return (int)((part * SIXTEENTHS + whole - 1) / MAX(whole, 1));
}

/* What the emptiest node needs. That much is most likely there for good, as system pods are. */
static int least_margin(const Pool *pool)
{
    if (pool->taken.cpu_milli == 0 && pool->taken.memory_bytes == 0) {
        return 0;
    }
    int least = MARGIN_FOR_PODS_MAX;
    EACH (Partition, partition, pool->partitions) {
        int cpus = sixteenths_of(partition->taken.cpu_milli, partition->size.cpu_milli);
        int memory = sixteenths_of(partition->taken.memory_bytes, partition->size.memory_bytes);
        least = MIN(least, MAX(cpus, memory));
    }
    return MAX(least, 1);
}

static bool fits_with(const Draft *draft, int margin, bool ignore_taken)
{
    Request request = with_margin(draft, margin);
    Ask ask = ask_ever(draft->scheduler, draft->pool, &request);
    ask.ignore_taken = ignore_taken;
    return ask_fits(&ask);
}

/* Raises *margin to the least with which the job fits, if any up to `most` does. */
static bool widen(const Draft *draft, int *margin, int most, bool ignore_taken)
{
    if (fits_with(draft, *margin, ignore_taken)) {
        return true;
    }
    if (!fits_with(draft, most, ignore_taken)) {
        return false;
    }
    for (int low = *margin + 1; low < most;) {
        int middle = (low + most) / 2;
        if (fits_with(draft, middle, ignore_taken)) {
            most = middle;
        } else {
            low = middle + 1;
        }
    }
    *margin = most;
    return true;
}

static int choose_margin(const Draft *draft)
{
    int for_pods = least_margin(draft->pool), margin = 0;
    if (request_has_roles(&draft->given) && !widen(draft, &margin, MARGIN_FOR_ROLES_MAX, true)) {
        return for_pods;
    }
    /* Nodes that are alike still differ by what their system's own pods take. */
    if (!request_has_roles(&draft->given) && draft->given.workers > 1) {
        widen(draft, &margin, MARGIN_FOR_PODS_MAX, true);
    }
    if (for_pods == 0) {
        return margin;
    }
    int most = MIN(margin + MARGIN_FOR_PODS_MAX, MARGIN_FOR_ROLES_MAX);
    int wider = MAX(margin, for_pods);
    /* Defaults that are taken from another node could be larger, and pods must refuse no job. */
    return widen(draft, &wider, most, false) || fits_with(draft, wider, true) ? wider : margin;
}

Request request_complete(const Scheduler *scheduler, const Pool *pool, const Account *leaf,
                         Request request)
{
    request.pool = pool->rule->name;
    request.time_limit_s =
        request.time_limit_s ?: pool->rule->default_time_s ?: pool->rule->max_time_s;
    Draft draft = {scheduler, pool, request};
    for (Resource r = RESOURCE_CPU; r < RESOURCE_COUNT; r++) {
        draft.most.of[r] = worker_limit(&draft, leaf, r);
    }
    /* No container starts with less, so it is better that the quota refuses the job. */
    if (draft.most.memory_bytes > 0) {
        draft.most.memory_bytes = MAX(draft.most.memory_bytes, MEMORY_BYTES_MIN);
    }
    return with_margin(&draft, choose_margin(&draft));
}
