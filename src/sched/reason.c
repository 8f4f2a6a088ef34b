#include "sched/reason.h"

#include "base/clock.h"
#include "base/order.h"
#include "sched/cluster.h"
#include "sched/explain.h"
#include "sched/fit.h"
#include "sched/quarantine.h"
#include "sched/survivors.h"
#include "sched/wording.h"

#include <inttypes.h>

enum {
    HOLDERS_MAX = 10
};

static int by_end(const void *a, const void *b)
{
    const Entry *first = *(Entry *const *)a, *second = *(Entry *const *)b;
    return compare_numbers(first->allocation->ends_ms, second->allocation->ends_ms)
               ?: compare_numbers(first->facts.id, second->facts.id);
}

static bool holds_some(const Entry *entry, Resource resource)
{
    const Request *request = &entry->facts.request;
    return (resource == RESOURCE_COUNT ? request->disk_bytes
                                       : request_total(request).of[resource]) > 0;
}

/* Those that end first. With no `blocker`, it is room in the pool that they hold. */
static void list_holders(const Scheduler *scheduler, const Entry *waiting, const Blocker *blocker,
                         Resource resource, GArray *holders)
{
    if (!holders) {
        return;
    }
    g_autoptr(GPtrArray) running = table_values(scheduler->holders);
    g_ptr_array_sort(running, by_end);
    EACH (Entry, entry, running) {
        const Allocation *allocation = entry->allocation;
        bool in_way =
            allocation->count > 0 && allocation->pieces[0].partition->pool == waiting->pool;
        if (blocker) {
            in_way =
                (blocker->overall || entry->pool == waiting->pool) &&
                g_ptr_array_find(entry->leaf->chain, blocker->account, NULL) &&
                (blocker->kind != BLOCKED_BY_GUARANTEES || !entry->facts.request.preemptible) &&
                (blocker->kind != BLOCKED_BY_ENVIRONMENTS || entry->facts.request.environment);
        }
        if (in_way && holds_some(entry, resource) && holders->len < HOLDERS_MAX) {
            g_array_append_val(holders, entry->facts.id);
        }
    }
}

static char *behind(const Scheduler *scheduler, const Entry *entry, int64_t id, GArray *holders)
{
    const JobFacts *other = scheduler_job(scheduler, id);
    if (!other || other->placement || id == entry->facts.id) {
        return NULL;
    }
    if (holders) {
        g_array_append_val(holders, id);
    }
    const char *why = other->broken_ms   ? "has lost hardware"
                      : other->pinned_ms ? "was put first by an administrator"
                      : other->priority > entry->facts.priority ? "has a higher priority"
                                                                : "is ahead of it";
    return g_strdup_printf("waits behind job %" PRId64 ", which %s and needs the room", id, why);
}

/* A broken gang whose survivors' room this one could otherwise have; or 0. */
static int64_t find_keeper(const Entry *entry, const Ask *ask)
{
    EACH (Partition, partition, ask->partitions) {
        if (partition->kept_for && partition->kept_for != entry->facts.id &&
            ask_has_use_for(ask, partition)) {
            return partition->kept_for;
        }
    }
    return 0;
}

/* The job for which the last pass held what this one could otherwise have; or 0. */
static int64_t find_holder(const Scheduler *scheduler, const Entry *entry, Ask ask)
{
    if (entry->seen_in == scheduler->pass) {
        return 0;
    }
    Blocker blocker =
        quota_check(scheduler, entry, (QuotaTerms){.heed_holds = true, .ends_ms = ask.ends_ms});
    if (blocker.kind != BLOCKED_NOT) {
        return blocker.ledger->hold.job;
    }
    ask.heed_holds = true;
    bool fits_beside_holds = ask_fits(&ask);
    ask.heed_holds = false;
    EACH (Partition, partition, ask.partitions) {
        if (!fits_beside_holds && partition->hold.job && ask_has_use_for(&ask, partition)) {
            return partition->hold.job;
        }
    }
    return entry->pool->stopped_by;
}

/* For a job that has no place even among idle nodes. */
static char *closed_phrase(Ask ask)
{
    ask.ignore_windows = true;
    Request unwary = *ask.request;
    unwary.avoided = NULL;
    const Ask anywhere = ask_with(ask, &unwary);
    if (ask.request->avoided && !ask_fits(&ask) && ask_fits(&anywhere)) {
        return g_strdup_printf("waits for other nodes than %s, which it keeps off after failed "
                               "checks; stop and restart it to use those",
                               ask.request->avoided);
    }
    if (!ask_fits(&ask)) {
        g_autofree char *quarantined = quarantine_in_way(&ask);
        ask.ignore_cordons = true;
        /* A node that was lost is unavailable too. */
        quarantined = quarantined ?: ask_fits(&ask) ? NULL : quarantine_in_way(&ask);
        if (quarantined) {
            return g_strconcat("waits for ", quarantined, " to leave quarantine", NULL);
        }
        return g_strdup(
            ask_fits(&ask)
                ? "waits for nodes that are cordoned or unavailable; see \"berth node ls\""
                : "asks for more than any node now has");
    }
    const WindowRule *window = NULL;
    EACH (Partition, partition, ask.partitions) {
        const WindowRule *next = partition->node->window;
        window = next && (!window || next->start_ms < window->start_ms) ? next : window;
    }
    g_assert(window);
    return g_strdup_printf("waits for the end of the maintenance \"%s\", which it would overlap",
                           window->name);
}

