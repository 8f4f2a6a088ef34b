#include "cli/commands/all.h"
#include "cli/export.h"
#include "cli/resource.h"

static const Resource statements = {
    "statement",
    "/statement",
    COLUMNS({"group", "group"}, {"user", "user"}, {"pool", "pool"}, {"item", "item"},
            {"quantity", "quantity"}, {"unit", "unit"}, {"price", "price"}, {"amount", "amount"}),
};

static bool run(Cli *cli, GError **error)
{
    g_autofree char *query = resource_query(cli);
    g_autoptr(GString) path = g_string_new(query);
    api_add_query(path, "month", arguments_operand(cli->arguments, 0));
    if (arguments_have(cli->arguments, "csv")) {
        return export_print(cli, path->str, error);
    }
    g_autoptr(json_t) statement = api_get(cli, path->str, error);
    if (!statement) {
        return false;
    }
    resource_doubt_names(cli, statement);
    if (arguments_have(cli->arguments, "json")) {
        print_json(statement);
        return true;
    }
    const char *by = arguments_value(cli->arguments, "by");
    const Column *sums = COLUMNS({by, by}, {"amount", "amount"});
    table_print(by ? sums : statements.columns, json_object_get(statement, "items"), true);
    g_autoptr(GString) total = g_string_new("Total for ");
    cell_value(total, statement, "month");
    g_string_append(total, json_get_bool(statement, "ended") ? ": " : " so far: ");
    cell_value(total, statement, "total");
    puts(total->str);
    return true;
}

const Command statement_command = {
    .name = "statement",
    .summary = "Show a month's charges",
    .operands = "[MONTH]",
    .description = "MONTH is such as 2030-01; by default, this one so far. You see your own "
                   "charges, and those of the groups that you own. Administrators see all.",
    .synonyms = "bill billing invoice cost",
    .flags = FLAGS({"by", "user|group", "Only a sum for each", .key = "by"},
                   {"user", "USER", "Only this user's", .key = "user"},
                   {"group", "GROUP", "Only this group's", .key = "group"},
                   {"pool", "POOL", "Only in this pool", .key = "pool"}, JSON_FLAG, CSV_FLAG),
    .examples = EXAMPLES({"What each team owes for January", "berth statement 2030-01 --by group"},
                         {"One team's lines", "berth statement 2030-01 --group vision --csv"}),
    .run = run,
    .resource = &statements,
};
