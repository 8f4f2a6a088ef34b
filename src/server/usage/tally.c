#include "server/usage/tally.h"

#include "base/units.h"

static const struct {
    const char *key;
    int64_t most_gpu_milli;
} size_classes[SIZE_CLASS_COUNT] = {
    {"jobs_no_gpu", 0},      {"jobs_part_gpu", 999},  {"jobs_1_gpu", 1000},
    {"jobs_2_4_gpus", 4000}, {"jobs_5_8_gpus", 8000}, {"jobs_over_8_gpus", INT64_MAX},
};

static const struct {
    const char *key;
    int64_t held_unit, metered_unit;
} resources[RESOURCE_COUNT] = {
    [RESOURCE_GPU] = {"gpu_hours", 1000, 1000},
    [RESOURCE_CPU] = {"cpu_hours", 1000, 1000},
    [RESOURCE_MEMORY] = {"memory_gib_hours", GIB, GIB / MIB},
};

static bool is_within(Span period, int64_t time_ms)
{
    return time_ms >= period.start_ms && time_ms < period.end_ms;
}

static void count_job(Tally *tally, const Holding *holding)
{
    tally->jobs = tally->jobs ?: g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
    if (g_hash_table_add(tally->jobs, g_memdup2(&holding->of.job_id, sizeof(int64_t)))) {
        size_t size = 0;
        while (holding->held.gpu_milli > size_classes[size].most_gpu_milli) {
            size++;
        }
        tally->jobs_of_size[size]++;
    }
}

void tally_add_holding(Tally *tally, const Holding *holding, Span period)
{
    int64_t length_ms = span_length_ms(span_overlap(holding->span, period));
    for (Resource resource = 0; resource < RESOURCE_COUNT; resource++) {
        tally->held[resource] += (Exposure)holding->held.of[resource] * length_ms;
    }
    tally->storage += (Exposure)holding->storage_bytes * length_ms;

    bool begins = is_within(period, holding->span.start_ms);
    if (holding->of.job_id && (begins || length_ms > 0)) {
        count_job(tally, holding);
    }
    if (holding->ready_ms && begins) {
        int64_t wait_ms = span_length_ms((Span){holding->ready_ms, holding->span.start_ms});
        tally->attempts++;
        tally->wait_ms += wait_ms;
        tally->longest_wait_ms = MAX(tally->longest_wait_ms, wait_ms);
    }
    if (holding->outcome && is_within(period, holding->span.end_ms)) {
        tally->succeeded += g_str_equal(holding->outcome, "succeeded");
        tally->failed += g_str_equal(holding->outcome, "failed");
        tally->stopped += g_str_equal(holding->outcome, "stopped");
    }
}

void tally_add_metering(Tally *tally, const Metering *metering, Span period)
{
    double part = (double)span_length_ms(span_overlap(metering->span, period)) /
                  (double)MAX(span_length_ms(metering->span), 1);
    for (Resource resource = 0; resource < RESOURCE_COUNT; resource++) {
        tally->measured[resource] += part * (double)metering->measured[resource];
        tally->used[resource] += part * (double)metering->used[resource];
    }
}

double tally_idle(const Tally *tally, Resource resource)
{
    return MAX(tally->measured[resource] - tally->used[resource], 0);
}

static json_t *rounded(double value, double steps)
{
    return json_real(round(value * steps) / steps);
}

/* An amount times milliseconds as hours of `unit`, to nine decimals. */
static json_t *exposure_to_json(double exposure, int64_t unit)
{
    return rounded(exposure / (double)unit / HOUR_MS, 1e9);
}

static void add_resource(json_t *json, const Tally *tally, Resource resource)
{
    const struct {
        const char *suffix;
        double amount;
    } metered[] = {
        {"_measured", tally->measured[resource]},
        {"_used", tally->used[resource]},
        {"_idle", tally_idle(tally, resource)},
    };
    const char *key = resources[resource].key;
    json_object_set_new(
        json, key, exposure_to_json((double)tally->held[resource], resources[resource].held_unit));
    for (size_t i = 0; i < G_N_ELEMENTS(metered); i++) {
        g_autofree char *name = g_strconcat(key, metered[i].suffix, NULL);
        json_object_set_new(
            json, name,
            tally->measured[resource] > 0
                ? exposure_to_json(metered[i].amount, resources[resource].metered_unit)
                : json_null());
    }
}

static json_t *ratio(int64_t part, int64_t whole, double steps)
{
    return whole > 0 ? rounded((double)part / (double)whole, steps) : json_null();
}

json_t *tally_to_json(const Tally *tally)
{
    json_t *json = json_object();
    for (Resource resource = 0; resource < RESOURCE_COUNT; resource++) {
        add_resource(json, tally, resource);
    }
    /* clang-format off */
    json_object_update_new(json, json_pack("{so sI sI sI sI sI so so so}",
        "storage_gib_hours", exposure_to_json((double)tally->storage, GIB),
        "jobs", (json_int_t)(tally->jobs ? g_hash_table_size(tally->jobs) : 0),
        "attempts", (json_int_t)tally->attempts,
        "succeeded", (json_int_t)tally->succeeded,
        "failed", (json_int_t)tally->failed,
        "stopped", (json_int_t)tally->stopped,
        "success_rate", ratio(tally->succeeded, tally->succeeded + tally->failed, 1e4),
        "mean_wait_s", ratio(tally->wait_ms, tally->attempts * 1000, 1e3),
        "max_wait_s", ratio(tally->longest_wait_ms, tally->attempts ? 1000 : 0, 1e3)));
    /* clang-format on */
    for (size_t i = 0; i < SIZE_CLASS_COUNT; i++) {
        json_object_set_new(json, size_classes[i].key, json_integer(tally->jobs_of_size[i]));
    }
    return json;
}

void tally_clear(Tally *tally)
{
    g_clear_pointer(&tally->jobs, g_hash_table_unref);
}
