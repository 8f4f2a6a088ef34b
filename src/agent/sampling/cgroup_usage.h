/* What a container's cgroup has counted, on cgroup v1, v2 or a mix of both. */
#pragma once

/* Each is NAN if the kernel does not say. */
typedef struct {
    double cpu_s, io_stall_s;
    double working_bytes;    /* What the kernel could not take back without killing. */
    double cache_bytes;      /* The rest. */
    double high_water_bytes; /* The most that both together have come to. */
} CgroupUsage;

/* Given a member's /proc/PID/cgroup, and the folder where cgroups are mounted. */
CgroupUsage cgroup_usage_read(const char *membership, const char *root);

/* The most that the working set is known to have been from one look to the next. */
double cgroup_usage_peak(const CgroupUsage *before, const CgroupUsage *after);
