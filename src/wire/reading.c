#include "wire/reading.h"

/* Above any real amount, and within an integer's range. */
#define AMOUNT_MAX 1e18
#define WHOLE_FROM 1e4

static const MetricInfo metrics[METRIC_COUNT] = {
    [METRIC_CPUS] = {"cpus", FOLD_SUM, .is_rate = true},
    [METRIC_MEMORY] = {"memory_bytes", FOLD_SUM},
    [METRIC_IO_WAIT] = {"io_wait", FOLD_MEAN, .is_rate = true},
    [METRIC_DISK_USED] = {"disk_used_bytes", FOLD_SUM},
    [METRIC_DISK_READ] = {"disk_read_bytes_per_s", FOLD_SUM, .is_rate = true},
    [METRIC_DISK_WRITE] = {"disk_write_bytes_per_s", FOLD_SUM, .is_rate = true},
    [METRIC_NETWORK_IN] = {"network_in_bytes_per_s", FOLD_SUM, .is_rate = true},
    [METRIC_NETWORK_OUT] = {"network_out_bytes_per_s", FOLD_SUM, .is_rate = true},
    [METRIC_GPU_UTILISATION] = {"gpu_utilisation", FOLD_MEAN, .of_card = true},
    [METRIC_GPU_MEMORY] = {"gpu_memory_bytes", FOLD_SUM, .of_card = true},
    [METRIC_GPU_TEMPERATURE] = {"gpu_temperature", FOLD_MAX, .of_card = true},
    [METRIC_GPU_FAN] = {"gpu_fan", FOLD_MEAN, .of_card = true},
    [METRIC_GPU_POWER] = {"gpu_power", FOLD_SUM, .of_card = true},
    [METRIC_GPU_ECC_CORRECTED] = {"gpu_ecc_corrected", FOLD_SUM, FOLD_MAX, .of_card = true},
    [METRIC_GPU_ECC_UNCORRECTED] = {"gpu_ecc_uncorrected", FOLD_SUM, FOLD_MAX, .of_card = true},
    [METRIC_GPU_XID_ERRORS] = {"gpu_xid_errors", FOLD_SUM, FOLD_MAX, .of_card = true},
    [METRIC_GPUS_TOTAL] = {"gpus_total", FOLD_SUM},
    [METRIC_GPUS_ALLOCATED] = {"gpus_allocated", FOLD_SUM},
    [METRIC_JOBS_RUNNING] = {"jobs_running", FOLD_SUM},
    [METRIC_JOBS_PENDING] = {"jobs_pending", FOLD_SUM},
    [METRIC_PEAK_CPUS] = {"peak_cpus", FOLD_MAX, FOLD_MAX, .is_peak = true},
    [METRIC_PEAK_MEMORY] = {"peak_memory_bytes", FOLD_MAX, FOLD_MAX, .is_peak = true},
    [METRIC_PEAK_GPU_UTILISATION] = {"peak_gpu_utilisation", FOLD_MAX, FOLD_MAX, .is_peak = true},
    [METRIC_PEAK_GPU_MEMORY] = {"peak_gpu_memory_bytes", FOLD_MAX, FOLD_MAX, .is_peak = true},
};

const MetricInfo *metric_info(Metric metric)
{
    return &metrics[metric];
}

Reading reading_none(void)
{
    Reading reading;
    for (Metric metric = 0; metric < METRIC_COUNT; metric++) {
        reading.of[metric] = NAN;
    }
    return reading;
}

bool reading_is_empty(const Reading *reading)
{
    for (Metric metric = 0; metric < METRIC_COUNT; metric++) {
        if (!isnan(reading->of[metric])) {
            return false;
        }
    }
    return true;
}

static bool is_amount(double value)
{
    return value >= 0 && value < AMOUNT_MAX;
}

json_t *json_amount(double value)
{
    if (!is_amount(value)) {
        return json_null();
    }
    bool whole = value >= WHOLE_FROM;
    int64_t rounded = (int64_t)((whole ? value : value * 1000) + 0.5);
    return whole ? json_integer(rounded) : json_milli(rounded);
}

json_t *reading_to_json(const Reading *reading)
{
    json_t *object = json_object();
    for (Metric metric = 0; metric < METRIC_COUNT; metric++) {
        if (is_amount(reading->of[metric])) {
            json_object_set_new(object, metrics[metric].name, json_amount(reading->of[metric]));
        }
    }
    return object;
}

Reading reading_from_json(const json_t *object)
{
    Reading reading = reading_none();
    for (Metric metric = 0; metric < METRIC_COUNT; metric++) {
        const json_t *value = json_object_get(object, metrics[metric].name);
        if (json_is_number(value) && is_amount(json_number_value(value))) {
            reading.of[metric] = json_number_value(value);
        }
    }
    return reading;
}
