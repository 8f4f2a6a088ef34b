#include "base/suggest.h"
#include "cli/api.h"
#include "cli/commands/all.h"
#include "cli/job_cells.h"

#include <unistd.h>

#define TABLE_FIELDS                                                                               \
    "id,name,user,state,gpus,submitted_at,started_at,finished_at,reason,simulated,single_user"

enum {
    TERMINAL_ROWS = 50
};

static void cell_note(GString *cell, const json_t *job, const char *key)
{
    cell_job_mode(cell, job, NULL);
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

static json_t *oldest_first(const json_t *jobs, size_t count)
{
    json_t *reversed = json_array();
    for (size_t i = MIN(count, json_array_size(jobs)); i > 0; i--) {
        json_array_append(reversed, json_array_get(jobs, i - 1));
    }
    return reversed;
}

static bool list(Cli *cli, GError **error)
{
    const Arguments *arguments = cli->arguments;
    bool json = arguments_have(arguments, "json");
    bool screenful = !json && !arguments_have(arguments, "limit") && isatty(STDOUT_FILENO);
    g_autoptr(GString) path = g_string_new(json ? "/jobs" : "/jobs?fields=" TABLE_FIELDS);
    api_add_query(path, "name", arguments_value(arguments, "name"));
    api_add_query(path, "user", arguments_value(arguments, "user"));
    /* One more than is shown tells whether there are others. */
    size_t limit = arguments_number(arguments, "limit", screenful ? TERMINAL_ROWS + 1 : 0);
    g_autoptr(json_t) newest =
        add_states(path, arguments, error) ? api_list(cli, path->str, limit, error) : NULL;
    if (!newest) {
        return false;
    }
    g_autoptr(json_t) jobs = oldest_first(newest, screenful ? TERMINAL_ROWS : SIZE_MAX);
    if (json) {
        print_json(jobs);
        return true;
    }
    table_print(columns, jobs, false);
    if (json_array_size(jobs) < json_array_size(newest)) {
        say("These are the newest %d jobs; --limit 0 shows all.", TERMINAL_ROWS);
    }
    return true;
}

const Command ls_command = {
    .name = "ls",
    .summary = "List jobs, oldest first",
    .description = "Shows your jobs and those shared with you; to an administrator, everyone's. "
                   "On a terminal the table stops at the newest 50.",
    .synonyms = "list ps jobs queue",
    .flags = FLAGS({"state", "STATE",
                    "pending, starting, running, stopping, succeeded, failed or stopped; several "
                    "with commas",
                    .repeats = true, .key = "state"},
                   {"name", "NAME", "Only this name; * matches any text"},
                   {"user", "USER", "Only this user's"},
                   {"limit", "N", "Only the newest N; 0 is all", 'n'}, JSON_FLAG),
    .examples = EXAMPLES({"What runs or waits", "berth ls --state running,pending"},
                         {"For a script", "berth ls --name 'sweep-*' --json"}),
    .run = list,
};
