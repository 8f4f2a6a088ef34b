/* Looking ahead takes long and changes the scheduler, so it is done on a copy. */
#pragma once

#include "sched/scheduler.h"

/* The same rules, nodes, usage and running jobs, the job `id` if it is known, and as much of the
 * queue as an explanation can afford. */
Scheduler *scheduler_copy(Scheduler *scheduler, int64_t id, int64_t now_ms);

/* The same with every job. */
Scheduler *scheduler_copy_whole(Scheduler *scheduler, int64_t now_ms);
