/* Lets time pass in a copy of the scheduler, as if every job ran to its time limit. */
#pragma once

#include "sched/index.h"

/* Moves *now_ms on to the next end of a job, or to `wake_ms` if that is sooner. *ended is the job
 * that has then gone, or 0. False if neither will ever come. */
bool forecast_advance(Scheduler *copy, int64_t wake_ms, int64_t *now_ms, int64_t *ended);
