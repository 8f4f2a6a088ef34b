/* An amount of a machine. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
    int64_t cpu_milli;
    int64_t memory_bytes;
    int64_t gpu_milli;
} Resources;

bool resources_fit(Resources wanted, Resources room);

/* Each part stops at zero. */
Resources resources_minus(Resources room, Resources taken);

/* Fills in the CPUs and memory that a request leaves at zero. They are never more than its share of
 * `node`, so that defaults alone cannot leave a GPU or a CPU idle. */
Resources resources_with_defaults(Resources wanted, Resources node);

/* Names the first part that `room` lacks: "2 GPUs", "0.5 CPUs", "8G of memory". `available`
 * receives how much of it there is. Both are freed with g_free(). NULL if everything fits. */
char *resources_describe_lack(Resources wanted, Resources room, char **available);
