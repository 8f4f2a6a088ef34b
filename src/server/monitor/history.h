/* The readings of one node, worker, job or site over time, and their downsampling. Pure: no I/O and
 * no clock.
 *
 * Each point says which stretch of time it stands for, so fine and coarse ones live side by side,
 * and time that no point covers is missing. */
#pragma once

#include "wire/reading.h"

#define MINUTE_MS INT64_C(60000)
#define HOUR_MS (60 * MINUTE_MS)
#define DAY_MS (24 * HOUR_MS)

/* The track of the thing itself, with its cards' totals. Any other is named by its card's id. */
#define OWN_TRACK ""

typedef struct {
    int64_t start_ms, end_ms;
} Span;

typedef struct {
    Span span;
    float of[METRIC_COUNT];
} Point;

typedef struct {
    char *name;
    GArray *points; /* Oldest first, unless the clock was set back. */
} Track;

typedef struct {
    GPtrArray *tracks;
} History;

typedef struct {
    const char *name;
    int64_t length_ms;
} Range;

/* What can be asked for, shortest first. Ends with one that has no name. */
extern const Range history_ranges[];

History *history_new(void);
void history_free(History *history);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(History, history_free)

/* NULL if there is none, unless `or_add`. */
Track *history_track(History *history, const char *name, bool or_add);

/* From the first point to the last; all zeros if there is none. */
Span history_span(const History *history);

void track_add(Track *track, Span span, const Reading *reading);

/* Adds those points of `later` that come after its own. */
void history_extend(History *history, const History *later);

/* Drops the points that end by then, and the tracks that are left empty. */
void history_drop_until(History *history, int64_t time_ms);

/* The step at which that much time is shown: the finest round one that gives at most 720 values. */
int64_t history_step_ms(int64_t length_ms, int64_t least_ms);

/* Merges points as far as neither a range nor the whole span needs them apart. About 2,700 are left
 * of a track at most. */
void history_thin(History *history, int64_t now_ms);

/* Fills in a reading for each of `count` steps. */
void track_resample(const Track *track, int64_t start_ms, int64_t step_ms, size_t count,
                    Reading *readings);

/* One reading for all of that time. *covered_ms is for how much of it there are points. */
Reading track_summarise(const Track *track, Span span, int64_t *covered_ms);
