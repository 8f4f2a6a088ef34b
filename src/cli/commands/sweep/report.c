#include "cli/commands/sweep/report.h"

#include "base/order.h"
#include "cli/comparison.h"
#include "cli/output.h"
#include "spec/differences.h"

#include <string.h>

enum {
    /* The rest of the table's width is left for metrics. */
    PARAMETER_COLUMNS_MAX = TABLE_COLUMNS_MAX - 5
};

void cell_run_counts(GString *cell, const json_t *sweep, const char *key)
{
    json_t *counts = json_object_get(sweep, key), *count = NULL;
    const char *state = NULL;
    json_object_foreach (counts, state, count) {
        cell_value(g_string_append(cell, cell->len ? ", " : ""), counts, state);
        text_append_clean(g_string_append_c(cell, ' '), state);
    }
}

void cell_best_run(GString *cell, const json_t *sweep, const char *key)
{
    const json_t *best = json_object_get(sweep, key);
    const char *metric = json_get_text(sweep, "metric");
    if (metric && json_is_object(best)) {
        text_append_clean(cell, metric);
        cell_metric(g_string_append_c(cell, ' '), json_object_get(best, "metrics"), metric);
        cell_value(g_string_append(cell, " (job "), best, "job");
        g_string_append_c(cell, ')');
    }
}

static void cell_parameter(GString *cell, const json_t *run, const char *name)
{
    cell_value(cell, json_object_get(run, "parameters"), name);
}

static void cell_run_metric(GString *cell, const json_t *run, const char *name)
{
    cell_metric(cell, json_object_get(run, "metrics"), name);
}

/* Those that have succeeded come first, since only they can be the best. */
static int compare_runs(const void *a, const void *b, void *sweep)
{
    const json_t *runs[] = {*(json_t *const *)a, *(json_t *const *)b};
    const char *metric = json_get_text(sweep, "metric");
    double sign = g_strcmp0(json_get_text(sweep, "goal"), "maximize") == 0 ? -1 : 1, values[2];
    int tiers[2];
    for (size_t i = 0; i < G_N_ELEMENTS(runs); i++) {
        const json_t *value =
            metric ? json_object_get(json_object_get(runs[i], "metrics"), metric) : NULL;
        bool has_succeeded = g_strcmp0(json_get_text(runs[i], "state"), "succeeded") == 0;
        tiers[i] = json_is_number(value) ? !has_succeeded : 2;
        values[i] = sign * json_number_value(value);
    }
    return tiers[0] - tiers[1] ?: compare_reals(values[0], values[1]);
}

/* Of the members of `key` in the runs: all, or those that differ. */
static json_t *list_names(const json_t *runs, const char *key, bool all)
{
    g_autoptr(json_t) flats = json_array();
    for (size_t i = 0; i < json_array_size(runs); i++) {
        json_array_append(flats, json_object_get(json_array_get(runs, i), key));
    }
    return differences_list(flats, all);
}

static void print_runs(const json_t *sweep)
{
    const json_t *runs = json_object_get(sweep, "runs");
    const char *goal = json_get_text(sweep, "metric");
    g_autoptr(json_t) parameters = list_names(runs, "parameters", json_array_size(runs) == 1);
    g_autoptr(json_t) metrics = list_names(runs, "metrics", true);
    Column columns[TABLE_COLUMNS_MAX + 1] = {
        {"run", "number"}, {"job", "job"}, {"state", "state", .coloured = true}};
    size_t count = 3;
    for (size_t i = 0; i < MIN(json_array_size(parameters), PARAMETER_COLUMNS_MAX); i++) {
        const char *name = json_get_text(json_array_get(parameters, i), "key");
        columns[count++] = (Column){name, name, cell_parameter};
    }
    columns[count++] = (Column){"step", "step"};
    if (goal) {
        columns[count++] = (Column){goal, goal, cell_run_metric};
    }
    for (size_t i = 0; i < json_array_size(metrics) && count < TABLE_COLUMNS_MAX; i++) {
        const char *name = json_get_text(json_array_get(metrics, i), "key");
        if (g_strcmp0(name, goal) != 0) {
            columns[count++] = (Column){name, name, cell_run_metric};
        }
    }
    g_autoptr(GPtrArray) order = g_ptr_array_new();
    for (size_t i = 0; i < json_array_size(runs); i++) {
        g_ptr_array_add(order, json_array_get(runs, i));
    }
    g_ptr_array_sort_with_data(order, compare_runs, (void *)sweep);
    g_autoptr(json_t) rows = json_array();
    for (guint i = 0; i < order->len; i++) {
        json_array_append(rows, order->pdata[i]);
    }
    table_print(columns, rows, true);
}

static void cell_goal(GString *cell, const json_t *sweep, const char *key)
{
    cell_value(cell, sweep, "goal");
    cell_value(g_string_append(cell, cell->len ? " " : ""), sweep, key);
}

void sweep_print(const json_t *sweep)
{
    table_print_record(
        COLUMNS({"id", "id"}, {"name", "name"}, {"user", "user"}, {"state", "state"},
                {"problem", "problem"}, {"template", "template"}, {"search", "search"},
                {"seed", "seed"}, {"concurrency", "concurrency"}, {"goal", "metric", cell_goal},
                {"halving step", "halving_step"}, {"halving factor", "halving_factor"},
                {"runs", "counts", cell_run_counts}, {"best", "best", cell_best_run}),
        sweep);
    putchar('\n');
    print_runs(sweep);
}
