#include "base/file.h"
#include "base/units.h"
#include "cli/commands/alert/verbs.h"
#include "cli/resource.h"

static const Resource webhooks = {
    "webhook",
    "/webhooks",
    COLUMNS({"name", "name"}, {"format", "format"}, {"host", "host"}, {"signed", "signed"},
            {"kinds", "kinds", cell_list_or_all}, {"delivered", "delivered_at", cell_time},
            {"waiting", "waiting"}, {"problem", "problem"}),
};

/* Other users can see a command line, so these flags name files. The text takes the name's place.
 */
static bool read_files(json_t *body, GError **error)
{
    static const char *const keys[] = {"secret", "authorization"};
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++) {
        const char *file = json_get_text(body, keys[i]);
        g_autofree char *text = file ? file_read(file, 4 * KIB, NULL, error) : NULL;
        if (text) {
            json_object_set_new(body, keys[i], json_text(g_strstrip(text)));
        } else if (file) {
            return false;
        }
    }
    return true;
}

static bool create(Cli *cli, GError **error)
{
    g_autoptr(json_t) body = arguments_to_json(cli->arguments);
    return read_files(body, error) && resource_create_from(cli, body, error);
}

static bool change(Cli *cli, GError **error)
{
    g_autoptr(json_t) body = resource_read_changes(cli->arguments, error);
    return body && read_files(body, error) && resource_change_from(cli, body, error);
}

static bool send_test(Cli *cli, GError **error)
{
    g_autofree char *path = api_path("/webhooks/%s/test", arguments_operand(cli->arguments, 0));
    if (!api_change(cli, "POST", path, NULL, error)) {
        return false;
    }
    say("The receiver took the message.");
    return true;
}

/* clang-format off */
#define WEBHOOK_FLAGS \
    {"url", "URL", "Where to post", .key = "url"}, \
    {"format", "json|slack|feishu|dingtalk|wecom|sms", "By default json", .key = "format"}, \
    {"kind", NOTICE_KINDS, "Only these notices; by default all", 0, true, "kinds"}, \
    {"secret-file", "FILE", "Sign with the secret in this file", .key = "secret"}, \
    {"authorization-file", "FILE", "Send this file's line as the Authorization header", .key = "authorization"}, \
    {"to", "NUMBER", "For sms: the phone number", .key = "to"}, \
    {"template", "TEXT", "For sms: JSON or a form, with {{to}} and {{text}}", .key = "template"}
/* clang-format on */

static const Command create_verb = {
    .name = "create",
    .summary = "Have your notices posted to a URL",
    .operands = "NAME",
    .description = "The URL and the secrets are stored encrypted, and are not shown again.",
    .synonyms = "add new",
    .flags = FLAGS(WEBHOOK_FLAGS),
    .examples =
        EXAMPLES({"Failures to Slack", "berth alert webhook create team --format slack "
                                       "--kind job_failed --url https://hooks.slack.com/PATH"}),
    .run = create,
    .resource = &webhooks,
};

static const Command set_verb = {
    .name = "set",
    .summary = "Change a webhook",
    .operands = "NAME",
    .description = "Messages that wait go by the new settings.",
    .synonyms = "update",
    .flags = FLAGS(WEBHOOK_FLAGS, UNSET_FLAG),
    .examples = EXAMPLES({"Send it everything", "berth alert webhook set team --unset kind"}),
    .run = change,
    .resource = &webhooks,
};

static const Command test_verb = {
    .name = "test",
    .summary = "Send a message now, and show how that went",
    .operands = "NAME",
    .examples = EXAMPLES({"Does it work?", "berth alert webhook test team"}),
    .run = send_test,
};

static const Command ls_verb = {
    LS_VERB(webhooks),
    .summary = "List your webhooks, and how delivery goes",
    .examples = EXAMPLES({"Is anything stuck?", "berth alert webhook ls"}),
};

static const Command rm_verb = {
    RM_VERB(webhooks),
    .summary = "Remove webhooks, with the messages that wait for them",
    .operands = "NAME...",
    .examples = EXAMPLES({"Remove one", "berth alert webhook rm team"}),
};

const Command alert_webhook_verb = {
    .name = "webhook",
    .summary = "Get notices in a chat, by SMS or in a program",
    .synonyms = "channel hook",
    .verbs = VERBS(&create_verb, &ls_verb, &set_verb, &test_verb, &rm_verb),
};
