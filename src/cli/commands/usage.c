#include "cli/commands/all.h"
#include "cli/export.h"
#include "cli/resource.h"

#include <math.h>

enum {
    BAR_WIDTH = 20
};

static const Resource usage = {"usage", "/usage"};

static double number(const json_t *row, const char *key)
{
    return json_number_value(json_object_get(row, key));
}

static void cell_name(GString *cell, const json_t *row, const char *key)
{
    cell_value(cell, row, key);
    g_string_append(cell, cell->len ? "" : "(none)");
}

static void cell_hours(GString *cell, const json_t *row, const char *key)
{
    double hours = number(row, key);
    if (json_has_value(row, key)) {
        g_string_append_printf(cell, "%.*f",
                               hours == 0 || hours >= 100 ? 0
                               : hours >= 1               ? 2
                                                          : 4,
                               hours);
    }
}

static void cell_percent(GString *cell, const json_t *row, const char *key)
{
    if (json_has_value(row, key)) {
        g_string_append_printf(cell, "%.0f%%", 100 * number(row, key));
    }
}

static void cell_wait(GString *cell, const json_t *row, const char *key)
{
    if (json_has_value(row, key)) {
        cell_append_duration(cell, (int64_t)number(row, key));
    }
}

/* A bar is as long as the line's GPU hours, and solid as far as they were used. */
static void add_bars(json_t *lines)
{
    double most = 0;
    for (size_t i = 0; i < json_array_size(lines); i++) {
        most = MAX(most, number(json_array_get(lines, i), "gpu_hours"));
    }
    for (size_t i = 0; most > 0 && i < json_array_size(lines); i++) {
        json_t *line = json_array_get(lines, i);
        double length = ceil(BAR_WIDTH * number(line, "gpu_hours") / most);
        double solid = round(BAR_WIDTH * number(line, "gpu_hours_used") / most);
        g_autoptr(GString) bar = g_string_new("");
        for (int at = 0; at < length; at++) {
            g_string_append(bar, at < solid ? "█" : "░");
        }
        json_object_set_new(line, "bar", json_string(bar->str));
    }
}

static void print_lines(json_t *report, const char *by)
{
    json_t *lines = json_object_get(report, "items");
    add_bars(lines);
    if (g_str_equal(by, "job")) {
        table_print(
            COLUMNS({"job", "job"}, {"user", "user"}, {"pool", "pool"},
                    {"GPU hours", "gpu_hours", cell_hours}, {"idle", "gpu_hours_idle", cell_hours},
                    {"CPU hours", "cpu_hours", cell_hours}, {"idle", "cpu_hours_idle", cell_hours},
                    {"GPUs", "bar"}, {"name", "name"}),
            lines, false);
        return;
    }
    json_t *total = json_object_get(report, "total");
    if (json_array_size(lines) > 1) {
        json_object_set_new(total, by, json_string("(total)"));
        json_array_append(lines, total);
    }
    table_print(COLUMNS({by, by, cell_name}, {"GPU hours", "gpu_hours", cell_hours},
                        {"used", "gpu_hours_used", cell_hours},
                        {"CPU hours", "cpu_hours", cell_hours},
                        {"used", "cpu_hours_used", cell_hours},
                        {"memory GiB-h", "memory_gib_hours", cell_hours},
                        {"storage GiB-h", "storage_gib_hours", cell_hours}, {"jobs", "jobs"},
                        {"success", "success_rate", cell_percent},
                        {"wait", "mean_wait_s", cell_wait}, {"GPUs", "bar"}),
                lines, false);
}

static void describe(const json_t *report)
{
    g_autoptr(GString) period = g_string_new("From ");
    cell_time(period, report, "since");
    cell_time(g_string_append(period, " to "), report, "until");
    say("%s.", period->str);
    size_t shown = json_array_size(json_object_get(report, "items"));
    if (json_get_integer(report, "count") > (int64_t)shown) {
        say("These are the first %zu of %" PRId64 "; --limit gives more.", shown,
            json_get_integer(report, "count"));
    }
}

static bool run(Cli *cli, GError **error)
{
    bool idle = arguments_have(cli->arguments, "idle");
    const char *by = arguments_value(cli->arguments, "by") ?: idle ? "job" : "user";
    g_autofree char *query = resource_query(cli);
    g_autoptr(GString) path = g_string_new(query);
    api_add_query(path, "by", by);
    api_add_query(path, "order", idle ? "idle" : NULL);
    if (arguments_have(cli->arguments, "csv")) {
        return export_print(cli, path->str, error);
    }
    g_autoptr(json_t) report = api_get(cli, path->str, error);
    if (!report) {
        return false;
    }
    describe(report);
    resource_doubt_names(cli, report);
    if (arguments_have(cli->arguments, "json")) {
        print_json(json_object_get(report, "items"));
    } else {
        print_lines(report, by);
    }
    return true;
}

const Command usage_command = {
    .name = "usage",
    .summary = "Show what was allocated, and how much of it was used",
    .description =
        "You see your own, and that of the groups that you own. Administrators see all.\n"
        "WHEN is a month, a day, a time or an age, such as 2030-01, 2030-01-31, \"2030-01-31 "
        "09:00\" or 7d, by the site's clock. The period ends as --until begins. --json and --csv "
        "have more figures than the table.",
    .synonyms = "sreport accounting report",
    .flags =
        FLAGS({"by", "user|group|pool|job|hour|day|month", "A line for each; user by default"},
              {"since", "WHEN", "From then; by default, the start of the month", .key = "since"},
              {"until", "WHEN", "Up to then; by default, now", .key = "until"},
              {"zone", "ZONE", "A time zone in place of the site's", .key = "zone"},
              {"user", "USER", "Only this user's", .key = "user"},
              {"group", "GROUP", "Only this group's", .key = "group"},
              {"pool", "POOL", "Only in this pool", .key = "pool"},
              {"idle", NULL, "Rank by what lay idle; jobs, unless --by is given"},
              {"limit", "N", "At most this many lines; 2000 by default", .key = "limit"}, JSON_FLAG,
              CSV_FLAG),
    .examples = EXAMPLES(
        {"This month, by team", "berth usage --by group"},
        {"The ten jobs that wasted most this week", "berth usage --idle --since 7d --limit 10"},
        {"January, for a spreadsheet", "berth usage --since 2030-01 --until 2030-02 --csv"}),
    .run = run,
    .resource = &usage,
};
