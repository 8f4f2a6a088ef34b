#include "server/jobs/view.h"
#include "server/monitor/handlers.h"
#include "server/monitor/monitor.h"
#include "server/nodes/description.h"

typedef struct {
    int64_t start_ms, step_ms;
    size_t count;
} Grid;

/* Sets *length_ms to 0 for a job's whole life. */
static bool read_range(const Call *call, bool of_job, int64_t *length_ms, GError **error)
{
    const char *name = call_query(call, "range") ?: of_job ? "all" : "1h";
    const Range *range = history_ranges;
    while (range->name && !g_str_equal(range->name, name)) {
        range++;
    }
    *length_ms = range->length_ms;
    return range->name || (of_job && g_str_equal(name, "all")) ||
           fail(error, ERROR_INVALID, "range: \"%.40s\" is none of live, 1h, 1d, 7d%s", name,
                of_job ? ", 30d and all" : " and 30d");
}

/* Steps start at round times, so that a chart's values stay the same as it moves on. */
static Grid grid_for(const Server *server, const History *history, int64_t length_ms)
{
    Span span = {.end_ms = monitor_span(server->monitor).end_ms};
    if (!length_ms) {
        span = history->tracks->len ? history_span(history) : (Span){span.end_ms, span.end_ms};
    }
    int64_t step_ms =
        history_step_ms(length_ms ?: span.end_ms - span.start_ms, server->config->sample_ms);
    int64_t end_ms = (span.end_ms + step_ms - 1) / step_ms * step_ms;
    int64_t start_ms = (length_ms ? end_ms - length_ms : span.start_ms) / step_ms * step_ms;
    return (Grid){start_ms, step_ms, (size_t)((end_ms - start_ms) / step_ms)};
}

/* NULL if none is there. */
static json_t *values_to_json(const Reading *readings, size_t count, Metric metric)
{
    g_autoptr(json_t) values = json_array();
    bool any = false;
    for (size_t i = 0; i < count; i++) {
        any |= !isnan(readings[i].of[metric]);
        json_array_append_new(values, json_amount(readings[i].of[metric]));
    }
    return any ? g_steal_pointer(&values) : NULL;
}

static void add_track(json_t *series, const Track *track, Grid grid, bool totals)
{
    bool of_card = !g_str_equal(track->name, OWN_TRACK);
    if (totals && of_card) {
        return;
    }
    g_autofree Reading *readings = g_new(Reading, grid.count);
    track_resample(track, grid.start_ms, grid.step_ms, grid.count, readings);
    for (Metric metric = 0; metric < METRIC_COUNT; metric++) {
        const MetricInfo *info = metric_info(metric);
        bool wanted = !info->is_peak && (totals || info->of_card == of_card);
        json_t *values = wanted ? values_to_json(readings, grid.count, metric) : NULL;
        if (values) {
            json_array_append_new(series, json_pack("{ss so so}", "metric", info->name, "gpu",
                                                    json_text(of_card ? track->name : NULL),
                                                    "values", values));
        }
    }
}

static bool reply_series(Call *call, const char *name, int64_t length_ms, bool totals)
{
    g_autoptr(History) history = store_read(monitor_store(call->server->monitor), name);
    Grid grid = grid_for(call->server, history, length_ms);
    json_t *series = json_array();
    for (guint i = 0; i < history->tracks->len; i++) {
        add_track(series, history->tracks->pdata[i], grid, totals);
    }
    return call_reply(call, 200,
                      json_pack("{sI sI so}", "start", (json_int_t)grid.start_ms / 1000, "step_s",
                                (json_int_t)grid.step_ms / 1000, "series", series));
}

bool get_site_series(Call *call, GError **error)
{
    int64_t length_ms = 0;
    return read_range(call, false, &length_ms, error) &&
           reply_series(call, SITE_HISTORY, length_ms, true);
}

static bool require_node(const Call *call, GError **error)
{
    g_auto(DbReader) reader = db_read(call->server->readers, error);
    g_autoptr(Rows) row = reader.db ? node_find(reader.db, call->name, error) : NULL;
    return row;
}

bool get_node_series(Call *call, GError **error)
{
    int64_t length_ms = 0;
    g_autofree char *name = history_name_of_node(call->name);
    return read_range(call, false, &length_ms, error) && require_node(call, error) &&
           reply_series(call, name, length_ms, false);
}

bool get_job_series(Call *call, GError **error)
{
    int64_t length_ms = 0;
    int rank = NO_RANK;
    g_autoptr(Job) job = call_job(call, error);
    if (!job || !read_range(call, true, &length_ms, error) ||
        (call_query(call, "worker") && !call_rank(call, job, &rank, error))) {
        return false;
    }
    g_autofree char *name = history_name_of_job(job, rank);
    return reply_series(call, name, length_ms, rank == NO_RANK);
}
