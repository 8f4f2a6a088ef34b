#include "cli/charts.h"
#include "cli/commands/all.h"
#include "cli/dashboard.h"
#include "cli/job.h"
#include "cli/pages.h"

#include <unistd.h>

enum {
    REFRESH_MS = 2000
};

/* Sets *path to that of the series which the flags ask for, and leaves it alone if there are none.
 */
static bool find_series(Cli *cli, char **path, GError **error)
{
    const Arguments *arguments = cli->arguments;
    const char *job = arguments_value(arguments, "job"), *node = arguments_value(arguments, "node");
    const char *range = arguments_value(arguments, "range");
    const char *worker = arguments_value(arguments, "worker");
    if (!job && (worker || g_strcmp0(range, "all") == 0)) {
        return fail_usage(error, "%s goes with --job", worker ? "--worker" : "--range all");
    }
    int64_t id = 0;
    if (!arguments_exclude(arguments, "job", "node", error) ||
        (job && !job_find(cli, job, &id, error))) {
        return false;
    }
    if (job || node || range) {
        g_autofree char *base = job    ? api_path("/jobs/%" PRId64 "/series", id)
                                : node ? api_path("/nodes/%s/series", node)
                                       : g_strdup("/series");
        GString *whole = g_string_new(base);
        api_add_query(whole, "range", range);
        api_add_query(whole, "worker", worker);
        *path = g_string_free(whole, false);
    }
    return true;
}

static json_t *fetch(Cli *cli, const char *series, GError **error)
{
    if (series) {
        return api_get(cli, series, error);
    }
    g_autoptr(json_t) site = api_get(cli, "/map", error);
    json_t *jobs = site ? pages_collect(cli,
                                        "/jobs?state=starting,running,stopping"
                                        "&fields=" DASHBOARD_JOB_FIELDS,
                                        0, error)
                        : NULL;
    if (!jobs) {
        return NULL;
    }
    json_object_set_new(site, "jobs", jobs);
    return g_steal_pointer(&site);
}

/* It outlasts an outage of the server, and shows nothing stale meanwhile. Takes over `first`. */
static void keep_showing(Cli *cli, Screen *screen, const char *series, json_t *first)
{
    do {
        g_autoptr(GError) error = NULL;
        g_autoptr(json_t) answer = g_steal_pointer(&first) ?: fetch(cli, series, &error);
        g_autoptr(GDateTime) now = g_date_time_new_now_local();
        g_autofree char *heading = g_date_time_format(now, "berth top at %T; q to leave\n");
        g_autoptr(GString) page = g_string_new(heading);
        PageSize size = screen_size();
        size.rows = MAX(size.rows - 1, 1);
        if (answer) {
            (series ? charts_draw : dashboard_draw)(page, answer, size);
        } else {
            text_append_clean(page, error->message);
        }
        screen_show(screen, page->str);
    } while (screen_wait(screen, REFRESH_MS));
}

static bool top(Cli *cli, GError **error)
{
    g_autofree char *series = NULL;
    g_autoptr(json_t) answer = find_series(cli, &series, error) ? fetch(cli, series, error) : NULL;
    if (!answer) {
        return false;
    }
    if (arguments_have(cli->arguments, "json")) {
        print_json(answer);
        return true;
    }
    g_autoptr(Screen) screen = arguments_have(cli->arguments, "once") ? NULL : screen_open();
    if (screen) {
        keep_showing(cli, screen, series, g_steal_pointer(&answer));
        return true;
    }
    g_autoptr(GString) page = g_string_new("");
    PageSize size = {.columns = terminal_columns(STDOUT_FILENO)};
    (series ? charts_draw : dashboard_draw)(page, answer, size);
    fputs(page->str, stdout);
    return true;
}

const Command top_command = {
    .name = "top",
    .summary = "Watch what nodes, GPUs and jobs really use",
    .description = "Shows each node, card and running job, with sick and idle cards first. A dash "
                   "stands for a reading that is missing. On a terminal it refreshes until you "
                   "press q.\n"
                   "With --job, --node or --range it shows readings over time instead.",
    .synonyms = "monitor stats watch metrics",
    .flags = FLAGS({"job", "JOB", "A job's totals; by default over its whole life"},
                   {"worker", "N", "Only this worker of the job, and each of its cards"},
                   {"node", "NODE", "A node and each of its cards; by default over an hour"},
                   {"range", "live|1h|1d|7d|30d|all", "How far back; alone, for the whole site"},
                   {"once", NULL, "Print once, as when the output is piped"}, JSON_FLAG),
    .examples = EXAMPLES({"Which cards are idle?", "berth top"},
                         {"Did job 12 keep its GPUs busy?", "berth top --job 12"},
                         {"A node's week", "berth top --node gpu1 --range 7d"}),
    .run = top,
};
