/* Keeps the ledger up with each member's state and addresses. They are only shown: nothing is
 * decided by them. Main loop only. */
#pragma once

#include "server/runner/member.h"

/* `addresses` is the agent's list, or NULL. */
void standing_locate(Member *member, const json_t *addresses);

/* Reports the member's start, and with it the job's. */
void standing_start(Member *member, int64_t started_ms);

/* Reports whatever else is new. Safe to call at any time. */
void standing_keep_up(Member *member);
