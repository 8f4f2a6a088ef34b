/* Has the server copy an image from an outside registry, and follows that. */
#include "cli/api.h"
#include "cli/commands/image/verbs.h"
#include "cli/output.h"
#include "cli/progress.h"
#include "cli/prompt.h"

enum {
    POLL_US = 200000
};

json_t *image_read_credentials(const Cli *cli, GError **error)
{
    const char *username = arguments_value(cli->arguments, "username");
    if (!username) {
        return json_object();
    }
    g_autofree char *password =
        prompt_is_possible() ? prompt_hidden("Password: ", error) : input_line("password", error);
    return password ? json_pack("{so so}", "username", json_text(username), "password",
                                json_text(password))
                    : NULL;
}

static bool is_in(const json_t *import, const char *state)
{
    return g_strcmp0(json_get_text(import, "state"), state) == 0;
}

json_t *image_import_run(Cli *cli, const char *path, const json_t *body, GError **error)
{
    g_autoptr(json_t) import = api_call(cli, "POST", path, body, error);
    g_autofree char *own = api_path("/image-imports/%" PRId64, json_get_integer(import, "id"));
    g_autoptr(Progress) progress = NULL;
    while (import && !is_in(import, "succeeded") && !is_in(import, "failed")) {
        if (!progress && json_has_value(import, "total_bytes")) {
            progress = progress_new("Copying", json_get_integer(import, "total_bytes"));
        }
        if (progress) {
            progress_update(progress, json_get_integer(import, "done_bytes"));
        }
        g_usleep(POLL_US);
        json_decref(import);
        import = api_get(cli, own, error);
    }
    if (is_in(import, "failed")) {
        error_set(error, ERROR_INVALID, "%s", json_get_text(import, "problem"));
        return NULL;
    }
    return g_steal_pointer(&import);
}

static bool pull(Cli *cli, GError **error)
{
    g_autoptr(json_t) body = image_read_credentials(cli, error);
    if (!body) {
        return false;
    }
    json_object_set_new(body, "source", json_text(arguments_operand(cli->arguments, 0)));
    json_object_set_new(body, "name", json_text(arguments_value(cli->arguments, "name")));
    g_autoptr(json_t) import = image_import_run(cli, "/image-imports", body, error);
    if (import) {
        puts(json_get_text(import, "name"));
    }
    return import;
}

const Command image_pull_verb = {
    .name = "pull",
    .summary = "Import an image from an outside registry",
    .operands = "REFERENCE",
    .description =
        "Prints the image's name. The server does the copying, so Ctrl-C leaves it going "
        "on. It keeps no password.",
    .synonyms = "copy fetch",
    .flags = FLAGS({"name", "NAME", "By default the last part of the reference"}, CREDENTIAL_FLAGS),
    .examples = EXAMPLES(
        {"From Docker Hub", "berth image pull python:3.12"},
        {"From NGC, with a key",
         "berth image pull nvcr.io/nvidia/pytorch:25.06-py3 --username '$oauthtoken' <ngc.key"}),
    .run = pull,
};
