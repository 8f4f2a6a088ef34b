/* Decides which waiting jobs start, and where. Pure: no I/O, no clock, no locks.
 *
 * It is an index of facts that the caller has already made durable. Deciding changes nothing; a
 * placement counts only once the caller reports it back with scheduler_allocate(). What is free is
 * always derived from the live allocations.
 *
 * Jobs start in order of arrival. When the oldest does not fit, room is set aside for it, and later
 * jobs may use only the rest, so nothing starves. */
#pragma once

#include "sched/resources.h"

typedef struct Scheduler Scheduler;

typedef struct {
    int64_t job;
    char *node;
    GStrv gpus; /* Device ids. */
} Placement;

Scheduler *scheduler_new(void);
void scheduler_free(Scheduler *scheduler);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Scheduler, scheduler_free)

/* Adds a node or changes what it has. `size.gpu_milli` is ignored: the list says it. */
void scheduler_set_node(Scheduler *scheduler, const char *name, Resources size, char *const *gpus);

/* Each of these three replaces whatever was known of the job. */
void scheduler_enqueue(Scheduler *scheduler, int64_t job, int64_t queued_ms, Resources wanted);
void scheduler_allocate(Scheduler *scheduler, const Placement *placement, Resources taken);
void scheduler_forget(Scheduler *scheduler, int64_t job);

/* Up to `count_max` Placements that can all start now. */
GPtrArray *scheduler_decide(const Scheduler *scheduler, guint count_max);

/* Why a job waits, as a sentence without a subject; NULL if it is not in the queue, or is about to
 * be placed. */
char *scheduler_explain(const Scheduler *scheduler, int64_t job);

/* Completes a request with defaults, and refuses it if no node could ever run it. On refusal,
 * *key names the part at fault: "gpus", "cpus" or "memory". */
bool scheduler_admit(const Scheduler *scheduler, Resources *wanted, const char **key,
                     GError **error);

/* What nobody holds on a node. Returns the free GPUs' ids. */
GStrv scheduler_room(const Scheduler *scheduler, const char *node, Resources *room);

void placement_free(Placement *placement);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Placement, placement_free)
