/* One round of decisions. decide.c says in what order jobs are looked at, and pass.c what is done
 * with each. Whatever a pass starts is allocated for its length, and released at its end. */
#pragma once

#include "sched/room.h"

typedef struct {
    Scheduler *scheduler;
    int64_t now_ms, wake_ms;
    GPtrArray *decisions;
    GPtrArray *tentative; /* Allocations. */
    int64_t turns;
    int failed_reclaims;

    /* Only in a roll call: a pass that supposes every job to have room, to learn their order. */
    GPtrArray *called; /* Entries, each charged to its accounts as if it had started. */
    guint called_max;

    /* Of the pool that is being gone through. */
    Pool *pool;
    const Pool *lender; /* Whose room its jobs are being offered; NULL for its own. */
    int64_t lent_until_ms;
    GPtrArray *vacant; /* The partitions on offer that had some of a card free at the start. */
    int reservations;
    bool guarantee_waits; /* A job within its guarantee has a hold, which no other may override. */
} Pass;

typedef enum {
    OUTCOME_STARTED, /* Or given a claim. */
    OUTCOME_HELD,
    OUTCOME_NO_QUOTA,
    OUTCOME_NO_ROOM,
} Outcome;

/* Starts the job, or else reclaims for it, or else, if `may_reserve`, holds room for it. */
Outcome pass_consider(Pass *pass, Entry *entry, bool may_reserve);

/* Starts the jobs whose victims have left, and gives up claims that can no longer be met. */
void pass_settle_claims(Pass *pass);

/* Whether a job of this shape would find room now, by ordinary means. */
bool pass_has_room(const Pass *pass, const Request *request);

/* Whether the pass has decided as much as one change should hold. */
bool pass_is_full(const Pass *pass);

/* The first `count` of a pool's Entries that wait for their turn, in the order of a roll call. */
GPtrArray *pass_call_roll(Scheduler *scheduler, Pool *pool, guint count, int64_t now_ms);

void decision_free(Decision *decision);
