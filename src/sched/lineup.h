/* The waiting jobs in the scheduler's own order, and when they are expected to start. */
#pragma once

#include "sched/copy.h"

typedef struct {
    int64_t job, queued_ms;
    bool in_line; /* Else it is blocked, or its begin time has not come. */
    char *reason; /* As from scheduler_reason(). */
    /* If every job ran to its time limit and no other arrived; 0 if that is not known. */
    int64_t expected_ms;
} Waiter;

/* Pools do not wait for each other, so each has its own. */
typedef struct {
    char *pool;
    guint total;
    GArray *waiters; /* The first so many of them. Those that are in line come first. */
} Lineup;

/* A Lineup for every pool, of at most `count` Waiters. Uses up `copy`, a whole one. */
GPtrArray *scheduler_line_up(Scheduler *copy, guint count, int64_t now_ms);
