#include "cli/commands/all.h"
#include "cli/resource.h"

static const Resource tokens = {
    "token",
    "/tokens",
    COLUMNS({"id", "id"}, {"user", "user"}, {"created", "created_at", cell_time},
            {"expires", "expires_at", cell_time}, {"name", "name"}),
};

static bool create(Cli *cli, GError **error)
{
    g_autoptr(json_t) body = arguments_to_json(cli->arguments);
    const char *name = arguments_operand(cli->arguments, 0);
    if (name) {
        json_object_set_new(body, "name", json_text(name));
    }
    g_autoptr(json_t) made = api_call(cli, "POST", tokens.path, body, error);
    if (!made) {
        return false;
    }
    g_autoptr(GString) token = g_string_new("");
    cell_value(token, made, "token");
    puts(token->str);
    return true;
}

static const Command create_verb = {
    .name = "create",
    .summary = "Make a token",
    .operands = "[NAME]",
    .description = "Prints only the token, which cannot be shown again. NAME says what it is for.",
    .synonyms = "add new",
    .flags = FLAGS({"user", "USER", "For this user (administrators only)", .key = "user"},
                   {"expires", "DURATION", "Such as 30d; by default never", .key = "expires"}),
    .examples =
        EXAMPLES({"For a script", "export BERTH_TOKEN=$(berth token create ci --expires 30d)"}),
    .run = create,
};

static const Command ls_verb = {
    .name = "ls",
    .summary = "List your tokens",
    .synonyms = "list",
    .flags = FLAGS({"user", "USER", "This user's (administrators only)", .key = "user"}, JSON_FLAG),
    .examples = EXAMPLES({"Find a token's id", "berth token ls"}),
    .run = resource_list,
    .resource = &tokens,
};

static const Command rm_verb = {
    RM_VERB(tokens),
    .summary = "Revoke tokens, by their ids",
    .operands = "ID...",
    .examples = EXAMPLES({"Revoke the one on a lost laptop", "berth token rm 4"}),
};

const Command token_command = {
    .name = "token",
    .summary = "Make and revoke tokens for the API",
    .verbs = VERBS(&create_verb, &ls_verb, &rm_verb),
};
