#include "cli/commands/all.h"
#include "cli/local_time.h"
#include "cli/pages.h"
#include "cli/resource.h"

#include "base/clock.h"
#include "cli/download.h"

enum {
    SHOWN_BY_DEFAULT = 50
};

/* The server knows ages and UTC. */
static void add_time(GString *path, const Arguments *arguments, const char *flag)
{
    const char *text = arguments_value(arguments, flag);
    char exact[CLOCK_TEXT_SIZE];
    int64_t time_ms = 0;
    bool is_local = text && local_time_is(text) &&
                    local_time_parse(text, clock_now_ms() - 86400000, &time_ms, NULL);
    api_add_query(path, flag, is_local ? clock_format(time_ms, exact) : text);
}

static bool run(Cli *cli, GError **error)
{
    const Arguments *arguments = cli->arguments;
    const char *file = arguments_value(arguments, "csv");
    g_autoptr(GString) path = g_string_new(file ? "/audit/csv" : "/audit");
    api_add_query(path, "user", arguments_value(arguments, "user"));
    api_add_query(path, "search", arguments_operand(arguments, 0));
    add_time(path, arguments, "since");
    add_time(path, arguments, "until");
    if (file) {
        return arguments_exclude(arguments, "csv", "json", error) &&
               arguments_exclude(arguments, "csv", "limit", error) &&
               download_to_file(cli, path->str, file, error);
    }
    g_autoptr(json_t) entries = pages_collect(
        cli, path->str, arguments_number(arguments, "limit", SHOWN_BY_DEFAULT), error);
    if (entries) {
        resource_print_rows(cli,
                            COLUMNS({"time", "at", cell_time}, {"user", "user"},
                                    {"from", "address"}, {"outcome", "outcome"},
                                    {"action", "action"}, {"target", "target"},
                                    {"detail", "detail"}),
                            entries, false);
    }
    return entries;
}

const Command audit_command = {
    .name = "audit",
    .summary = "List who changed what, and who entered where",
    .operands = "[TEXT]",
    .description =
        "The newest come first. TEXT is looked for in the action, the target, the detail "
        "and the address. For administrators.",
    .flags = FLAGS({"user", "USER", "Only what this user did"},
                   {"since", "WHEN", "A time, or an age such as 7d"}, {"until", "WHEN", "The same"},
                   {"limit", "N", "Show this many (default 50; 0 for all)"},
                   {"csv", "FILE", "Save them all for a spreadsheet"}, JSON_FLAG),
    .examples = EXAMPLES({"Who has touched the quotas?", "berth audit /quotas"},
                         {"A month's, for an auditor", "berth audit --since 30d --csv audit.csv"}),
    .run = run,
};
