/* Whether a job that runs could have other CPUs and memory where it is. */
#pragma once

#include "sched/scheduler.h"

/* For a job of one worker. Asking for less is always allowed; more must be within its quotas, and
 * free on its node and not kept for a waiting job. A refusal says which. */
bool scheduler_may_resize(Scheduler *scheduler, int64_t id, Resources amounts, int64_t now_ms,
                          GError **error);
