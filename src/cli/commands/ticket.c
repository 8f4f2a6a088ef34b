#include "cli/commands/all.h"
#include "cli/output.h"
#include "cli/resource.h"

#include <inttypes.h>

/* "quota for user ann: max-gpus 6 (now 4)". The limits have the names of their flags. */
static void cell_request(GString *cell, const json_t *ticket, const char *key)
{
    json_t *request = json_object_get(ticket, key), *now = NULL;
    json_t *limits = json_object_get(ticket, "present_limits");
    cell_value(cell, request, "kind");
    g_string_append(cell, g_str_equal(cell->str, "urgent") ? " priority" : "");
    static const char *const places[][2] = {
        {"user", "for"}, {"group", "for"}, {"pool", "in"}, {"volume", "in"}};
    for (size_t i = 0; i < G_N_ELEMENTS(places); i++) {
        if (json_has_value(request, places[i][0])) {
            g_string_append_printf(cell, " %s %s ", places[i][1], places[i][0]);
            cell_value(cell, request, places[i][0]);
        }
    }
    const char *name = NULL, *separator = ": ";
    json_object_foreach (limits, name, now) {
        g_autofree char *flag = g_strdelimit(g_strdup(name), "_", '-');
        text_append_clean(g_string_append(cell, separator), flag);
        cell_value(g_string_append_c(cell, ' '), request, name);
        cell_value(g_string_append(cell, json_is_null(now) ? " (now not set" : " (now "), limits,
                   name);
        g_string_append_c(cell, ')');
        separator = ", ";
    }
}

static const Resource tickets = {
    "ticket",
    "/tickets",
    COLUMNS({"id", "id"}, {"state", "state"}, {"user", "user"}, {"assignee", "assignee"},
            {"updated", "updated_at", cell_time}, {"title", "title"}),
    COLUMNS({"id", "id"}, {"title", "title"}, {"state", "state"}, {"user", "user"},
            {"assignee", "assignee"}, {"job", "job"}, {"asks for", "request", cell_request}),
};

static json_t *read_request(const Arguments *arguments)
{
    json_t *request = arguments_to_json(arguments);
    bool is_storage = json_has_value(request, "volume") || json_has_value(request, "max_size") ||
                      json_has_value(request, "max_files");
    const char *kind = arguments_have(arguments, "urgent") ? "urgent"
                       : is_storage                        ? "storage"
                                                           : "quota";
    if (json_object_size(request) == 0 && !arguments_have(arguments, "urgent")) {
        json_decref(request);
        return json_null();
    }
    if (is_storage && !json_has_value(request, "volume")) {
        json_object_set_new(request, "volume", json_string("home"));
    }
    json_object_set_new(request, "kind", json_string(kind));
    return request;
}

static bool open_one(Cli *cli, GError **error)
{
    const Arguments *arguments = cli->arguments;
    g_autoptr(json_t) body =
        json_pack("{so so so so}", "title", json_text(arguments_operand(arguments, 0)), "text",
                  json_text(arguments_value(arguments, "message")), "job",
                  json_integer_or_null(arguments_number(arguments, "job", 0)), "request",
                  read_request(arguments));
    g_autoptr(json_t) ticket = api_call(cli, "POST", "/tickets", body, error);
    if (ticket) {
        printf("%" PRId64 "\n", json_get_integer(ticket, "id"));
    }
    return ticket;
}

static bool list(Cli *cli, GError **error)
{
    g_autoptr(GString) path =
        g_string_new(arguments_have(cli->arguments, "all") ? "/tickets?all=true" : "/tickets");
    api_add_query(path, "assignee", arguments_value(cli->arguments, "assignee"));
    return resource_list_at(cli, path->str, error);
}

static bool show(Cli *cli, GError **error)
{
    g_autofree char *path = api_path("/tickets/%s", arguments_operand(cli->arguments, 0));
    g_autoptr(json_t) ticket = api_get(cli, path, error);
    if (ticket) {
        resource_print(cli, ticket);
    }
    if (ticket && !arguments_have(cli->arguments, "json")) {
        table_print_section(
            COLUMNS({"time", "at", cell_time}, {"of the job", "kind"}, {"message", "message"}),
            json_object_get(json_object_get(ticket, "diagnostics"), "events"), true);
        table_print_section(COLUMNS({"time", "at", cell_time}, {"user", "user"}, {"state", "state"},
                                    {"comment", "text"}),
                            json_object_get(ticket, "comments"), true);
    }
    return ticket;
}

