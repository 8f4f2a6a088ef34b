/* The verbs that take an environment's settings: create, recreate and set. */
#include "cli/commands/env/verbs.h"
#include "cli/environment.h"
#include "cli/job.h"
#include "cli/resource.h"
#include "cli/submit.h"

/* clang-format off */
#define SETTINGS_FLAGS                                                                             \
    {"file", "FILE", "The settings, in YAML or JSON; - is stdin. Flags win over it", 'f'},         \
    RESOURCE_FLAGS,                                                                                \
    {"time", "DURATION", "Stop this long after each start, such as 8h", .key = "time"},            \
    VARIABLE_FLAGS,                                                                                \
    MOUNT_FLAGS,                                                                                   \
    {"workdir", "DIR", "Work in this shared folder, instead of your home", .key = "workdir"},      \
    ENV_DETACH_FLAG
/* clang-format on */

static json_t *read_body(Cli *cli, Draft *draft, GError **error)
{
    JobSpec *spec = draft->spec;
    if (spec->workdir) {
        g_autofree char *given = spec->workdir;
        spec->workdir = draft_resolve(draft, "workdir", given);
    }
    if (!submit_send_image(cli, draft, error)) {
        return NULL;
    }
    json_t *body = draft_to_json(draft);
    json_object_del(body, "name");
    return body;
}

static json_t *send_settings(Cli *cli, const Draft *draft, const char *method, const char *path,
                             const json_t *body, GError **error)
{
    const HttpCall call = {method, path, body, .patience_s = API_SLOW_S};
    GError *problem = NULL;
    json_t *environment = api_ask(cli, &call, &problem);
    if (!environment) {
        draft_blame(draft, problem);
        g_propagate_error(error, problem);
    }
    return environment;
}

static bool create_from(Cli *cli, const char *origin, GError **error)
{
    const char *name = arguments_operand(cli->arguments, 0);
    g_autoptr(Draft) draft = draft_read(cli->arguments, error);
    g_autoptr(json_t) body = draft ? read_body(cli, draft, error) : NULL;
    if (!body) {
        return false;
    }
    json_object_set_new(body, "name", json_text(name));
    json_object_set_new(body, "from", json_text(origin));
    g_autoptr(json_t) environment = send_settings(cli, draft, "POST", "/environments", body, error);
    if (!environment || !env_conclude_start(cli, environment, error)) {
        return false;
    }
    say("Enter it with \"berth env exec %s\", or open a notebook with \"berth env open %s\".", name,
        name);
    return true;
}

static bool create(Cli *cli, GError **error)
{
    return create_from(cli, arguments_value(cli->arguments, "from"), error);
}

static bool recreate(Cli *cli, GError **error)
{
    return create_from(cli, arguments_operand(cli->arguments, 0), error);
}

static bool tell_outcome(Cli *cli, const json_t *before, const json_t *after, GError **error)
{
    const char *name = json_get_text(after, "name");
    if (json_get_integer(after, "job") != json_get_integer(before, "job")) {
        say("Environment %s restarts, as that change needs.", name);
        return env_conclude_start(cli, after, error);
    }
    bool later = json_get_bool(after, "needs_restart") || !job_is(after, "running");
    say(later ? "Changed environment %s, from its next start." : "Changed environment %s.", name);
    return true;
}

static bool set(Cli *cli, GError **error)
{
    const Arguments *arguments = cli->arguments;
    const char *name = arguments_operand(arguments, 0);
    g_autoptr(Draft) draft = arguments_exclude(arguments, "restart", "later", error)
                                 ? draft_read(arguments, error)
                                 : NULL;
    g_autoptr(json_t) before = draft ? environment_get(cli, name, error) : NULL;
    g_autoptr(json_t) body = before ? read_body(cli, draft, error) : NULL;
    if (!body || !resource_add_unset(arguments, body, error)) {
        return false;
    }
    g_autofree char *path = api_path("/environments/%s?restart=%s", name,
                                     arguments_have(arguments, "restart") ? "always"
                                     : arguments_have(arguments, "later") ? "later"
                                                                          : "needed");
    g_autoptr(json_t) after = send_settings(cli, draft, "PATCH", path, body, error);
    return after && tell_outcome(cli, before, after, error);
}

const Command env_create_verb = {
    .name = "create",
    .summary = "Make an environment and start it",
    .operands = "NAME",
    .description = "Returns once it is ready. Ctrl-C leaves it waiting in the queue.",
    .synonyms = "new add",
    .flags = FLAGS(SETTINGS_FLAGS,
                   {"from", "ENV", "Start as a copy of this one, or of a snapshot: NAME@SNAPSHOT"}),
    .examples = EXAMPLES({"A quarter of a GPU", "berth env create dev --gpus 0.25 --memory 16G"},
                         {"Try something on a copy", "berth env create trial --from dev"}),
    .run = create,
};

const Command env_recreate_verb = {
    .name = "recreate",
    .summary = "Bring back an environment that was removed",
    .operands = "NAME",
    .description =
        "It gets the settings and the image that it had. For a week after its removal it "
        "also gets what was installed, and its snapshots.",
    .synonyms = "undelete",
    .flags = FLAGS(SETTINGS_FLAGS),
    .examples = EXAMPLES({"Which are there?", "berth env ls --removed"},
                         {"As it was", "berth env recreate dev"}),
    .run = recreate,
};

const Command env_set_verb = {
    .name = "set",
    .summary = "Change an environment's resources, image or variables",
    .operands = "ENV",
    .description =
        "CPUs and memory change while it runs. Anything else restarts it, which ends its "
        "processes and keeps its files.",
    .synonyms = "update resize edit",
    .flags = FLAGS(SETTINGS_FLAGS, UNSET_FLAG,
                   {"restart", NULL, "Restart even for CPUs and memory, so that it can move"},
                   {"later", NULL, "Change nothing until its next start"}),
    .examples = EXAMPLES({"More memory, with no restart", "berth env set dev --memory 64G"},
                         {"Give the GPU back", "berth env set dev --gpus 0"}),
    .run = set,
};
