#include "base/suggest.h"
#include "cli/commands/all.h"
#include "cli/job_cells.h"
#include "cli/pages.h"
#include "cli/table.h"

#include <unistd.h>

#define TABLE_FIELDS                                                                               \
    "id,name,user,state,gpus,worker_count,submitted_at,started_at,finished_at,reason,simulated,"   \
    "single_user,progress"

enum {
    TERMINAL_ROWS = 50
};

static void cell_note(GString *cell, const json_t *job, const char *key)
{
    int64_t workers = json_get_integer(job, "worker_count");
    cell_job_mode(cell, job, NULL);
    if (workers > 1) {
        g_string_append_printf(cell, "%s%" G_GINT64_FORMAT " workers", cell->len ? ", " : "",
                               workers);
    }
    cell_job_percentage(cell, job, NULL);
    if (cell->len > 0) {
        g_string_prepend_c(cell, '[');
        g_string_append(cell, json_get_text(job, key) ? "] " : "]");
    }
    cell_value(cell, job, key);
}

static const Column columns[] = {
    {"id", "id"},
    {"name", "name"},
    {"user", "user"},
    {"state", "state", .coloured = true},
    {"gpus", "gpus"},
    {"age", "submitted_at", cell_age},
    {"runtime", NULL, cell_job_runtime},
    {"note", "reason", cell_note},
    {0},
};

static bool check_state(const char *state, GError **error)
{
    static const char *const known[] = {"pending",   "starting", "running", "stopping",
                                        "succeeded", "failed",   "stopped", NULL};
    if (g_strv_contains(known, state)) {
        return true;
    }
    const char *meant = suggest(state, known);
    g_autofree char *all = g_strjoinv(", ", (char **)known);
    return meant
               ? fail_usage(error, "--state: unknown state \"%s\"; did you mean %s?", state, meant)
               : fail_usage(error, "--state: \"%s\" is not one of %s", state, all);
}

static bool add_states(GString *path, const Arguments *arguments, GError **error)
{
    g_autoptr(json_t) flags = arguments_to_json(arguments);
    g_auto(GStrv) lists = json_to_strv(json_object_get(flags, "state"));
    g_autofree char *joined = g_strjoinv(",", lists);
    g_auto(GStrv) states = g_strsplit(joined, ",", -1);
    for (char **state = states; *state; state++) {
        if (!check_state(*state, error)) {
            return false;
        }
    }
    api_add_query(path, "state", *joined ? joined : NULL);
    return true;
}

static bool list_as_json(Cli *cli, const GString *path, GError **error)
{
    size_t limit = arguments_number(cli->arguments, "limit", 0);
    g_autoptr(json_t) newest_first = pages_collect(cli, path->str, limit, error);
    if (!newest_first) {
        return false;
    }
    g_autoptr(json_t) jobs = json_array();
    for (size_t i = json_array_size(newest_first); i > 0; i--) {
        json_array_append(jobs, json_array_get(newest_first, i - 1));
    }
    print_json(jobs);
    return true;
}

static void add_rows(json_t *jobs, void *table)
{
    table_add(table, jobs);
}

static bool list_as_table(Cli *cli, GString *path, GError **error)
{
    bool screenful = !arguments_have(cli->arguments, "limit") && isatty(STDOUT_FILENO);
    /* One more than is shown tells whether there are others. */
    size_t limit = arguments_number(cli->arguments, "limit", screenful ? TERMINAL_ROWS + 1 : 0);
    api_add_query(path, "fields", TABLE_FIELDS);
    api_add_query(path, "omit", "empty");
    g_autoptr(Table) table = table_new(columns);
    if (!pages_read(cli, path->str, limit, add_rows, table, error)) {
        return false;
    }
    bool more = screenful && table_length(table) > TERMINAL_ROWS;
    table_keep_reversed(table, more ? TERMINAL_ROWS : SIZE_MAX);
    table_show(table, false);
    if (more) {
        say("These are the newest %d jobs; --limit 0 shows all.", TERMINAL_ROWS);
    }
    return true;
}

static bool list(Cli *cli, GError **error)
{
    g_autoptr(GString) path = g_string_new("/jobs");
    api_add_query(path, "name", arguments_value(cli->arguments, "name"));
    api_add_query(path, "user", arguments_value(cli->arguments, "user"));
    api_add_query(path, "search", arguments_value(cli->arguments, "search"));
    api_add_query(path, "pool", arguments_value(cli->arguments, "pool"));
    if (!add_states(path, cli->arguments, error)) {
        return false;
    }
    return arguments_have(cli->arguments, "json") ? list_as_json(cli, path, error)
                                                  : list_as_table(cli, path, error);
}

const Command ls_command = {
    .name = "ls",
    .summary = "List jobs, oldest first",
    .description = "Shows your jobs and those shared with you; to an administrator, everyone's. "
                   "On a terminal the table stops at the newest 50.",
    .synonyms = "list ps jobs",
    .flags =
        FLAGS({"state", "STATE",
               "pending, starting, running, stopping, succeeded, failed or stopped; several "
               "with commas",
               .repeats = true, .key = "state"},
              {"name", "NAME", "Only this name; * matches any text"},
              {"user", "USER", "Only this user's"},
              {"search", "TEXT",
               "Only those with this in their name or their user's, in any case, or with this id"},
              {"pool", "POOL", "Only those in this pool"},
              {"limit", "N", "Only the newest N; 0 is all", 'n'}, JSON_FLAG),
    .examples = EXAMPLES({"What runs or waits", "berth ls --state running,pending"},
                         {"For a script", "berth ls --name 'sweep-*' --json"}),
    .run = list,
};
