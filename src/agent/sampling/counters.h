/* The kernel's texts as numbers, and counters as rates. No I/O. Each text may be NULL, and whatever
 * is not in it is NAN. */
#pragma once

#include "wire/reading.h"

/* Like a Reading, but with a running total in the place of each rate. */
typedef struct {
    int64_t at_ms; /* Monotonic. */
    Reading totals;
} Counters;

Counters counters_none(void);

/* A counter that has gone down was reset, and gives no rate. */
Reading counters_compare(const Counters *before, const Counters *after);

/* The number after `key` and its blanks, on the line that starts with them. */
double parse_keyed(const char *text, const char *key);

/* For a file that holds one number. */
double parse_number(const char *text);

/* From a pressure file: the seconds for which some task has been stalled. */
double parse_stall_s(const char *text);

typedef struct {
    double busy_s;    /* Summed over all CPUs. */
    double io_wait_s; /* Of the average CPU. */
} CpuTimes;

/* From /proc/stat. */
CpuTimes parse_cpu_times(const char *text, double ticks_per_s);

typedef struct {
    double in, out; /* Bytes. */
} Traffic;

typedef bool DeviceFilter(const char *name);

/* Of the devices that count, from /proc/net/dev and from /proc/diskstats. */
Traffic parse_network(const char *text, DeviceFilter *counts);
Traffic parse_disks(const char *text, DeviceFilter *counts);
