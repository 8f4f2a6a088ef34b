/* All that a job has reported under one name, in bounded room. When the points run out, neighbours
 * are merged, and each later point stands for twice as many reports. */
#pragma once

#include "base/json.h"

#include <stdint.h>

enum {
    CURVE_POINTS_MAX = 1024
};

/* Stored as it is in memory; see numbers_file.c. */
typedef struct {
    int64_t step, time_ms; /* Of its last report. The step may be NO_STEP. */
    double mean;           /* Of the finite ones. */
    uint32_t reports, finite;
} CurvePoint;

typedef struct {
    char *name;
    int attempt, rank; /* Whose reports it takes. */
    double latest;
    uint32_t reports_per_point;
    GArray *points;
} Curve;

Curve *curve_new(const char *name);
void curve_free(Curve *curve);

void curve_add(Curve *curve, int64_t step, int64_t time_ms, double value);

/* Drops the last points, back to the first that is before `step`. */
void curve_rewind(Curve *curve, int64_t step);

/* {name, steps, times, values}, of at most `points`. */
json_t *curve_to_json(const Curve *curve, guint points);

/* Null unless it is finite. */
json_t *curve_value_to_json(double value);
