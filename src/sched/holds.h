/* What a pass keeps for jobs that cannot start yet, so that later ones do not delay them. Holds are
 * worked out anew in each pass. A later job may still use what is held if it will be gone in time:
 * that is backfill. */
#pragma once

#include "sched/quota.h"
#include "sched/room.h"

typedef enum {
    HOLD_NONE,       /* There is no place for it, even after everything has ended. */
    HOLD_MADE,       /* All that it waits for is still in use. */
    HOLD_KEEPS_IDLE, /* Some of it is idle already, and would be wasted if the job lost its turn. */
} HoldResult;

/* The place that will be free soonest, and the quota to use it. */
HoldResult hold_room(Scheduler *scheduler, const Ask *ask, Entry *entry, int64_t now_ms);

/* For a job that a quota blocks: the first claim on that quota as it comes free. */
HoldResult hold_quota(Scheduler *scheduler, const Entry *entry, const Blocker *blocker);

/* For jobs too many to be given a place each: everything that one of them could use. */
void hold_everywhere(Scheduler *scheduler, const Ask *ask, int64_t job);

void holds_clear(Scheduler *scheduler);