static char *quota_reason(const Scheduler *scheduler, const Entry *entry, GArray *holders)
{
    Blocker blocker = quota_check(scheduler, entry, (QuotaTerms){0});
    if (blocker.kind == BLOCKED_NOT) {
        return NULL;
    }
    Blocker lasting =
        quota_check(scheduler, entry, (QuotaTerms){.idle = true, .ignore_taken = true});
    if (lasting.kind != BLOCKED_NOT) {
        g_autofree char *why = limit_phrase(scheduler, entry, &lasting);
        return g_strconcat("cannot start under the present quotas: ", why, NULL);
    }
    bool by_count = blocker.kind == BLOCKED_BY_RUNNING || blocker.kind == BLOCKED_BY_ENVIRONMENTS;
    list_holders(scheduler, entry, &blocker, by_count ? RESOURCE_CPU : blocker.resource, holders);
    return quota_wait_phrase(scheduler, entry, &blocker);
}

static bool fits_only_with_spares(Ask ask)
{
    bool fits_without = ask.takes_spares || ask_fits(&ask);
    ask.takes_spares = true;
    return !fits_without && ask_fits(&ask);
}

static char *spares_phrase(const Pool *pool)
{
    return g_strdup_printf("waits for room beside the spare nodes of pool \"%s\", which are kept "
                           "for jobs that lose hardware",
                           pool->rule->name);
}

static char *turn_reason(const Scheduler *scheduler, const Entry *entry, int64_t now_ms,
                         GArray *holders)
{
    Ask ask = ask_of_entry(scheduler, entry->pool, entry, now_ms);
    ask.heed_holds = false;
    if (entry->pool->rule->spares &&
        (fits_only_with_spares(ask) || fits_only_with_spares(ask_if_idle(ask)))) {
        return quota_reason(scheduler, entry, holders) ?: spares_phrase(entry->pool);
    }
    Ask if_idle = ask_if_idle(ask), if_empty = if_idle;
    if_empty.ignore_taken = true;
    bool ends_help = ask_fits(&if_idle);
    char *reason = ends_help || ask_fits(&if_empty) ? quota_reason(scheduler, entry, holders)
                                                    : closed_phrase(if_empty);
    if (reason || ask_fits(&ask)) {
        return reason
                   ?: behind(scheduler, entry,
                             find_keeper(entry, &ask) ?: find_holder(scheduler, entry, ask),
                             holders);
    }
    Resource lacking = RESOURCE_GPU;
    g_autofree char *lack = room_wait_phrase(entry->pool, &ask, &lacking);
    g_autofree char *quarantined = quarantine_in_way(&ask);
    list_holders(scheduler, entry, NULL, lacking, ends_help ? holders : NULL);
    return g_strconcat(lack, quarantined ? "; in quarantine: " : NULL, quarantined, NULL);
}

/* Takes over `reason`. */
static char *add_breakage(const Entry *entry, char *reason)
{
    g_autofree char *bare = reason;
    if (!entry->survivors) {
        return g_strconcat(bare, "; having lost hardware, it is at the front of the queue", NULL);
    }
    char time[CLOCK_TEXT_SIZE];
    return g_strdup_printf(
        "%s; having lost hardware, it keeps the room of %d of its workers until %s", bare,
        entry->survivors, clock_format(survivors_kept_until(entry), time));
}

char *reason_for(Scheduler *scheduler, const Entry *entry, int64_t now_ms, GArray *holders)
{
    if (entry->facts.begin_ms > now_ms) {
        char time[CLOCK_TEXT_SIZE];
        return g_strconcat("waits for its begin time, ", clock_format(entry->facts.begin_ms, time),
                           NULL);
    }
    if (entry->claim) {
        return g_strdup("waits for the preempted jobs in its place to leave");
    }
    cluster_at(scheduler, now_ms);
    char *reason = turn_reason(scheduler, entry, now_ms, holders);
    return reason && entry->facts.broken_ms ? add_breakage(entry, reason) : reason;
}

char *scheduler_reason(Scheduler *scheduler, int64_t id, int64_t now_ms)
{
    const Entry *entry = g_hash_table_lookup(scheduler->entries, &id);
    if (!entry || entry->facts.placement || entry->facts.blocked) {
        return NULL;
    }
    /* One that the last pass dealt with by itself may have a reason of its own. */
    if (!entry->line || entry->seen_in == scheduler->pass) {
        return reason_for(scheduler, entry, now_ms, NULL);
    }
    if (scheduler->last_reason.line != entry->line ||
        scheduler->last_reason.pass != scheduler->pass) {
        g_free(scheduler->last_reason.text);
        scheduler->last_reason.text = reason_for(scheduler, entry, now_ms, NULL);
        scheduler->last_reason.line = entry->line;
        scheduler->last_reason.pass = scheduler->pass;
    }
    return g_strdup(scheduler->last_reason.text);
}
