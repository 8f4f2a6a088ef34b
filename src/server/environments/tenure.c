#include "server/environments/tenure.h"

#include "base/fields.h"
#include "base/units.h"

enum {
    DAY_S = 86400,
    MEMORY_MS_MAX = 60000,
    WORKING_GPU_PERCENT = 2,
    WORKING_BYTES_PER_S = 100 << 10,
};

static const char *const actions[] = {"warn", "stop", NULL};

static bool read_action(const Field *field G_GNUC_UNUSED, json_t *value, void *slot, GError **error)
{
    return field_choose(actions, value, slot, error);
}

bool tenure_read(const Document *document, Tenure *tenure, GError **error)
{
    static const Field fields[] = {
        {"max_age", field_duration, offsetof(Tenure, max_age_s), 0, 3650 * DAY_S},
        {"idle_after", field_duration, offsetof(Tenure, idle_after_s), 0, 3650 * DAY_S},
        {"idle_action", read_action, offsetof(Tenure, stops_idle)},
        {"idle_cpus", field_milli, offsetof(Tenure, idle_cpu_milli), 1, 1000000},
        {"notice", field_duration, offsetof(Tenure, notice_s), 0, 30 * DAY_S},
        {"max_extension", field_duration, offsetof(Tenure, max_extension_s), 0, 3650 * DAY_S},
        {0},
    };
    Tenure read = {.idle_cpu_milli = 100, .notice_s = 900, .max_extension_s = DAY_S};
    if (!fields_read(fields, document, &read, error)) {
        return false;
    }
    *tenure = read;
    return true;
}

static json_t *json_duration(int64_t seconds)
{
    g_autofree char *text = duration_format(seconds);
    return json_text(text);
}

json_t *tenure_to_json(const Tenure *tenure)
{
    return json_pack("{so? so? ss so so so}", "max_age",
                     tenure->max_age_s ? json_duration(tenure->max_age_s) : NULL, "idle_after",
                     tenure->idle_after_s ? json_duration(tenure->idle_after_s) : NULL,
                     "idle_action", actions[tenure->stops_idle], "idle_cpus",
                     json_milli(tenure->idle_cpu_milli), "notice", json_duration(tenure->notice_s),
                     "max_extension", json_duration(tenure->max_extension_s));
}

static Standing give_notice(const Tenancy *tenancy, Warning warning, int64_t due_ms,
                            int64_t soonest_ms)
{
    const Standing *before = &tenancy->standing;
    bool has_had_it = before->warning == warning && before->stops_ms;
    return (Standing){warning, MAX(due_ms, has_had_it ? before->stops_ms : soonest_ms)};
}

Standing tenure_judge(const Tenure *tenure, const Tenancy *tenancy, int64_t now_ms)
{
    int64_t notice_ms = MIN(tenure->notice_s * 1000, tenure->max_age_s * 1000 / 2);
    int64_t due_ms = MAX(tenancy->started_ms + tenure->max_age_s * 1000, tenancy->extended_ms);
    if (tenure->max_age_s && now_ms >= due_ms - notice_ms) {
        return give_notice(tenancy, WARNING_AGE, due_ms, now_ms + notice_ms);
    }
    int64_t idle_ms = MAX(tenancy->active_ms + tenure->idle_after_s * 1000, tenancy->extended_ms);
    if (!tenure->idle_after_s || now_ms < idle_ms) {
        return (Standing){WARNING_NONE};
    }
    return tenure->stops_idle
               ? give_notice(tenancy, WARNING_IDLE, 0, now_ms + tenure->notice_s * 1000)
               : (Standing){WARNING_IDLE};
}

static double known(const Reading *reading, Metric metric)
{
    return isnan(reading->of[metric]) ? 0 : reading->of[metric];
}

/* A reading counts for no more than four times the threshold, or the tail of heavy work would pass
 * for more of it. */
static bool reaches(double *mean, double value, double threshold, double weight)
{
    *mean += (MIN(value, 4 * threshold) - *mean) * weight;
    return *mean >= threshold;
}

bool effort_add(Effort *effort, const Tenure *tenure, const Reading *reading, int64_t elapsed_ms,
                int64_t cpu_milli)
{
    int64_t memory_ms = CLAMP(tenure->idle_after_s * 1000 / 4, 1, MEMORY_MS_MAX);
    double weight = MIN((double)elapsed_ms / (double)memory_ms, 1);
    double cpus = (double)MIN(tenure->idle_cpu_milli * 2, cpu_milli) / 2000;
    double bytes_per_s = known(reading, METRIC_NETWORK_IN) + known(reading, METRIC_NETWORK_OUT) +
                         known(reading, METRIC_DISK_READ) + known(reading, METRIC_DISK_WRITE);
    bool works = isnan(reading->of[METRIC_CPUS]);
    works |= reaches(&effort->cpus, known(reading, METRIC_CPUS), cpus, weight);
    works |= reaches(&effort->gpu_percent, known(reading, METRIC_GPU_UTILISATION),
                     WORKING_GPU_PERCENT, weight);
    works |= reaches(&effort->bytes_per_s, bytes_per_s, WORKING_BYTES_PER_S, weight);
    return works;
}