/* Takes over `body`. */
static bool change(Cli *cli, json_t *body, GError **error)
{
    g_autoptr(json_t) owned = body;
    g_autofree char *path = api_path("/tickets/%s", arguments_operand(cli->arguments, 0));
    g_autoptr(json_t) ticket = api_call(cli, "PATCH", path, owned, error);
    if (ticket) {
        say("Ticket %" PRId64 " is %s.", json_get_integer(ticket, "id"),
            json_get_text(ticket, "state"));
    }
    return ticket;
}

/* Each verb that is not named here only comments. */
static bool answer(Cli *cli, GError **error)
{
    static const char *const states[][2] = {{"approve", "approved"},
                                            {"decline", "declined"},
                                            {"close", "closed"},
                                            {"reopen", "open"},
                                            {"ask", "waiting"}};
    const char *state = NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(states); i++) {
        state = g_str_equal(states[i][0], cli->arguments->command->name) ? states[i][1] : state;
    }
    return change(cli,
                  json_pack("{ss? so}", "state", state, "text",
                            json_text(arguments_operand(cli->arguments, 1))),
                  error);
}

static bool assign(Cli *cli, GError **error)
{
    return change(
        cli, json_pack("{so}", "assignee", json_text(arguments_operand(cli->arguments, 1))), error);
}

static const Command open_verb = {
    .name = "open",
    .summary = "Ask the administrators for help, or for more",
    .operands = "TITLE",
    .synonyms = "create new",
    .flags =
        FLAGS({"message", "TEXT", "Say more", 'm'}, {"job", "N", "Attach this job's diagnostics"},
              {"max-gpus", "COUNT", "Ask for this quota", .key = "max_gpus"},
              {"max-cpus", "COUNT", "The same, of CPU cores", .key = "max_cpus"},
              {"max-memory", "SIZE", "The same, of memory", .key = "max_memory"},
              {"max-running", "N", "The same, of jobs at once", .key = "max_running"},
              {"group", "GROUP", "For this group, and not for yourself", .key = "group"},
              {"pool", "POOL", "In this pool", .key = "pool"},
              {"max-size", "SIZE", "Ask for this much storage", .key = "max_size"},
              {"max-files", "N", "The same, of files", .key = "max_files"},
              {"volume", "VOLUME", "In this volume, and not in your home", .key = "volume"},
              {"urgent", NULL, "Ask to be allowed the priority urgent"}),
    .examples = EXAMPLES({"About a failure", "berth ticket open 'It hangs' --job 12"},
                         {"For a deadline", "berth ticket open 'Paper due' --max-gpus 16"}),
    .run = open_one,
};

static const Command ls_verb = {
    .name = "ls",
    .summary = "List the tickets that are not settled",
    .flags =
        FLAGS({"all", NULL, "And the others"}, {"assignee", "USER", "Only this one's"}, JSON_FLAG),
    .examples = EXAMPLES({"What waits?", "berth ticket ls"}),
    .run = list,
    .resource = &tickets,
};

static const Command show_verb = {
    .name = "show",
    .summary = "Show a ticket with its comments",
    .operands = "TICKET",
    .flags = FLAGS(JSON_FLAG),
    .examples = EXAMPLES({"With all that was attached", "berth ticket show 3 --json"}),
    .run = show,
    .resource = &tickets,
};

#define ANSWER(verb, words, what, example)                                                         \
    &(const Command)                                                                               \
    {                                                                                              \
        .name = (verb), .summary = (what), .operands = (words), .run = answer,                     \
        .examples = EXAMPLES({"With a comment", "berth ticket " verb " 3 '" example "'"})          \
    }

static const Command assign_verb = {
    .name = "assign",
    .summary = "Give a ticket to an administrator, or to nobody",
    .operands = "TICKET [USER]",
    .examples = EXAMPLES({"Take it", "berth ticket assign 3 admin"}),
    .run = assign,
};

const Command ticket_command = {
    .name = "ticket",
    .summary = "Ask for help, quota, storage or urgent priority",
    .verbs = VERBS(&open_verb, &ls_verb, &show_verb,
                   ANSWER("comment", "TICKET TEXT", "Add a comment", "It happened again"),
                   ANSWER("ask", "TICKET TEXT", "Comment, and wait for the user", "Which job?"),
                   &assign_verb,
                   ANSWER("approve", "TICKET [TEXT]", "Give what it asks for", "Until May"),
                   ANSWER("decline", "TICKET [TEXT]", "Refuse what it asks for", "Not now"),
                   ANSWER("close", "TICKET [TEXT]", "Close a ticket", "Mended"),
                   ANSWER("reopen", "TICKET [TEXT]", "Open it again", "It is back")),
};
