/* An amount of the three things that quotas count. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef enum {
    RESOURCE_GPU,
    RESOURCE_CPU,
    RESOURCE_MEMORY,
    RESOURCE_COUNT,
} Resource;

typedef union {
    struct {
        int64_t gpu_milli;
        int64_t cpu_milli;
        int64_t memory_bytes;
    };
    int64_t of[RESOURCE_COUNT];
} Resources;

/* Adds `times` times `amount`, which may be negative. */
void resources_add(Resources *sum, Resources amount, int64_t times);

/* Fills in the CPUs and memory that a request leaves at zero. They are never more than its share of
 * `node`, so that defaults alone cannot leave a GPU or a CPU idle. */
Resources resources_with_defaults(Resources wanted, Resources node);

/* What fair share charges for holding them, in GPUs: 16 CPUs or 128 GiB count as one, and only the
 * largest of the three counts. */
double resources_cost(Resources held);

/* "2", "0.5" or "8G"; and "2 GPUs", "0.5 CPUs" or "8G of memory". Freed with g_free(). */
char *resource_amount(Resource resource, int64_t amount);
char *resource_phrase(Resource resource, int64_t amount);

/* "gpus", "cpus" or "memory". */
const char *resource_key(Resource resource);
