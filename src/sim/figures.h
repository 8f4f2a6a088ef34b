/* The numbers in reports. */
#pragma once

#include "base/json.h"

/* To three decimals. */
json_t *figure(double value);

/* The mean, 95th percentile and longest of some waits. Each is 0 if there are none. */
typedef struct {
    double mean_s, p95_s, max_s;
} WaitSummary;

/* Takes int64_t milliseconds, and sorts them. */
WaitSummary waits_summarise(GArray *waits_ms);
