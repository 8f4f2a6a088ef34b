/* Why a job waits, until when, and what would start now. */
#pragma once

#include "sched/copy.h"

/* One clause with no subject, such as "waits for 3 GPUs, with 0 free". Cheap enough for every row
 * of a listing. NULL if the job does not wait, is blocked, or has room and is about to start. */
char *scheduler_reason(Scheduler *scheduler, int64_t id, int64_t now_ms);

typedef struct {
    bool starts_now; /* At once, or as soon as the preemptible jobs that it reclaims from have left.
                      */
    char *reason;    /* Like scheduler_reason(), and never NULL. */
    GArray
        *holders; /* The int64_t ids of some jobs that hold what it lacks, or that it is behind. */
    /* If every job ran to its time limit and no other arrived; 0 if that cannot be known. */
    int64_t expected_ms;
    int64_t expected_after; /* The job whose end lets it start; or 0. */
    GStrv remedies;         /* Flags with which it would start now, smallest change first. */
} Explanation;

/* For a waiting job that is not blocked. Uses up `copy`, which is good only to be freed. To try a
 * request that has not been submitted, admit it and set it in the copy under an unused id. */
Explanation *scheduler_explain(Scheduler *copy, int64_t id, int64_t now_ms);

void explanation_free(Explanation *explanation);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Explanation, explanation_free)
