/* What is measured of a node, a worker or a card at one time. A value that is missing is NAN. */
#pragma once

#include "base/json.h"

#include <math.h>
#include <stdint.h>

/* The numbers are stored, so new ones go at the end. */
typedef enum {
    METRIC_CPUS,
    METRIC_MEMORY,
    METRIC_IO_WAIT,
    METRIC_DISK_USED,
    METRIC_DISK_READ,
    METRIC_DISK_WRITE,
    METRIC_NETWORK_IN,
    METRIC_NETWORK_OUT,
    METRIC_GPU_UTILISATION,
    METRIC_GPU_MEMORY,
    METRIC_GPU_TEMPERATURE,
    METRIC_GPU_FAN,
    METRIC_GPU_POWER,
    METRIC_GPU_ECC_CORRECTED,
    METRIC_GPU_ECC_UNCORRECTED,
    METRIC_GPU_XID_ERRORS,
    METRIC_GPUS_TOTAL,
    METRIC_GPUS_ALLOCATED,
    METRIC_JOBS_RUNNING,
    METRIC_JOBS_PENDING,
    METRIC_PEAK_CPUS,
    METRIC_PEAK_MEMORY,
    METRIC_PEAK_GPU_UTILISATION,
    METRIC_PEAK_GPU_MEMORY,
    METRIC_COUNT,
} Metric;

typedef enum {
    FOLD_MEAN,
    FOLD_SUM,
    FOLD_MAX,
} Fold;

typedef struct {
    const char *name;    /* In the node protocol and the API. */
    Fold across, during; /* How several things' values become one, and several moments'. */
    bool of_card;
    bool is_rate;
    bool is_peak; /* Kept for findings, and in no series. */
} MetricInfo;

const MetricInfo *metric_info(Metric metric);

typedef struct {
    double of[METRIC_COUNT];
} Reading;

Reading reading_none(void);
bool reading_is_empty(const Reading *reading);

/* An object with a key for each value that is there. Reading one leaves out what is no amount. */
json_t *reading_to_json(const Reading *reading);
Reading reading_from_json(const json_t *object);

/* To three decimals, or whole if it is large; null if it is missing. */
json_t *json_amount(double value);
