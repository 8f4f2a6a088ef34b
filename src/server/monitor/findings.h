/* Plain statements about how a job uses what it holds. Pure; docs/monitoring.md has the rules. */
#pragma once

#include "base/json.h"
#include "sched/resources.h"

/* What one worker asked for and did. What was not measured is NAN. */
typedef struct {
    Resources asked;
    int64_t observed_ms;
    double cpus, io_wait, gpu_utilisation; /* Means. */
    double peak_cpus, peak_memory_bytes;
    int cards, unused_cards; /* Of those that have readings. */
    double card_memory_bytes, peak_card_memory_bytes;
} Conduct;

typedef struct {
    const Conduct *workers; /* By rank. */
    int count;
    int64_t enough_ms;    /* Nothing is said until each has been observed for this long. */
    bool memory_is_limit; /* Going over it is fatal. */
} Evidence;

/* A card that was never this busy is unused. */
#define UNUSED_PERCENT 5

/* An array of {kind, message, values}. */
json_t *findings_draw(const Evidence *evidence);
