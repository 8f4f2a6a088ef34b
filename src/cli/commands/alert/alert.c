#include "cli/commands/alert/verbs.h"
#include "cli/commands/all.h"
#include "cli/pages.h"
#include "cli/resource.h"

enum {
    SHOWN_USUALLY = 50
};

static const Column *const alert_columns =
    COLUMNS({"since", "started_at", cell_time}, {"state", "state"}, {"severity", "severity"},
            {"rule", "rule"}, {"subject", "subject"}, {"message", "message"});

static void cell_first_line(GString *cell, const json_t *notice, const char *key)
{
    g_auto(GStrv) lines = g_strsplit(json_get_text(notice, key) ?: "", "\n", 2);
    text_append_clean(cell, lines[0] ?: "");
}

static const Column *const notice_columns =
    COLUMNS({"time", "at", cell_time}, {"read", "read"}, {"subject", "subject"},
            {"detail", "body", cell_first_line});

/* Returns what it has printed. */
static json_t *print_newest(Cli *cli, const char *path, const Column *columns, int64_t usual_limit,
                            GError **error)
{
    int64_t limit = arguments_number(cli->arguments, "limit", usual_limit);
    json_t *items = pages_collect(cli, path, limit, error);
    if (items) {
        resource_print_rows(cli, columns, items, false);
    }
    return items;
}

static bool list(Cli *cli, GError **error)
{
    bool all = arguments_have(cli->arguments, "all");
    g_autoptr(GString) path = g_string_new("/alerts");
    api_add_query(path, "all", all ? "true" : NULL);
    api_add_query(path, "rule", arguments_value(cli->arguments, "rule"));
    g_autoptr(json_t) shown =
        print_newest(cli, path->str, alert_columns, all ? SHOWN_USUALLY : 0, error);
    return shown;
}

static bool show_inbox(Cli *cli, GError **error)
{
    const char *path = arguments_have(cli->arguments, "all") ? "/notices" : "/notices?unread=true";
    g_autoptr(json_t) shown = print_newest(cli, path, notice_columns, SHOWN_USUALLY, error);
    return shown;
}

static bool mark_read(Cli *cli, GError **error)
{
    g_autoptr(json_t) body = json_object();
    return api_change(cli, "POST", "/notices/read", body, error);
}

/* The kinds that are muted once the flags have been applied, in their order. */
static json_t *amend_muted(const Arguments *arguments, const json_t *inbox)
{
    json_t *muted = json_deep_copy(json_object_get(inbox, "muted"));
    for (guint i = 0; i < arguments->flags->len; i++) {
        const GivenFlag *given = &g_array_index(arguments->flags, GivenFlag, i);
        for (size_t at = json_array_size(muted); at-- > 0;) {
            if (g_strcmp0(json_string_value(json_array_get(muted, at)), given->value) == 0) {
                json_array_remove(muted, at);
            }
        }
        if (g_str_equal(given->flag->name, "mute")) {
            json_array_append_new(muted, json_string(given->value));
        }
    }
    return muted;
}

static bool set_mail(Cli *cli, GError **error)
{
    const Arguments *arguments = cli->arguments;
    g_autoptr(json_t) inbox = api_get(cli, "/inbox", error);
    if (inbox && (arguments_have(arguments, "mute") || arguments_have(arguments, "unmute"))) {
        g_autoptr(json_t) body = json_pack("{so}", "muted", amend_muted(arguments, inbox));
        json_decref(inbox);
        inbox = api_call(cli, "PATCH", "/inbox", body, error);
    }
    if (inbox && arguments_have(arguments, "json")) {
        print_json(inbox);
    } else if (inbox) {
        table_print_record(
            COLUMNS({"address", "email"}, {"muted", "muted"}, {"not sent", "mail_problem"}), inbox);
    }
    return inbox;
}

static const Command ls_verb = {
    .name = "ls",
    .summary = "List the alerts that are firing",
    .description = "Members see those about their own jobs.",
    .synonyms = "list history",
    .flags = FLAGS({"all", NULL, "Those that are over too", 'a'},
                   {"rule", "NAME", "Only those of this rule"},
                   {"limit", "N", "At most this many; with --all, 50 by default"}, JSON_FLAG),
    .examples = EXAMPLES({"What is wrong now?", "berth alert ls"},
                         {"Which cards have been hot?", "berth alert ls --all --rule gpu-hot"}),
    .run = list,
};

static const Command inbox_verb = {
    .name = "inbox",
    .summary = "List your unread notices, newest first",
    .synonyms = "notices notifications",
    .flags = FLAGS({"all", NULL, "Those that you have read too", 'a'},
                   {"limit", "N", "At most this many; 50 by default"}, JSON_FLAG),
    .examples = EXAMPLES({"What has happened?", "berth alert inbox"}),
    .run = show_inbox,
};

static const Command read_verb = {
    .name = "read",
    .summary = "Mark all your notices as read",
    .examples = EXAMPLES({"Empty the inbox", "berth alert read"}),
    .run = mark_read,
};

static const Command mail_verb = {
    .name = "mail",
    .summary = "Show or choose which notices you get by mail",
    .description = "Your address is set with \"berth user set --email\".",
    .synonyms = "email",
    .flags = FLAGS({"mute", NOTICE_KINDS, "Send no mail of this kind", 0, true},
                   {"unmute", NOTICE_KINDS, "Send it again", 0, true}, JSON_FLAG),
    .examples = EXAMPLES({"No mail for jobs that go well", "berth alert mail --mute job_ended"}),
    .run = set_mail,
};

const Command alert_command = {
    .name = "alert",
    .summary = "See alerts and notices, and choose how you hear of them",
    .synonyms = "notice notify notification",
    .verbs = VERBS(&ls_verb, &inbox_verb, &read_verb, &mail_verb, &alert_webhook_verb,
                   &alert_rule_verb, &alert_silence_verb),
};
