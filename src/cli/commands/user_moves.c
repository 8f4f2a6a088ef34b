#include "cli/commands/user_moves.h"

#include "base/file.h"
#include "base/units.h"
#include "cli/prompt.h"
#include "cli/resource.h"

static json_t *send_table(Cli *cli, const char *path, GBytes *table, GError **error)
{
    const HttpCall call = {"POST", path, .piece = table, .patience_s = API_SLOW_S};
    g_autoptr(json_t) page = api_ask(cli, &call, error);
    if (!page) {
        g_prefix_error(error, "%s: ", arguments_operand(cli->arguments, 0));
    }
    return json_incref(json_object_get(page, "items"));
}

static size_t count_rows(const json_t *rows, const char *action)
{
    size_t count = 0;
    for (size_t i = 0; i < json_array_size(rows); i++) {
        count += g_strcmp0(json_get_text(json_array_get(rows, i), "action"), action) == 0;
    }
    return count;
}

static bool import(Cli *cli, GError **error)
{
    bool applies = arguments_have(cli->arguments, "apply");
    size_t size = 0;
    char *bytes = file_read(arguments_operand(cli->arguments, 0), 8 * MIB, &size, error);
    g_autoptr(GBytes) table = bytes ? g_bytes_new_take(bytes, size) : NULL;
    g_autoptr(json_t) rows =
        table ? send_table(cli, applies ? "/user-imports" : "/user-imports/dry-run", table, error)
              : NULL;
    if (!rows) {
        return false;
    }
    resource_print_rows(cli,
                        COLUMNS({"line", "line"}, {"action", "action"}, {"name", "name"},
                                {"role", "role"}, {"groups", "groups"},
                                {"new groups", "new_groups"}, {"problem", "problem"}),
                        rows, true);
    if (count_rows(rows, "error") > 0) {
        return fail(error, ERROR_INVALID,
                    "mend the lines that have a problem; nothing was imported");
    }
    say(applies ? "Added %zu." : "This would add %zu. To do it, give --apply.",
        count_rows(rows, "create"));
    return true;
}

const Command user_import_verb = {
    .name = "import",
    .summary = "Add the users of a spreadsheet",
    .operands = "FILE",
    .description =
        "FILE is CSV with a column username, and optionally email, role, uid, groups, "
        "password and source. Users who exist are skipped, and groups that do not are made.",
    .flags = FLAGS({"apply", NULL, "Do it; otherwise this is a preview"}, JSON_FLAG),
    .examples = EXAMPLES({"Look first", "berth user import class.csv"},
                         {"Then add them all", "berth user import class.csv --apply"}),
    .run = import,
};

static bool hand_over(Cli *cli, GError **error)
{
    g_autofree char *path = api_path("/users/%s/handover", arguments_operand(cli->arguments, 0));
    g_autoptr(json_t) body =
        json_pack("{so}", "to", json_text(arguments_operand(cli->arguments, 1)));
    const HttpCall call = {"POST", path, body, .patience_s = API_SLOW_S};
    g_autoptr(json_t) given = api_ask(cli, &call, error);
    if (given && arguments_have(cli->arguments, "json")) {
        print_json(given);
    } else if (given) {
        table_print_record(
            COLUMNS({"home, now in", "home"}, {"volumes", "volumes"}, {"datasets", "datasets"},
                    {"models", "models"}, {"templates", "templates"},
                    {"labelling projects", "label_projects"}, {"images", "repositories"}),
            given);
    }
    return given;
}

const Command user_handover_verb = {
    .name = "handover",
    .summary = "Give a disabled user's data to another",
    .operands = "USER HEIR",
    .description = "Volumes, datasets, models, templates and images change their owner, and the "
                   "home becomes the folder "
                   "from-USER in the heir's. Secrets are never handed over.",
    .flags = FLAGS(JSON_FLAG),
    .examples = EXAMPLES(
        {"When somebody leaves", "berth user set ada --disable && berth user handover ada grace"}),
    .run = hand_over,
};
