/* Whether a policy's rules agree with each other. For policy.c. */
#pragma once

#include "sched/policy.h"

bool policy_check(const Policy *policy, GError **error);
