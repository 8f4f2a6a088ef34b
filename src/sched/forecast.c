#include "sched/forecast.h"

/* The running job that must end first, if any has a limit. */
static const Entry *next_to_end(const Scheduler *scheduler)
{
    const Entry *next = NULL;
    int64_t next_ms = UNLIMITED;
    g_autoptr(GPtrArray) holders = table_values(scheduler->holders);
    EACH (Entry, entry, holders) {
        int64_t ends_ms = entry->allocation->ends_ms;
        if (ends_ms < next_ms || (next && ends_ms == next_ms && entry->facts.id < next->facts.id)) {
            next = entry;
            next_ms = ends_ms;
        }
    }
    return next;
}

bool forecast_advance(Scheduler *copy, int64_t wake_ms, int64_t *now_ms, int64_t *ended)
{
    const Entry *next = next_to_end(copy);
    if (!next && wake_ms == UNLIMITED) {
        return false;
    }
    *ended = next && next->allocation->ends_ms <= wake_ms ? next->facts.id : 0;
    *now_ms = *ended ? MAX(*now_ms, next->allocation->ends_ms) : wake_ms;
    scheduler_forget_job(copy, *ended, *now_ms);
    return true;
}
