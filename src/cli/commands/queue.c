#include "base/clock.h"
#include "cli/api.h"
#include "cli/commands/all.h"
#include "cli/job_cells.h"
#include "cli/local_time.h"
#include "cli/resource.h"
#include "cli/table.h"

static void cell_start(GString *cell, const json_t *item, const char *key)
{
    const char *text = json_get_text(item, key);
    int64_t start_ms = 0, now_ms = clock_now_ms();
    if (text && clock_parse(text, &start_ms)) {
        g_autofree char *time = local_time_format(start_ms, now_ms);
        g_string_append(cell, start_ms <= now_ms ? "now" : time);
    }
}

static const Column columns[] = {
    {"place", "position"},
    {"job", "job"},
    {"name", "name"},
    {"user", "user"},
    {"pool", "pool"},
    {"priority", "priority"},
    {"gpus", "gpus", cell_job_gpus},
    {"waited", "queued_at", cell_age},
    {"start", "expected_start_at", cell_start},
    {"reason", "reason"},
    {0},
};

static bool show_queue(Cli *cli, GError **error)
{
    g_autoptr(GString) path = g_string_new("/queue");
    api_add_query(path, "pool", arguments_value(cli->arguments, "pool"));
    api_add_query(path, "limit", arguments_value(cli->arguments, "limit"));
    g_autoptr(json_t) queue = api_get(cli, path->str, error);
    if (!queue) {
        return false;
    }
    const json_t *items = json_object_get(queue, "items");
    resource_print_rows(cli, columns, items, false);
    int64_t total = json_get_integer(queue, "total");
    if ((size_t)total > json_array_size(items)) {
        say("These are the first %zu of %" PRId64 " jobs.", json_array_size(items), total);
    }
    return true;
}

const Command queue_command = {
    .name = "queue",
    .summary = "List the waiting jobs in the scheduler's order",
    .description = "Shows everyone's, but names only those that you may see. The expected start "
                   "assumes that every job runs to its time limit and that no other arrives.",
    .synonyms = "squeue pending",
    .flags =
        FLAGS({"pool", "POOL", "Only this pool's"},
              {"limit", "N", "Only the first N, up to 1000; the default is 200", 'n'}, JSON_FLAG),
    .examples = EXAMPLES({"Who is next?", "berth queue"},
                         {"One pool, for a script", "berth queue --pool default --json"}),
    .run = show_queue,
};
