#include "cli/api.h"
#include "cli/commands/all.h"
#include "cli/table.h"

static bool whoami(Cli *cli, GError **error)
{
    const json_t *info = api_info(cli, error);
    if (!info) {
        return false;
    }
    g_autoptr(json_t) self =
        json_pack("{ss? ss? ss}", "user", json_get_text(info, "user"), "role",
                  json_get_text(info, "role"), "url", settings_socket() ?: cli->url->text);
    if (arguments_have(cli->arguments, "json")) {
        print_json(self);
    } else {
        table_print_record(COLUMNS({"user", "user"}, {"role", "role"}, {"server", "url"}), self);
    }
    return true;
}

const Command whoami_command = {
    .name = "whoami",
    .summary = "Show which server you use, and as whom",
    .flags = FLAGS(JSON_FLAG),
    .examples = EXAMPLES({"Check before you submit", "berth whoami"}),
    .run = whoami,
};
