#include "sim/replay.h"

#include "base/error.h"
#include "sim/csv.h"
#include "sim/figures.h"
#include "sim/site.h"
#include "sim/timeline.h"

#include <math.h>
#include <string.h>

enum {
    GPUS_MAX = 65536,
    DURATION_MAX_S = 1000000000,
    TENANT_NAME_MAX_BYTES = 253,
    LARGE_GPUS = 8,
};

typedef struct {
    json_t *tenants; /* An object of their groups' rules, by name. */
    GArray *jobs;
    int64_t skipped;
} Trace;

enum {
    COLUMN_TENANT,
    COLUMN_SUBMITTED,
    COLUMN_DURATION,
    COLUMN_GPUS,
};
static const CsvColumn tenant_columns[] = {{"vc"}, {0}};
static const CsvColumn job_columns[] = {
    {"cluster"}, {"timestamp"}, {"duration"}, {"num_gpus"}, {0}};

static bool read_tenant(const CsvRow *row, void *data, GError **error)
{
    const Trace *trace = data;
    const char *name = csv_text(row, COLUMN_TENANT);
    if (!*name || strlen(name) > TENANT_NAME_MAX_BYTES) {
        return csv_refuse(row, COLUMN_TENANT, "is not a name of 1 to 253 bytes", error);
    }
    json_object_set_new(trace->tenants, name, json_pack("{ss}", "name", name));
    return true;
}

/* The fewest equal workers that each fit on a node: 16 GPUs are two of 8, and 12 are two of 6. */
static Request gang_of(int64_t gpus)
{
    int workers = 1;
    while (gpus % workers != 0 || gpus / workers > SITE_GPUS_PER_NODE) {
        workers++;
    }
    return (Request){.workers = workers, .each.gpu_milli = gpus / workers * 1000};
}

static bool read_job(const CsvRow *row, void *data, GError **error)
{
    Trace *trace = data;
    int64_t submitted_ms = 0, gpus = 0;
    double duration_s = 0;
    if (!csv_time(row, COLUMN_SUBMITTED, &submitted_ms, error) ||
        !csv_number(row, COLUMN_DURATION, DURATION_MAX_S, &duration_s, error) ||
        !csv_integer(row, COLUMN_GPUS, GPUS_MAX, &gpus, error)) {
        return false;
    }
    const char *tenant =
        json_get_text(json_object_get(trace->tenants, csv_text(row, COLUMN_TENANT)), "name");
    if (!tenant) {
        trace->skipped++;
        return true;
    }
    SimJob job = {
        {.user = tenant, .group = tenant, .request = gang_of(gpus), .queued_ms = submitted_ms},
        .work_ms = llround(duration_s * 1000),
    };
    g_array_append_val(trace->jobs, job);
    return true;
}

static json_t *rules_for(const Trace *trace, const char *order)
{
    json_t *groups = json_array(), *group = NULL;
    const char *name = NULL;
    json_object_foreach (trace->tenants, name, group) {
        json_array_append(groups, group);
    }
    bool strict = g_str_equal(order, "fifo");
    return json_pack("{so s[{ss ss sb sb}]}", "groups", groups, "pools", "name", DEFAULT_POOL,
                     "order", order, "backfill", !strict, "fullest_first", strict);
}

/* Of one tenant's jobs, or with NULL of everyone's. */
static json_t *summarise(const GArray *jobs, const char *tenant)
{
    g_autoptr(GArray) all = g_array_new(false, false, sizeof(int64_t));
    g_autoptr(GArray) large = g_array_new(false, false, sizeof(int64_t));
    json_int_t refused = 0;
    double work_s = 0;
    for (guint i = 0; i < jobs->len; i++) {
        const SimJob *job = &g_array_index(jobs, SimJob, i);
        if (tenant && !g_str_equal(tenant, job->facts.group)) {
            continue;
        }
        if (job->state == SIM_REFUSED) {
            refused++;
            continue;
        }
        work_s += (double)job->work_ms / 1000;
        g_array_append_val(all, job->wait_ms);
        if (request_total(&job->facts.request).gpu_milli / 1000 >= LARGE_GPUS) {
            g_array_append_val(large, job->wait_ms);
        }
    }
    WaitSummary waits = waits_summarise(all), large_waits = waits_summarise(large);
    return json_pack("{ss* sI sI so so so so sI so so}", "tenant", tenant, "jobs",
                     (json_int_t)all->len, "refused_jobs", refused, "mean_wait_s",
                     figure(waits.mean_s), "p95_wait_s", figure(waits.p95_s), "max_wait_s",
                     figure(waits.max_s), "mean_completion_s",
                     figure(waits.mean_s + work_s / MAX(all->len, 1)), "large_jobs",
                     (json_int_t)large->len, "mean_wait_large_s", figure(large_waits.mean_s),
                     "max_wait_large_s", figure(large_waits.max_s));
}

static json_t *report(const Trace *trace, const ReplayOptions *options)
{
    json_t *tenants = json_array(), *group = NULL;
    const char *name = NULL;
    json_object_foreach (trace->tenants, name, group) {
        json_array_append_new(tenants, summarise(trace->jobs, name));
    }
    json_t *all = summarise(trace->jobs, NULL);
    json_object_update_new(all, json_pack("{ss si sI so}", "order", options->order, "nodes",
                                          options->nodes, "skipped_jobs",
                                          (json_int_t)trace->skipped, "tenants", tenants));
    return all;
}

json_t *sim_replay(const ReplayOptions *options, GError **error)
{
    g_autoptr(json_t) tenants = json_object();
    g_autoptr(GArray) jobs = g_array_new(false, false, sizeof(SimJob));
    Trace trace = {tenants, jobs};
    if (!csv_read(options->tenants_path, tenant_columns, read_tenant, &trace, error) ||
        !csv_read(options->jobs_path, job_columns, read_job, &trace, error)) {
        return NULL;
    }
    if (jobs->len == 0) {
        error_set(error, ERROR_INVALID, "%s: no job's cluster is among the tenants of %s",
                  options->jobs_path, options->tenants_path);
        return NULL;
    }
    g_autoptr(Scheduler) scheduler = site_new(rules_for(&trace, options->order));
    site_add_usual_nodes(scheduler, options->nodes);
    timeline_play(&(Timeline){.until_ms = UNLIMITED}, scheduler, jobs);
    return report(&trace, options);
}
