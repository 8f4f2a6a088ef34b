/* The verbs that take a service's settings: create and set. */
#include "cli/commands/service/verbs.h"
#include "cli/resource.h"
#include "cli/submit.h"

/* clang-format off */
#define SETTINGS_FLAGS                                                                             \
    {"file", "FILE", "The settings, in YAML or JSON; - is stdin. Flags win over it", 'f'},         \
    {"model", "MODEL[:VERSION]", "The version or alias to serve, as it now is", .key = "model"},   \
    {"preset", "onnx|vllm|triton", "A ready server, to which COMMAND only adds; onnx by default",  \
     .key = "preset"},                                                                             \
    {"port", "N", "Where COMMAND listens; by default it is told, in $PORT", .key = "port"},        \
    {"ready-path", "PATH", "It is ready once this answers; by default, once it listens",           \
     .key = "ready_path"},                                                                         \
    {"ready-timeout", "DURATION", "Give up on a replica after this long; 10m by default",          \
     .key = "ready_timeout"},                                                                      \
    {"replicas", "N", "Run this many; with 0, one only while there are requests",                  \
     .key = "replicas"},                                                                           \
    {"min-replicas", "N", "Scale by load, down to this many; it may be 0", .key = "min_replicas"}, \
    {"max-replicas", "N", "Scale by load, up to this many", .key = "max_replicas"},                \
    {"concurrency", "N", "Scale for this many requests at a time in each; 8 by default",           \
     .key = "concurrency"},                                                                        \
    {"scale-down-after", "DURATION", "How long fewer must have been enough; 5m by default",        \
     .key = "scale_down_after"},                                                                   \
    {"time", "DURATION", "Stop this long from now, and after each start", .key = "time"},          \
    RESOURCE_FLAGS,                                                                                \
    VARIABLE_FLAGS,                                                                                \
    MOUNT_FLAGS,                                                                                   \
    {"workdir", "DIR", "The folder with its code, instead of the current one", .key = "workdir"},  \
    {"no-upload", NULL, "Upload nothing; outside a shared path, start in an empty folder"},        \
    SERVICE_DETACH_FLAG
/* clang-format on */

static const char *const own_keys[] = {
    "preset",   "args",         "port",         "ready_path",  "ready_timeout",
    "replicas", "min_replicas", "max_replicas", "concurrency", "scale_down_after",
    NULL,
};

/* As with a job, a command comes with the folder in which it was given. */
static json_t *read_body(Cli *cli, Draft *draft, GError **error)
{
    JobSpec *spec = draft->spec;
    if (json_has_value(draft->extras, "preset") && cli->arguments->program) {
        json_object_set_new(draft->extras, "args", json_from_strv(spec->command));
        g_clear_pointer(&spec->command, g_strfreev);
    }
    if (spec->command && !spec->workdir && !spec->snapshot) {
        spec->workdir = g_get_current_dir();
    }
    if (!submit_send_code(cli, draft, error) || !submit_send_image(cli, draft, error)) {
        return NULL;
    }
    json_t *body = draft_to_json(draft);
    json_object_update(body, draft->extras);
    json_object_del(body, "name");
    return body;
}

static bool send_settings(Cli *cli, const Draft *draft, const HttpCall *call, GError **error)
{
    GError *problem = NULL;
    g_autoptr(json_t) service = api_ask(cli, call, &problem);
    if (!service) {
        draft_blame(draft, problem);
        g_propagate_error(error, problem);
        return false;
    }
    return service_conclude(cli, arguments_operand(cli->arguments, 0), service, error);
}

static bool create(Cli *cli, GError **error)
{
    const char *name = arguments_operand(cli->arguments, 0);
    g_autoptr(Draft) draft = draft_read_with(cli->arguments, own_keys, error);
    g_autoptr(json_t) body = draft ? read_body(cli, draft, error) : NULL;
    if (!body) {
        return false;
    }
    json_object_set_new(body, "name", json_text(name));
    if (!send_settings(cli, draft, &(HttpCall){"POST", "/services", body}, error)) {
        return false;
    }
    say("Its clients need a token, from \"berth service token %s\".", name);
    return true;
}

static bool set(Cli *cli, GError **error)
{
    g_autoptr(Draft) draft = draft_read_with(cli->arguments, own_keys, error);
    g_autoptr(json_t) body = draft ? read_body(cli, draft, error) : NULL;
    g_autofree char *path = service_path(cli, "");
    return body && resource_add_unset(cli->arguments, body, error) &&
           send_settings(cli, draft, &(HttpCall){"PATCH", path, body}, error);
}

const Command service_create_verb = {
    .name = "create",
    .summary = "Make a service and start it",
    .operands = "NAME [-- COMMAND...]",
    .description =
        "COMMAND is any HTTP server, and starts in the current folder as a job does. With none, "
        "the model is served by ONNX Runtime. The model is at $BERTH_MODEL_DIR, and amounts are "
        "for each replica.\n"
        "Returns once the replicas are ready. Ctrl-C leaves them starting.",
    .synonyms = "new add",
    .flags = FLAGS(SETTINGS_FLAGS),
    .examples = EXAMPLES(
        {"An ONNX model, twice",
         "berth service create digits --model digits:production --replicas 2"},
        {"Your own server, on a quarter of a GPU while it is in use",
         "berth service create tagger --model tagger --gpus 0.25 --min-replicas 0 --max-replicas 4 "
         "--port 8080 -- python3 serve.py"},
        {"A language model", "berth service create chat --model llm --preset vllm --image vllm "
                             "--gpus 1 -- --max-model-len 8192"}),
    .run = create,
};

const Command service_set_verb = {
    .name = "set",
    .summary = "Scale a service, or roll out a change to it",
    .operands = "SERVICE [-- COMMAND...]",
    .description =
        "A change to what replicas are made from is a new revision. It replaces them one at a "
        "time, and if it fails the old one goes on serving. Its code changes only with COMMAND or "
        "--workdir.",
    .synonyms = "update scale edit",
    .flags = FLAGS(SETTINGS_FLAGS, UNSET_FLAG),
    .examples =
        EXAMPLES({"A new version of the model", "berth service set digits --model digits:4"},
                 {"More replicas", "berth service set digits --replicas 4"},
                 {"The code in this folder", "berth service set tagger --workdir ."}),
    .run = set,
};
