/* The usage of one user, group, pool, job or stretch of time. Pure. Allocations are summed as
 * integers and divided once, so the parts of any division add up to the whole. */
#pragma once

#include "server/usage/holding.h"

enum {
    SIZE_CLASS_COUNT = 6
};

/* Starts zeroed. */
typedef struct {
    Exposure held[RESOURCE_COUNT], storage;
    double measured[RESOURCE_COUNT], used[RESOURCE_COUNT]; /* As in a Metering. */
    GHashTable *jobs;                                      /* The set of their ids. */
    int64_t jobs_of_size[SIZE_CLASS_COUNT];
    int64_t attempts, wait_ms, longest_wait_ms;
    int64_t succeeded, failed, stopped;
} Tally;

/* Each counts the part that lies within `period`. A wait counts where it ends. */
void tally_add_holding(Tally *tally, const Holding *holding, Span period);
void tally_add_metering(Tally *tally, const Metering *metering, Span period);

/* What was held and seen not to be used, in the units of a Metering. */
double tally_idle(const Tally *tally, Resource resource);

json_t *tally_to_json(const Tally *tally);

void tally_clear(Tally *tally);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Tally, tally_clear)
