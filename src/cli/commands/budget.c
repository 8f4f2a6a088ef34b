/* A budget has no name: it is known by its group or user. */
#include "cli/commands/all.h"
#include "cli/resource.h"

static const Resource budgets = {
    "budget",
    "/budgets",
    COLUMNS({"of", NULL, cell_holder}, {"amount", "amount"}, {"spent", "spent"}, {"state", "state"},
            {"warn percent", "warn_percent"}, {"blocks", "block"}, {"email", "email"}),
};

/* The group's or the user's name. Fails unless the flags give just one. */
static const char *holder_of(const Arguments *arguments, GError **error)
{
    if (arguments_have(arguments, "group") == arguments_have(arguments, "user")) {
        g_set_error(error, USAGE_ERROR, 0, "give either --group or --user");
        return NULL;
    }
    return arguments_value(arguments, "group") ?: arguments_value(arguments, "user");
}

static bool set(Cli *cli, GError **error)
{
    const char *holder = holder_of(cli->arguments, error);
    if (!holder || !arguments_exclude(cli->arguments, "block", "no-block", error)) {
        return false;
    }
    g_autoptr(json_t) body = resource_read_changes(cli->arguments, error);
    g_autoptr(json_t) budget = body ? api_call(cli, "PATCH", budgets.path, body, error) : NULL;
    if (budget) {
        say("Set the budget of %s; %s of %s is spent this month.", holder,
            json_get_text(budget, "spent"), json_get_text(budget, "amount"));
    }
    return budget;
}

static bool remove_budget(Cli *cli, GError **error)
{
    const char *holder = holder_of(cli->arguments, error);
    g_autofree char *path = resource_query(cli);
    if (!holder || !api_change(cli, "DELETE", path, NULL, error)) {
        return false;
    }
    say("Removed the budget of %s.", holder);
    return true;
}

/* clang-format off */
#define WHOSE_FLAGS \
    {"group", "GROUP", "Of this group, with the groups within it", .key = "group"}, \
    {"user", "USER", "Of this user", .key = "user"}
/* clang-format on */

static const Command set_verb = {
    .name = "set",
    .summary = "Make or change a budget",
    .description = "For administrators. It is for each month anew.",
    .synonyms = "create add update",
    .flags = FLAGS(
        WHOSE_FLAGS, {"amount", "SUM", "What may be spent in a month", .key = "amount"},
        {"warn-percent", "N", "Warn from this share of it; 80 by default", .key = "warn_percent"},
        {"block", NULL, "Refuse new work once it is spent", .key = "block"},
        {"no-block", NULL, "Only warn, which is the default", .key = "block"},
        {"email", "ADDRESS", "Where to mail the warnings too", .key = "email"}, UNSET_FLAG),
    .examples = EXAMPLES({"A hard limit", "berth budget set --group vision --amount 5000 --block"}),
    .run = set,
};

static const Command ls_verb = {
    LS_VERB(budgets),
    .summary = "List the budgets that concern you, and what is spent",
    .description = "Administrators see all.",
    .examples = EXAMPLES({"How much is left?", "berth budget ls"}),
};

static const Command rm_verb = {
    .name = "rm",
    .summary = "Remove a budget",
    .description = "For administrators.",
    .synonyms = "remove delete",
    .flags = FLAGS(WHOSE_FLAGS),
    .examples = EXAMPLES({"Remove a user's", "berth budget rm --user ada"}),
    .run = remove_budget,
    .resource = &budgets,
};

const Command budget_command = {
    .name = "budget",
    .summary = "Manage what groups and users may spend in a month",
    .verbs = VERBS(&set_verb, &ls_verb, &rm_verb),
};
