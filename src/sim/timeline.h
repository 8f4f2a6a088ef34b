/* Plays jobs through a scheduler on a simulated clock, doing what berthd would: it admits each when
 * it arrives, carries out the decisions, and requeues those that are preempted. */
#pragma once

#include "sched/scheduler.h"

typedef struct {
    JobFacts facts;    /* It arrives at queued_ms. The timeline gives it its id. */
    int64_t work_ms;   /* How long it has to run, which the scheduler is never told. */
    int64_t closes_ms; /* If not 0, it stops running then, whatever work is left. */

    /* What became of it. */
    enum {
        SIM_EXPECTED,
        SIM_REFUSED,
        SIM_WAITING,
        SIM_RUNNING,
        SIM_FINISHED,
    } state;
    int attempts, preemptions;
    int64_t wait_ms; /* From when it could first have started until it did, or until the end. */
    int64_t done_ms; /* Work that has not been lost. */

    int64_t due_ms; /* The timeline's own: its next event. */
} SimJob;

/* Called when an attempt ends, or the timeline does. `attempt` has its placement and started_ms. */
typedef void AttemptWatcher(const JobFacts *attempt, int64_t ended_ms, void *data);

typedef struct {
    int64_t until_ms; /* May be UNLIMITED if no pool lends by the hour, which recurs for ever. */
    /* A preempted job does no more work, and takes its whole grace period to leave. It keeps the
     * work up to its last checkpoint: one every so often, or none if this is 0. */
    int64_t checkpoint_ms;
    int64_t startup_ms;    /* That each attempt spends before it does any work. */
    AttemptWatcher *watch; /* Optional. */
    void *data;
} Timeline;

/* `jobs` are SimJobs in any order, and the scheduler must know no job yet. */
void timeline_play(const Timeline *timeline, Scheduler *scheduler, GArray *jobs);
