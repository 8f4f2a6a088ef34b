#include "spec/build.h"
#include "base/file.h"
#include "cli/commands/image/verbs.h"
#include "cli/submit.h"

#include <string.h>

/* Like docker, --dockerfile is relative to here rather than to the folder. */
static char *find_dockerfile(const char *given, const char *folder, GError **error)
{
    g_autofree char *top = g_canonicalize_filename(folder, NULL);
    g_autofree char *usual = g_build_filename(top, BUILD_DEFAULT_FILE, NULL);
    g_autofree char *other = g_build_filename(top, "Containerfile", NULL);
    bool only_other =
        !g_file_test(usual, G_FILE_TEST_EXISTS) && g_file_test(other, G_FILE_TEST_EXISTS);
    g_autofree char *path = g_canonicalize_filename(given ?: only_other ? other : usual, NULL);
    if (!g_file_test(path, G_FILE_TEST_IS_REGULAR)) {
        error_set(error, ERROR_NOT_FOUND, "there is no file %s; name the Dockerfile with -f", path);
        return NULL;
    }
    if (!path_is_within(path, top)) {
        error_set(error, ERROR_INVALID, "%s is outside %s, and only that folder is uploaded", path,
                  top);
        return NULL;
    }
    return g_strdup(path + strlen(top) + !g_str_equal(top, "/"));
}

static json_t *read_build_arguments(const Arguments *arguments)
{
    json_t *assignments = json_array();
    for (guint i = 0; i < arguments->flags->len; i++) {
        const GivenFlag *given = &g_array_index(arguments->flags, GivenFlag, i);
        if (g_str_equal(given->flag->name, "build-arg")) {
            json_array_append_new(assignments, json_text(given->value));
        }
    }
    return assignments;
}

static bool build(Cli *cli, GError **error)
{
    const Arguments *arguments = cli->arguments;
    const char *folder = arguments_operand(arguments, 1) ?: ".";
    g_autoptr(Draft) draft = draft_read(arguments, error);
    g_autofree char *file =
        draft ? find_dockerfile(arguments_value(arguments, "dockerfile"), folder, error) : NULL;
    if (!file || !api_info(cli, error)) {
        return false;
    }
    /* An address in brackets cannot start an image's name. */
    const char *registry = *cli->url->authority == '[' ? NULL : cli->url->authority;
    g_autoptr(json_t) order = json_pack(
        "{so so so ss? so}", "image", json_text(arguments_operand(arguments, 0)), "dockerfile",
        json_text(file), "target", json_text(arguments_value(arguments, "target")), "registry",
        registry, "args", read_build_arguments(arguments));
    draft->spec->workdir = g_strdup(folder);
    return job_spec_set(draft->spec, "build", order, error) &&
           submit_draft(cli, draft, "/jobs", error);
}

const Command image_build_verb = {
    .name = "build",
    .summary = "Build an image from a Dockerfile, as a job",
    .operands = "NAME [DIR]",
    .description = "The folder, by default this one, is uploaded without what .dockerignore lists. "
                   "FROM may name an image that you may pull, but not a preset.\n"
                   "Exits with the job's exit code. Ctrl-C leaves the job running.",
    .flags = FLAGS(
        {"dockerfile", "FILE", "Instead of the folder's Dockerfile", 'f'},
        {"target", "STAGE", "Stop at this stage"},
        {"build-arg", "NAME=VALUE", "Set an ARG", 0, true},
        {"secret", "SECRET", "Offer a stored secret to RUN --mount=type=secret", 0, true, "secret"},
        {"cpus", "COUNT", "CPU cores", .key = "cpus"},
        {"memory", "SIZE", "Memory, such as 8G", .key = "memory"},
        {"disk", "SIZE", "Reserve this much local scratch, and use no more", .key = "disk"},
        {"pool", "POOL", "Run in this pool", .key = "pool"},
        {"group", "GROUP", "Charge this group's quota", .key = "group"},
        {"time", "DURATION", "Give up after this long, such as 2h", .key = "time"},
        {"detach", NULL, "Print only the job's id, and return at once", 'd'}),
    .examples = EXAMPLES({"Build the Dockerfile here", "berth image build trainer:v2"},
                         {"For your group, with room to compile",
                          "berth image build vision/trainer docker/ --cpus 8 --memory 16G"}),
    .run = build,
};
