#include "base/csv_reader.h"
#include "base/file.h"
#include "cli/commands/all.h"
#include "cli/commands/sweep/report.h"
#include "cli/resource.h"
#include "cli/submit.h"

enum {
    POLL_US = G_USEC_PER_SEC / 2
};

static const Resource sweeps = {
    "sweep",
    "/sweeps",
    COLUMNS({"id", "id"}, {"name", "name"}, {"user", "user"}, {"state", "state", .coloured = true},
            {"age", "created_at", cell_age}, {"best", "best", cell_best_run},
            {"runs", "counts", cell_run_counts}),
};

static void print(const Cli *cli, const json_t *sweep)
{
    (arguments_have(cli->arguments, "json") ? print_json : sweep_print)(sweep);
}

static json_t *get(Cli *cli, GError **error)
{
    g_autofree char *path = api_path("/sweeps/%s", arguments_operand(cli->arguments, 0));
    return api_get(cli, path, error);
}

static bool is_running(const json_t *sweep)
{
    return g_strcmp0(json_get_text(sweep, "state"), "running") == 0;
}

/* Says how it stands whenever that has changed. This outlasts any outage of the server. */
static bool await_end(Cli *cli, json_t **sweep, GError **error)
{
    g_autofree char *path = api_path("/sweeps/%" PRId64, json_get_integer(*sweep, "id"));
    g_autoptr(GString) said = g_string_new("");
    while (*sweep && is_running(*sweep)) {
        g_autoptr(GString) standing = g_string_new("");
        cell_run_counts(standing, *sweep, "counts");
        g_string_append(standing, json_has_value(*sweep, "problem") ? "; held up by " : "");
        cell_value(standing, *sweep, "problem");
        if (!g_string_equal(standing, said)) {
            say("%s", g_string_assign(said, standing->str)->str);
        }
        g_usleep(POLL_US);
        json_decref(*sweep);
        *sweep = api_poll(cli, path, 0, error);
    }
    if (*sweep) {
        print(cli, *sweep);
        cli->exit_code = !json_get_integer(json_object_get(*sweep, "counts"), "succeeded");
    }
    if (*sweep && json_get_integer(json_object_get(*sweep, "counts"), "failed")) {
        say("To see why a run failed: berth logs JOB");
    }
    if (*sweep && !cli->exit_code && json_has_value(*sweep, "metric") &&
        !json_has_value(*sweep, "best")) {
        say("No run that succeeded has reported %s; is it spelt as they do?",
            json_get_text(*sweep, "metric"));
    }
    return *sweep;
}

/* The server takes the table itself where the user gave its path. */
static bool load_table(Draft *draft, GError **error)
{
    const char *given = json_get_text(draft->extras, "csv");
    if (!given) {
        return true;
    }
    size_t size = 0;
    g_autofree char *path = draft_resolve(draft, "csv", given);
    g_autofree char *bytes = file_read(path, DOCUMENT_BYTES_MAX, &size, error);
    g_autofree char *text = bytes ? csv_decode(bytes, size, error) : NULL;
    return text && json_object_set_new(draft->extras, "csv", json_text(text)) == 0;
}

/* All of these are valid, but seldom what was meant. */
static void warn_of_slips(const Arguments *arguments)
{
    g_autoptr(GHashTable) names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < arguments->flags->len; i++) {
        const GivenFlag *given = &g_array_index(arguments->flags, GivenFlag, i);
        const char *values = strchr(given->value, '=');
        if (!g_str_equal(given->flag->name, "param") || !values) {
            continue;
        }
        char *name = g_strndup(given->value, values++ - given->value);
        if (!g_hash_table_add(names, name)) {
            say("Only the last -p %s counts; to try several values, write -p %s=A,B.", name, name);
        } else if (g_str_has_suffix(values, ",") || strstr(values, ",,")) {
            say("One of the values of %s is empty.", name);
        } else if (*values == '[' && g_str_has_suffix(values, "]") && strchr(values, ',')) {
            say("The brackets are part of the values of %s; a list is -p %s=A,B.", name, name);
        }
    }
}

