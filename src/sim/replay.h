/* How long the jobs of a trace wait on a cluster of a given size. */
#pragma once

#include "base/json.h"

typedef struct {
    const char *jobs_path, *tenants_path;
    int nodes;
    /* "fair-share", "round-robin", or "fifo", which is strict: no backfill, fullest node first. */
    const char *order;
} ReplayOptions;

/* The report; docs/simulator.md gives its keys. */
json_t *sim_replay(const ReplayOptions *options, GError **error);
