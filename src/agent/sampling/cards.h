/* The cards' readings, fetched by a thread that nothing waits for, since a sick driver hangs its
 * callers. There is one for the agent's whole life, so that what a card has reported outlasts a
 * connection. Safe from any thread. */
#pragma once

#include "base/json.h"

typedef struct Cards Cards;

Cards *cards_start(void);

/* An accelerator kind's command, for a node where NVML cannot be had. May be NULL. */
void cards_set_telemetry(Cards *cards, const char *command);

/* For a caller that comes every period: as from sensors_read(). It waits for a part of one. NULL
 * if there is no recent answer, with a problem if that is more than a delay. */
json_t *cards_read(Cards *cards, int64_t period_ms, GError **problem);
