/* The verbs that show services and their past. */
#include "cli/commands/service/verbs.h"
#include "cli/pages.h"
#include "cli/resource.h"

/* As the caller has to give it. */
static void cell_name(GString *cell, const json_t *service, const char *key)
{
    if (g_strcmp0(json_get_text(service, "access"), "use") == 0) {
        cell_value(cell, service, "user");
        g_string_append_c(cell, '/');
    }
    cell_value(cell, service, key);
}

static void cell_ready(GString *cell, const json_t *service, const char *key)
{
    g_string_append_printf(cell, "%" PRId64 "/%" PRId64, json_get_integer(service, key),
                           json_get_integer(service, "wanted"));
}

static void cell_scaling(GString *cell, const json_t *service, const char *key)
{
    int64_t min = json_get_integer(service, key), max = json_get_integer(service, "max_replicas");
    if (min < max) {
        g_string_append_printf(
            cell, "%" PRId64 " to %" PRId64 " replicas, for %" PRId64 " requests each; down after ",
            min, max, json_get_integer(service, "concurrency"));
        cell_append_duration(cell, json_get_integer(service, "scale_down_after_s"));
    }
}

static void cell_of_spec(GString *cell, const json_t *service, const char *key)
{
    cell_value(cell, json_object_get(service, "spec"), key);
}

static void cell_command(GString *cell, const json_t *service, const char *key)
{
    cell_words(cell, json_object_get(service, "spec"), key);
}

/* clang-format off */
#define STATE_COLUMN {"state", "state", .coloured = true}
#define SERVICE_COLUMNS                                                                            \
    STATE_COLUMN, {"ready", "ready", cell_ready}, {"model", "model"},                              \
    {"revision", "revision"}, {"url", "url"}, {"note", "reason"}
/* clang-format on */

static bool print_list(Cli *cli, const char *path, const Column *columns, size_t limit,
                       GError **error)
{
    g_autoptr(json_t) items = pages_collect(cli, path, limit, error);
    if (items) {
        resource_print_rows(cli, columns, items, true);
    }
    return items;
}

static bool list(Cli *cli, GError **error)
{
    const char *own =
        arguments_have(cli->arguments, "shared") ? "/services?shared=true" : "/services";
    return arguments_have(cli->arguments, "all")
               ? print_list(cli, "/services?all=true",
                            COLUMNS({"user", "user"}, {"name", "name"}, SERVICE_COLUMNS), 0, error)
               : print_list(cli, own, COLUMNS({"name", "name", cell_name}, SERVICE_COLUMNS), 0,
                            error);
}

static void print_traffic(Cli *cli)
{
    g_autofree char *path = service_path(cli, "/traffic");
    g_autoptr(json_t) traffic = api_get(cli, path, NULL);
    const json_t *total = json_object_get(traffic, "total");
    if (json_get_integer(total, "requests") > 0) {
        printf("\nRequests in the last hour: %" PRId64 ", of which %" PRId64
               " failed; half within %.4g ms, and 99%% within %.5g ms\n",
               json_get_integer(total, "requests"), json_get_integer(total, "errors"),
               json_number_value(json_object_get(total, "p50_ms")),
               json_number_value(json_object_get(total, "p99_ms")));
    }
}

