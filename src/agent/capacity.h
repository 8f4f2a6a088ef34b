/* The CPUs and memory that this process may use: the machine's, less what its CPU affinity and its
 * cgroups (v1 or v2) forbid. So a Berth inside a container counts only that container's share. */
#pragma once

#include <stdint.h>

typedef struct {
    int64_t cpu_milli;
    int64_t memory_bytes;
} Capacity;

Capacity capacity_measure(void);

/* Lowers `machine` to the limits of the cgroups that `membership`, the text of /proc/self/cgroup,
 * names beneath `root`. */
Capacity capacity_within_cgroups(Capacity machine, const char *membership, const char *root);
