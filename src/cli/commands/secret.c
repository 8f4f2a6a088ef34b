#include "base/file.h"
#include "base/units.h"
#include "cli/commands/all.h"
#include "cli/pages.h"
#include "cli/prompt.h"
#include "cli/resource.h"
#include "spec/variables.h"

#include <string.h>
#include <unistd.h>

#define VALUE_BYTES_MAX (64 * KIB)

static const Resource secrets = {
    "secret",
    "/secrets",
    COLUMNS({"name", "name"}, {"updated", "updated_at", cell_time}),
};

static bool check_name(const char *name, GError **error)
{
    if (strchr(name, '=')) {
        return fail_usage(error, "give only the name: other users can see a command line, so the "
                                 "value comes from a prompt, stdin or --from-file");
    }
    g_autoptr(GError) problem = NULL;
    return variable_check_name(name, &problem) || fail_usage(error, "%s", problem->message);
}

static char *read_value(const Arguments *arguments, GError **error)
{
    const char *file = arguments_value(arguments, "from-file");
    if (!file && isatty(STDIN_FILENO)) {
        return prompt_hidden("Value: ", error);
    }
    size_t size = 0;
    g_autofree char *value = file ? file_read(file, VALUE_BYTES_MAX, &size, error)
                                  : input_read(VALUE_BYTES_MAX, &size, error);
    if (!value) {
        return NULL;
    }
    if (strlen(value) != size) {
        error_set(error, ERROR_INVALID, "a variable cannot hold binary data; store it as base64");
        return NULL;
    }
    value[size - g_str_has_suffix(value, "\n") - g_str_has_suffix(value, "\r\n")] = '\0';
    return g_strdup(value + byte_order_mark_size(value));
}

static bool store(Cli *cli, const char *name, GError **error)
{
    g_autofree char *value = read_value(cli->arguments, error);
    if (!value) {
        return false;
    }
    if (!*value || !g_utf8_validate(value, -1, NULL)) {
        return fail(error, ERROR_INVALID, "the value is %s; nothing was stored",
                    *value ? "not UTF-8 text" : "empty");
    }
    g_autofree char *path = api_path("/secrets/%s", name);
    g_autoptr(json_t) body = json_pack("{ss}", "value", value);
    if (!api_change(cli, "PUT", path, body, error)) {
        return false;
    }
    say("Stored secret %s. A job gets it with --secret %s.", name, name);
    return true;
}

static bool create(Cli *cli, GError **error)
{
    const char *name = arguments_operand(cli->arguments, 0);
    g_autoptr(json_t) all =
        check_name(name, error) ? pages_collect(cli, secrets.path, 0, error) : NULL;
    for (size_t i = 0; i < json_array_size(all); i++) {
        if (g_strcmp0(json_get_text(json_array_get(all, i), "name"), name) == 0) {
            return fail(error, ERROR_CONFLICT,
                        "secret %s exists; \"berth secret set %s\" replaces it", name, name);
        }
    }
    return all && store(cli, name, error);
}

static bool set(Cli *cli, GError **error)
{
    const char *name = arguments_operand(cli->arguments, 0);
    return check_name(name, error) && api_info(cli, error) && store(cli, name, error);
}

static const Flag value_flags[] = {{"from-file", "FILE", "Read the value from this file"}, {0}};

static const Command create_verb = {
    .name = "create",
    .summary = "Store a new secret",
    .operands = "NAME",
    .description =
        "NAME is the variable that jobs get. The value comes from a hidden prompt, stdin "
        "or a file, less one closing line break.",
    .synonyms = "add new",
    .flags = value_flags,
    .examples = EXAMPLES({"Paste it at the prompt", "berth secret create HF_TOKEN"}),
    .run = create,
};

static const Command set_verb = {
    .name = "set",
    .summary = "Store a secret, replacing any of that name",
    .operands = "SECRET",
    .description = "Attempts that start from now on get the new value.",
    .synonyms = "update",
    .flags = value_flags,
    .examples = EXAMPLES({"From a file", "berth secret set WANDB_API_KEY --from-file key.txt"}),
    .run = set,
};

static const Command ls_verb = {
    LS_VERB(secrets),
    .summary = "List the names of your secrets",
    .examples = EXAMPLES({"What can --secret name?", "berth secret ls"}),
};

static const Command rm_verb = {
    RM_VERB(secrets),
    .summary = "Remove secrets",
    .operands = "SECRET...",
    .examples = EXAMPLES({"Remove one", "berth secret rm HF_TOKEN"}),
};

const Command secret_command = {
    .name = "secret",
    .summary = "Store tokens and passwords for your jobs",
    .description = "Secrets are stored encrypted. No command shows a value again.",
    .verbs = VERBS(&create_verb, &set_verb, &ls_verb, &rm_verb),
};
