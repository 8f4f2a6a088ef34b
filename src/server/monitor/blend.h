/* Makes one reading of several. A value that is missing from all stays missing, and one that is
 * missing from some is made of the others. */
#pragma once

#include "wire/reading.h"

/* Starts as all zeros. */
typedef struct {
    struct {
        double sum, weight, max;
    } of[METRIC_COUNT];
} Blend;

/* The weight is 1 for a thing, and for a moment how long it lasted. */
void blend_add(Blend *blend, const Reading *reading, double weight);

Reading blend_of_things(const Blend *blend);
Reading blend_of_moments(const Blend *blend);
