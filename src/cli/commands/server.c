#include "cli/api.h"
#include "cli/commands/all.h"
#include "cli/resource.h"

static bool list_servers(Cli *cli, GError **error)
{
    g_autoptr(json_t) page = api_get(cli, "/servers", error);
    json_t *servers = json_object_get(page, "items");
    if (servers) {
        resource_print_rows(cli,
                            COLUMNS({"name", "name"}, {"state", "state", .coloured = true},
                                    {"url", "url"}, {"version", "version"},
                                    {"active since", "active_since", cell_time},
                                    {"seen", "seen_at", cell_time}),
                            servers, true);
    }
    return page;
}

static const Command list_verb = {
    .name = "ls",
    .summary = "List the active server and its standbys",
    .flags = FLAGS(JSON_FLAG),
    .examples = EXAMPLES({"See whether a standby is ready", "berth server ls"}),
    .run = list_servers,
};

const Command server_command = {
    .name = "server",
    .summary = "See the site's servers",
    .synonyms = "standby ha",
    .verbs = VERBS(&list_verb),
};
