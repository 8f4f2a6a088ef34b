/* Taking lent capacity back. Nobody is preempted unless the claimant then fits, and what they free
 * is kept for it by a claim: an allocation that overlaps theirs until they have left. */
#pragma once

#include "sched/room.h"

/* A tentative allocation, not settled, and the ids of its victims; or NULL, and nobody is touched.
 * `guarantor` is as from quota_guarantor(). */
Allocation *reclaim_for(const Scheduler *scheduler, const Ask *ask, Entry *entry,
                        const Account *guarantor, int64_t now_ms, GArray *victims);

/* Lists the claimants that can start now, and those whose claims can no longer be met because the
 * nodes or the rules have changed. */
void claims_review(const Scheduler *scheduler, int64_t now_ms, GPtrArray *ready, GPtrArray *lapsed);