static bool create(Cli *cli, GError **error)
{
    g_autoptr(Draft) draft = draft_read(cli->arguments, error);
    if (!draft || !load_table(draft, error)) {
        return false;
    }
    json_object_set_new(draft->extras, "name", json_text(arguments_operand(cli->arguments, 0)));
    g_autoptr(json_t) sweep = submit_recipe(cli, draft, "/sweeps", error);
    if (!sweep) {
        return false;
    }
    int64_t id = json_get_integer(sweep, "id");
    int64_t runs = json_get_integer(sweep, "total");
    warn_of_slips(cli->arguments);
    say("Started sweep %" PRId64 ", of %" PRId64 " run%s.", id, runs, runs == 1 ? "" : "s");
    if (arguments_have(cli->arguments, "wait")) {
        return await_end(cli, &sweep, error);
    }
    printf("%" PRId64 "\n", id);
    return true;
}

static bool show(Cli *cli, GError **error)
{
    g_autoptr(json_t) sweep = get(cli, error);
    if (sweep) {
        print(cli, sweep);
    }
    return sweep;
}

static bool wait_for_sweep(Cli *cli, GError **error)
{
    g_autoptr(json_t) sweep = get(cli, error);
    return sweep && await_end(cli, &sweep, error);
}

static bool best(Cli *cli, GError **error)
{
    g_autoptr(json_t) sweep = get(cli, error);
    if (!sweep) {
        return false;
    }
    const char *metric = json_get_text(sweep, "metric");
    const json_t *run = json_object_get(sweep, "best");
    if (!json_is_object(run)) {
        return metric ? fail(error, ERROR_CONFLICT, "no run has succeeded and reported %s", metric)
                      : fail(error, ERROR_CONFLICT,
                             "it has no metric; give it one with \"berth sweep set --maximize\"");
    }
    if (is_running(sweep)) {
        say("The sweep is still running; this is the best so far.");
    }
    if (arguments_have(cli->arguments, "json")) {
        print_json(run);
    } else {
        printf("%" PRId64 "\n", json_get_integer(run, "job"));
    }
    return true;
}

/* The route has the verb's name. */
static bool act(Cli *cli, GError **error)
{
    g_autofree char *path = api_path("/sweeps/%s/%s", arguments_operand(cli->arguments, 0),
                                     cli->arguments->command->name);
    g_autoptr(json_t) sweep = api_call(cli, "POST", path, NULL, error);
    if (sweep) {
        say("Sweep %" PRId64 " is %s.", json_get_integer(sweep, "id"),
            json_get_text(sweep, "state"));
    }
    return sweep;
}

/* clang-format off */
#define CHANGEABLE_FLAGS                                                                           \
    {"concurrency", "COUNT", "At most this many runs at once; 0, the default, is all",             \
     .key = "concurrency"},                                                                        \
    {"maximize", "METRIC", "The best run has the highest value of this", .key = "maximize"},       \
    {"minimize", "METRIC", "Or the lowest", .key = "minimize"}
/* clang-format on */

