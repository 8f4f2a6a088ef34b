#include "base/clock.h"
#include "cli/commands/all.h"
#include "cli/local_time.h"
#include "cli/resource.h"

static const Resource windows = {
    "maintenance window",
    "/windows",
    COLUMNS({"name", "name"}, {"start", "start", cell_time}, {"end", "end", cell_time},
            {"nodes", "nodes", cell_list_or_all}),
};

/* Moves *time_ms on to the flag's time, which goes into the body under the flag's name. */
static bool add_time(const Arguments *arguments, const char *flag, int64_t *time_ms, json_t *body,
                     GError **error)
{
    const char *text = arguments_value(arguments, flag);
    if (!text) {
        return fail_usage(error, "--%s is missing", flag);
    }
    g_autoptr(GError) problem = NULL;
    if (!local_time_parse(text, *time_ms, time_ms, &problem)) {
        return fail_usage(error, "--%s: %s", flag, problem->message);
    }
    json_object_set_new(body, flag, json_time(*time_ms));
    return true;
}

static bool create(Cli *cli, GError **error)
{
    g_autoptr(json_t) body = arguments_to_json(cli->arguments);
    int64_t time_ms = clock_now_ms();
    return add_time(cli->arguments, "start", &time_ms, body, error) &&
           add_time(cli->arguments, "end", &time_ms, body, error) &&
           resource_create_from(cli, body, error);
}

static const Command create_verb = {
    .name = "create",
    .summary = "Plan a maintenance window",
    .operands = "NAME",
    .description = "For administrators. A job that could run into the window waits until its end. "
                   "Times are local, unless they name a zone.",
    .synonyms = "add new",
    .flags = FLAGS({"start", "TIME", "Such as 20:00, \"2030-01-31 09:00\", or 2h from now"},
                   {"end", "TIME", "The same, or a length such as 4h"},
                   {"node", "NODE", "Only this node; by default all", 0, true, "nodes"}),
    .examples =
        EXAMPLES({"Four hours tonight", "berth maintenance create drivers --start 20:00 --end 4h"}),
    .run = create,
    .resource = &windows,
};

static const Command ls_verb = {
    LS_VERB(windows),
    .summary = "List maintenance windows",
    .examples = EXAMPLES({"When is the next one?", "berth maintenance ls"}),
};

static const Command rm_verb = {
    RM_VERB(windows),
    .summary = "Cancel maintenance windows, or end them early",
    .operands = "NAME...",
    .description = "For administrators.",
    .examples = EXAMPLES({"The work is done", "berth maintenance rm drivers"}),
};

const Command maintenance_command = {
    .name = "maintenance",
    .summary = "Plan times in which no job runs",
    .synonyms = "window downtime",
    .verbs = VERBS(&create_verb, &ls_verb, &rm_verb),
};
