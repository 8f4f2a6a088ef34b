/* `berth env ls` and `berth env show`. */
#include "cli/commands/env/verbs.h"
#include "cli/environment.h"
#include "cli/pages.h"
#include "cli/table.h"

static void cell_note(GString *cell, const json_t *environment, const char *key G_GNUC_UNUSED)
{
    const char *warning = json_get_text(environment, "warning");
    if (json_has_value(environment, "save_problem")) {
        cell_value(cell, environment, "save_problem");
    } else if (warning && json_has_value(environment, "stops_at")) {
        g_string_append(cell, g_str_equal(warning, "idle") ? "idle" : "at its maximum age");
        g_string_append(cell, "; stops at ");
        cell_time(cell, environment, "stops_at");
        g_string_append(cell, " unless you run \"berth env extend\"");
    } else if (warning) {
        g_string_append(cell, "idle; stop it if you are done");
    } else if (json_get_bool(environment, "needs_restart")) {
        g_string_append(cell, "has changes for its next start");
    } else {
        cell_value(cell, environment, "reason");
    }
}

/* Only their names, since a value may be a token. */
static void cell_variables(GString *cell, const json_t *environment, const char *key)
{
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach (json_object_get(json_object_get(environment, key), "env"), name, value) {
        g_string_append_printf(cell, "%s%s", cell->len ? ", " : "", name);
    }
}

/* clang-format off */
#define TERMS_COLUMNS                                                                              \
    {"gpus", "gpus"}, {"cpus", "cpus"}, {"memory", "memory_bytes", cell_size}, {"image", "image"}
#define STATE_COLUMN {"state", "state", .coloured = true}
/* clang-format on */

static bool list(Cli *cli, GError **error)
{
    const Column *own = COLUMNS({"name", "name"}, STATE_COLUMN, TERMS_COLUMNS, {"node", "node"},
                                {"note", "reason", cell_note});
    const Column *all = COLUMNS({"user", "user"}, {"name", "name"}, STATE_COLUMN, TERMS_COLUMNS,
                                {"node", "node"}, {"note", "reason", cell_note});
    const Column *past =
        COLUMNS({"user", "user"}, {"name", "name"}, TERMS_COLUMNS,
                {"installed", "saved_bytes", cell_size}, {"removed", "removed_at", cell_time});
    bool of_all = arguments_have(cli->arguments, "all");
    bool removed = arguments_have(cli->arguments, "removed");
    g_autofree char *path = api_path("/environments?all=%s&removed=%s", of_all ? "true" : "false",
                                     removed ? "true" : "false");
    g_autoptr(json_t) environments = pages_collect(cli, path, 0, error);
    if (!environments) {
        return false;
    }
    if (arguments_have(cli->arguments, "json")) {
        print_json(environments);
    } else if (json_array_size(environments) > 0) {
        table_print(removed ? past : of_all ? all : own, environments, false);
    } else {
        say(removed ? "No environment has been removed."
                    : "No environments. \"berth env create NAME\" makes one.");
    }
    return true;
}

static bool show(Cli *cli, GError **error)
{
    g_autoptr(json_t) environment =
        environment_get(cli, arguments_operand(cli->arguments, 0), error);
    if (!environment) {
        return false;
    }
    if (arguments_have(cli->arguments, "json")) {
        print_json(environment);
        return true;
    }
    table_print_record(
        COLUMNS({"name", "name"}, {"user", "user"}, STATE_COLUMN, {"note", "reason", cell_note},
                TERMS_COLUMNS, {"node", "node"}, {"job", "job"},
                {"variables", "spec", cell_variables}, {"started", "started_at", cell_time},
                {"stopped", "finished_at", cell_time},
                {"extended until", "extended_until", cell_time},
                {"installed", "saved_bytes", cell_size}, {"saved", "saved_at", cell_time},
                {"created", "created_at", cell_time}),
        environment);
    const json_t *snapshots = json_object_get(environment, "snapshots");
    table_print_section(COLUMNS({"snapshot", "name"}, {"size", "size_bytes", cell_size},
                                {"taken", "created_at", cell_time}, {"image", "image"}),
                        snapshots, false);
    return true;
}

const Command env_ls_verb = {
    .name = "ls",
    .summary = "List your environments",
    .synonyms = "list",
    .flags = FLAGS({"all", NULL, "For an administrator, everybody's", 'a'},
                   {"removed", NULL, "Those that can be recreated"}, JSON_FLAG),
    .examples = EXAMPLES({"Who holds an idle GPU?", "berth env ls --all"}),
    .run = list,
};

const Command env_show_verb = {
    .name = "show",
    .summary = "Show an environment and its snapshots",
    .operands = "ENV",
    .synonyms = "get describe inspect snapshots",
    .flags = FLAGS(JSON_FLAG),
    .examples = EXAMPLES({"When was it last saved?", "berth env show dev"}),
    .run = show,
};
