/* What stands in a job's way, in words. Every result is freed with g_free(). */
#pragma once

#include "sched/quota.h"
#include "sched/room.h"

/* `group "vision"`, `user "ada"` or `the site`. */
char *account_phrase(const Account *account);

/* "a job with 9 GPUs": the part of a request that `key` names. */
char *request_phrase(const Request *request, const char *key);

/* For a request that does not fit even in an idle pool: what the pool has. Sets *key. */
char *shortfall_phrase(const Pool *pool, const Ask *ask, const char **key);

/* For one that a quota refuses even with nothing running. */
char *limit_phrase(const Scheduler *scheduler, const Entry *entry, const Blocker *blocker);

/* "waits for ...", for a job that a quota holds up, and for one that lacks room. *lacking is
 * RESOURCE_COUNT if it is disk. */
char *quota_wait_phrase(const Scheduler *scheduler, const Entry *entry, const Blocker *blocker);
char *room_wait_phrase(const Pool *pool, const Ask *ask, Resource *lacking);
