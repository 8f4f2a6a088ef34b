/* Whether a job could ever run, decided when it is submitted. */
#pragma once

#include "sched/scheduler.h"

typedef struct {
    /* If it can never run: the key at fault, such as "gpus", and the flags that would make it the
     * largest request that could, such as "--gpus 8". Either may be NULL. Free `largest`. */
    const char *key;
    char *largest;
} Refusal;

/* Completes job->request: chooses a pool if it names none, and fills in the pool's time limit,
 * CPUs, memory and the fraction that gpu_memory_bytes stands for. With `fit`, a request that is too
 * large is shrunk instead of refused. The pool's name is borrowed from the policy.
 *
 * Refuses one that can never run (ERROR_INVALID), a pool that the group may not use
 * (ERROR_FORBIDDEN), and a full queue (ERROR_THROTTLED). `uncommitted` (optional) are JobFacts that
 * have been admitted and not yet reported, which count as queued. A job that is already known does
 * not count against the queue, so this also judges a change to one. */
bool scheduler_admit(Scheduler *scheduler, JobFacts *job, bool fit, const GPtrArray *uncommitted,
                     Refusal *refusal, GError **error);
