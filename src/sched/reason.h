/* The one thing that holds a waiting job up just now. */
#pragma once

#include "sched/index.h"

/* As scheduler_reason(). `holders` (optional) receives the ids of the jobs that are in its way. */
char *reason_for(Scheduler *scheduler, const Entry *entry, int64_t now_ms, GArray *holders);
