/* A week at a small site, where development environments are guaranteed their cards by day, and
 * preemptible training has whatever they leave. */
#pragma once

#include "base/json.h"

#include <stdint.h>

typedef struct {
    int64_t grace_s;
    int64_t checkpoint_s, startup_s; /* As in a Timeline. */
    int64_t arrivals_s;              /* The environments open evenly over this long, from 08:00. */
} WeekOptions;

/* The report; docs/simulator.md gives its keys. */
json_t *sim_week(const WeekOptions *options);
