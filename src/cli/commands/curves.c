#include "cli/commands/all.h"
#include "cli/job.h"
#include "cli/table.h"

/* A curve's `key` has a value for each point. */
static void append_point(GString *cell, const json_t *curve, const char *key, size_t index)
{
    const json_t *value = json_array_get(json_object_get(curve, key), index);
    char digits[G_ASCII_DTOSTR_BUF_SIZE];
    if (json_is_number(value)) {
        const char *format = g_str_equal(key, "steps") ? "%.0f" : "%.6g";
        g_string_append(cell,
                        g_ascii_formatd(digits, sizeof digits, format, json_number_value(value)));
    }
}

static size_t count_points(const json_t *curve)
{
    return json_array_size(json_object_get(curve, "values"));
}

static void cell_first(GString *cell, const json_t *curve, const char *key)
{
    append_point(cell, curve, key, 0);
}

static void cell_last(GString *cell, const json_t *curve, const char *key)
{
    append_point(cell, curve, key, count_points(curve) - 1);
}

static void cell_points(GString *cell, const json_t *curve, const char *key G_GNUC_UNUSED)
{
    g_string_append_printf(cell, "%zu", count_points(curve));
}

static const Column columns[] = {
    {"name", "name"},
    {"points", NULL, cell_points},
    {"step", "steps", cell_last},
    {"first", "values", cell_first},
    {"last", "values", cell_last},
    {0},
};

static bool show_curves(Cli *cli, GError **error)
{
    int64_t id = 0;
    if (!job_find(cli, arguments_operand(cli->arguments, 0), &id, error)) {
        return false;
    }
    g_autofree char *route = api_path("/jobs/%" PRId64 "/curves", id);
    g_autoptr(GString) path = g_string_new(route);
    api_add_query(path, "points", arguments_value(cli->arguments, "points"));
    g_autoptr(json_t) answer = api_get(cli, path->str, error);
    if (!answer) {
        return false;
    }
    const json_t *curves = json_object_get(answer, "items");
    if (arguments_have(cli->arguments, "json")) {
        print_json(curves);
    } else if (json_array_size(curves) > 0) {
        table_print(columns, curves, true);
    } else {
        say("Job %" PRId64 " has reported no numbers; see \"berth help curves\".", id);
    }
    return true;
}

const Command curves_command = {
    .name = "curves",
    .summary = "Show the numbers that a job has reported, such as its loss",
    .operands = "JOB",
    .description = "A job reports them by printing a line such as \"berth: step=120 "
                   "total_steps=1000 loss=0.43\", or by appending such pairs or a JSON object to "
                   "$BERTH_METRICS_FILE. The table sums each curve up; --json has every point.",
    .synonyms = "metrics progress loss",
    .flags = FLAGS({"points", "N", "At most N points of each; the default is 500"}, JSON_FLAG),
    .examples = EXAMPLES({"Has the loss come down?", "berth curves 12"},
                         {"For a plot of your own", "berth curves 12 --json"}),
    .run = show_curves,
};