static const Command create_verb = {
    .name = "create",
    .summary = "Run a job for each of many values of its parameters, and print the sweep's id",
    .operands = "NAME [-- COMMAND...]",
    .description = "Write the job as for \"berth run\", or name a template or an earlier job. A "
                   "value takes the place of {{NAME}}, and is the variable NAME too. If any run "
                   "would be refused, none is submitted.\n"
                   "VALUES are A,B,C, or for a random search also MIN..MAX or MIN..MAX:log.",
    .synonyms = "run submit",
    .flags = FLAGS(
        RECIPE_FLAGS, {"param", "NAME=VALUES", "What to try for a parameter", 'p', true, "param"},
        {"random", "COUNT", "Draw this many runs, instead of the whole grid", .key = "random"},
        {"seed", "N", "Draw the same runs as another sweep", .key = "seed"},
        {"csv", "FILE", "A run for each row; the header names the parameters", .key = "csv"},
        CHANGEABLE_FLAGS,
        {"halving-step", "STEP", "Stop the worse half at this step, at twice that, and so on",
         .key = "halving_step"},
        {"halving-factor", "COUNT", "Keep one in this many instead", .key = "halving_factor"},
        {"wait", NULL, "Wait for its end, and show it"}, JOB_FLAGS),
    .examples = EXAMPLES(
        {"A grid of six, two at a time",
         "berth sweep create lr -p lr=0.1,0.01,0.001 -p depth=2,4 --concurrency 2 --maximize "
         "accuracy -- python3 train.py --lr {{lr}} --depth {{depth}}"},
        {"At random, stopping poor runs early", "berth sweep create wide --template train -p "
                                                "lr=1e-5..1e-1:log --random 32 --minimize loss "
                                                "--halving-step 500"},
        {"From a table", "berth sweep create table --template train --csv runs.csv"}),
    .run = create,
};

static const Command ls_verb = {
    LS_VERB(sweeps),
    .summary = "List your sweeps, the newest first",
    .examples = EXAMPLES({"How far are they?", "berth sweep ls"}),
};

static const Command show_verb = {
    .name = "show",
    .summary = "Show a sweep's runs with their parameters and metrics, the best first",
    .operands = "SWEEP",
    .synonyms = "get describe inspect compare",
    .flags = FLAGS(JSON_FLAG),
    .examples = EXAMPLES({"Which values do well?", "berth sweep show lr"}),
    .run = show,
};

static const Command wait_verb = {
    .name = "wait",
    .summary = "Wait until a sweep has ended, and show it",
    .operands = "SWEEP",
    .description = "Exits with 1 if no run has succeeded.",
    .flags = FLAGS(JSON_FLAG),
    .examples = EXAMPLES(
        {"Then register the best", "berth sweep wait lr && berth model create digits --sweep lr"}),
    .run = wait_for_sweep,
};

static const Command best_verb = {
    .name = "best",
    .summary = "Print the id of the best run's job",
    .operands = "SWEEP",
    .flags = FLAGS({"json", NULL, "Print the run, with its parameters and metrics"}),
    .examples =
        EXAMPLES({"Fetch its result", "job=$(berth sweep best lr) && berth cp $job:model.pt ."}),
    .run = best,
};

static const Command set_verb = {
    .name = "set",
    .summary = "Change a sweep's concurrency or its metric",
    .operands = "SWEEP",
    .flags = FLAGS(CHANGEABLE_FLAGS),
    .examples = EXAMPLES({"The cluster is empty tonight", "berth sweep set lr --concurrency 16"}),
    .run = resource_change,
    .resource = &sweeps,
};

static const Command stop_verb = {
    .name = "stop",
    .summary = "Stop a sweep's jobs, and submit no more",
    .operands = "SWEEP",
    .synonyms = "cancel kill",
    .examples = EXAMPLES({"It has shown enough", "berth sweep stop lr"}),
    .run = act,
};

static const Command start_verb = {
    .name = "start",
    .summary = "Go on with the runs that a stopped sweep has not submitted",
    .operands = "SWEEP",
    .synonyms = "resume continue",
    .examples = EXAMPLES({"Try the rest after all", "berth sweep start lr"}),
    .run = act,
};

static const Command rm_verb = {
    RM_VERB(sweeps),
    .summary = "Remove sweeps that have ended; their jobs stay",
    .operands = "SWEEP...",
    .examples = EXAMPLES({"Remove one", "berth sweep rm lr"}),
};

const Command sweep_command = {
    .name = "sweep",
    .summary = "Try many values of a job's parameters, and find the best run",
    .description = "SWEEP is an id, or a name that stands for your newest sweep of that name.",
    .synonyms = "tune search grid",
    .verbs = VERBS(&create_verb, &ls_verb, &show_verb, &wait_verb, &best_verb, &set_verb,
                   &stop_verb, &start_verb, &rm_verb),
};
