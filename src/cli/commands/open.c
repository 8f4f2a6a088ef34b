/* `berth open` and `berth env open`. */
#include "cli/browser.h"
#include "cli/commands/all.h"
#include "cli/commands/env/verbs.h"
#include "cli/environment.h"
#include "cli/job.h"

/* Asks until the app is ready, and says meanwhile what it waits for. */
static json_t *await_app(Cli *cli, int64_t job, const char *app, GError **error)
{
    g_autofree char *route = api_path("/jobs/%" PRId64 "/apps/%s?wait=2", job, app);
    g_autoptr(GString) path = g_string_new(route);
    api_add_query(path, "worker", arguments_value(cli->arguments, "worker"));
    api_add_query(path, "path", arguments_value(cli->arguments, "path"));
    g_autofree char *said = NULL;
    for (;;) {
        g_autoptr(json_t) opened = api_call(cli, "POST", path->str, NULL, error);
        const char *waiting = json_get_text(opened, "waiting");
        if (!waiting) {
            return g_steal_pointer(&opened);
        }
        if (g_strcmp0(waiting, said) != 0) {
            say("Waiting: %s.", waiting);
            g_free(said);
            said = g_strdup(waiting);
        }
    }
}

static bool open_app(Cli *cli, int64_t job, const char *usual_app, GError **error)
{
    g_autoptr(json_t) opened =
        await_app(cli, job, arguments_operand(cli->arguments, 1) ?: usual_app, error);
    if (opened && arguments_have(cli->arguments, "json")) {
        print_json(opened);
    } else if (opened) {
        browser_offer_link(cli, json_get_text(opened, "link") ?: "");
    }
    return opened;
}

static bool open_in_job(Cli *cli, GError **error)
{
    int64_t job = 0;
    return job_find(cli, arguments_operand(cli->arguments, 0), &job, error) &&
           open_app(cli, job, "tensorboard", error);
}

static bool open_in_environment(Cli *cli, GError **error)
{
    g_autoptr(json_t) environment =
        environment_get_running(cli, arguments_operand(cli->arguments, 0), error);
    return environment && open_app(cli, json_get_integer(environment, "job"), "jupyter", error);
}

/* clang-format off */
#define OPEN_FLAGS {"path", "PATH", "Where in the app the link leads"}, NO_BROWSER_FLAG, JSON_FLAG
/* clang-format on */

#define ABOUT_APPS                                                                                 \
    "APP is jupyter, code, tensorboard, one that your site has added, or the number of a port "    \
    "on which a program of yours listens.\n"                                                       \
    "Prints a link that signs a browser in as you, once, within five minutes. With --json, "       \
    "\"url\" is where a program can send your token instead."

const Command open_command = {
    .name = "open",
    .summary = "Open TensorBoard on a job's files, or another web app in it",
    .operands = "JOB [APP]",
    .description = "TensorBoard also opens once the job has ended. " ABOUT_APPS,
    .synonyms = "tensorboard port-forward",
    .flags = FLAGS({"worker", "N", "In this worker, instead of worker 0"}, OPEN_FLAGS),
    .examples = EXAMPLES({"TensorBoard", "berth open 12"},
                         {"A dashboard that the job serves", "berth open 12 8265"}),
    .run = open_in_job,
};

const Command env_open_verb = {
    .name = "open",
    .summary = "Open JupyterLab, VS Code or another web app in an environment",
    .operands = "ENV [APP]",
    .description = ABOUT_APPS,
    .synonyms = "jupyter notebook code",
    .flags = FLAGS(OPEN_FLAGS),
    .examples =
        EXAMPLES({"JupyterLab", "berth env open dev"}, {"VS Code", "berth env open dev code"},
                 {"Your own server", "berth env open dev 8000"}),
    .run = open_in_environment,
};