static bool show(Cli *cli, GError **error)
{
    g_autofree char *path = service_path(cli, "");
    g_autoptr(json_t) service = api_get(cli, path, error);
    if (!service) {
        return false;
    }
    if (arguments_have(cli->arguments, "json")) {
        print_json(service);
        return true;
    }
    table_print_record(
        COLUMNS({"name", "name"}, SERVICE_COLUMNS, {"user", "user"}, {"everybody's", "public"},
                {"shared with", "shares", cell_share_list},
                {"scales", "min_replicas", cell_scaling}, {"preset", "preset"},
                {"arguments", "args", cell_command}, {"command", "command", cell_command},
                {"port", "port", cell_of_spec}, {"image", "image"}, {"gpus", "gpus", cell_of_spec},
                {"cpus", "cpus", cell_of_spec}, {"memory", "memory", cell_of_spec},
                {"stops", "stops_at", cell_time}, {"created", "created_at", cell_time}),
        service);
    const json_t *replicas = json_object_get(service, "replicas");
    table_print_section(COLUMNS({"job", "job"}, {"revision", "revision"}, STATE_COLUMN,
                                {"requests", "requests"}, {"node", "node"},
                                {"age", "started_at", cell_age}, {"note", "reason"}),
                        replicas, false);
    print_traffic(cli);
    return true;
}

static void cell_change(GString *cell, const json_t *revision, const char *key)
{
    cell_value(cell, revision, key);
    g_string_append(cell, json_has_value(revision, "reason") ? "; " : "");
    cell_value(cell, revision, "reason");
}

static void cell_model(GString *cell, const json_t *revision, const char *key)
{
    cell_value(cell, revision, key);
    g_string_append(cell, json_get_bool(revision, "model_removed") ? " (removed)" : "");
}

static bool history(Cli *cli, GError **error)
{
    g_autofree char *path = service_path(cli, "/revisions");
    return print_list(cli, path,
                      COLUMNS({"revision", "number"}, STATE_COLUMN,
                              {"made", "created_at", cell_time}, {"by", "author"},
                              {"model", "model", cell_model}, {"note", "note", cell_change}),
                      0, error);
}

static bool events(Cli *cli, GError **error)
{
    g_autofree char *path = service_path(cli, "/events");
    return print_list(cli, path, COLUMNS({"time", "at", cell_time}, {"event", "message"}),
                      arguments_number(cli->arguments, "limit", 50), error);
}

static bool tokens(Cli *cli, GError **error)
{
    g_autofree char *path = service_path(cli, "/tokens");
    return print_list(cli, path,
                      COLUMNS({"id", "id"}, {"created", "created_at", cell_time},
                              {"expires", "expires_at", cell_time}, {"name", "name"},
                              {"guest", "guest"}),
                      0, error);
}

const Command service_ls_verb = {
    .name = "ls",
    .summary = "List your services",
    .synonyms = "list",
    .flags = FLAGS({"all", NULL, "For an administrator, everybody's", 'a'},
                   {"shared", NULL, "Also those that are shared with you"}, JSON_FLAG),
    .examples = EXAMPLES({"With their URLs", "berth service ls"}),
    .run = list,
};

const Command service_show_verb = {
    .name = "show",
    .summary = "Show a service, its replicas and its requests",
    .operands = "SERVICE",
    .synonyms = "get describe inspect status url",
    .flags = FLAGS(JSON_FLAG),
    .examples = EXAMPLES({"Its URL", "url=$(berth service show digits --json | jq -r .url)"}),
    .run = show,
};

const Command service_history_verb = {
    .name = "history",
    .summary = "List a service's revisions, the newest first",
    .operands = "SERVICE",
    .synonyms = "revisions versions",
    .flags = FLAGS(JSON_FLAG),
    .examples = EXAMPLES({"What could it go back to?", "berth service history digits"}),
    .run = history,
};

const Command service_events_verb = {
    .name = "events",
    .summary = "List what has happened to a service, the newest first",
    .operands = "SERVICE",
    .flags = FLAGS({"limit", "N", "At most this many; 50 by default, and 0 for all"}, JSON_FLAG),
    .examples = EXAMPLES({"When did it scale?", "berth service events digits"}),
    .run = events,
};

const Command service_tokens_verb = {
    .name = "tokens",
    .summary = "List a service's tokens",
    .operands = "SERVICE",
    .flags = FLAGS(JSON_FLAG),
    .examples = EXAMPLES({"Find a token's id", "berth service tokens digits"}),
    .run = tokens,
};
