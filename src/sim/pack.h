/* How full the scheduler gets a cluster that is offered pods one at a time, none of which ends. */
#pragma once

#include "base/json.h"

#include <stdint.h>

typedef struct {
    const char *nodes_path, *pods_path;
    int64_t load_percent; /* Of the GPUs, that are asked for in all. */
    uint32_t seed;
    bool fullest_first; /* In place of least fragmentation. */
} PackOptions;

/* The report; docs/simulator.md gives its keys. */
json_t *sim_pack(const PackOptions *options, GError **error);
