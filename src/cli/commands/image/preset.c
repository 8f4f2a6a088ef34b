#include "base/fd.h"
#include "cli/commands/image/verbs.h"
#include "cli/download.h"
#include "cli/pages.h"
#include "cli/resource.h"

#include <fcntl.h>

static const Resource presets = {
    "preset",
    "/image-presets",
    COLUMNS({"name", "name"}, {"title", "title"}, {"image", "image"},
            {"size here", "size_bytes", cell_size}),
};

/* Takes over `body`. */
static bool fetch(Cli *cli, const char *name, json_t *body, GError **error)
{
    g_autoptr(json_t) owned = body;
    g_autofree char *path = api_path("/image-presets/%s/preload", name);
    g_autoptr(json_t) import = image_import_run(cli, path, owned, error);
    size_t jobs = json_array_size(json_object_get(import, "jobs"));
    if (import) {
        say(jobs
                ? "The site has %s, and %zu nodes are fetching it; see \"berth ls --name preload\"."
                : "The site has %s.",
            name, jobs);
    }
    return import;
}

static bool preload_one(Cli *cli, const char *name, void *credentials, GError **error)
{
    return fetch(cli, name, json_incref(credentials), error);
}

static bool preload(Cli *cli, GError **error)
{
    g_autoptr(json_t) credentials = image_read_credentials(cli, error);
    return credentials && for_each_operand(cli, preload_one, credentials, error);
}

static GStrv choose_names(Cli *cli, GError **error)
{
    g_autoptr(GStrvBuilder) names = g_strv_builder_new();
    for (guint i = 1; arguments_operand(cli->arguments, i); i++) {
        g_strv_builder_add(names, arguments_operand(cli->arguments, i));
    }
    if (arguments_operand(cli->arguments, 1)) {
        return g_strv_builder_end(names);
    }
    g_autoptr(json_t) all = pages_collect(cli, presets.path, 0, error);
    for (size_t i = 0; i < json_array_size(all); i++) {
        g_strv_builder_add(names, json_get_text(json_array_get(all, i), "name"));
    }
    return all ? g_strv_builder_end(names) : NULL;
}

static bool export(Cli *cli, GError **error)
{
    g_auto(GStrv) names = choose_names(cli, error);
    if (!names) {
        return false;
    }
    for (char **name = names; *name && !arguments_have(cli->arguments, "no-fetch"); name++) {
        if (!fetch(cli, *name, json_pack("{sb}", "nodes", false), error)) {
            return fail_within(error, "%s: ", *name);
        }
    }
    g_autofree char *list = g_strjoinv(",", names);
    g_autoptr(GString) path = g_string_new("/bundle");
    api_add_query(path, "presets", list);
    return download_to_file(cli, path->str, arguments_operand(cli->arguments, 0), error);
}

static bool import(Cli *cli, GError **error)
{
    const char *file = arguments_operand(cli->arguments, 0);
    auto_fd int fd = open(file, O_RDONLY | O_CLOEXEC);
    if (fd < 0) {
        return fail_errno(error, "cannot read %s", file);
    }
    g_autoptr(json_t) taken = api_upload(cli, "PUT", "/bundle", fd, error);
    if (!taken) {
        return fail_within(error, "cannot import %s: ", file);
    }
    say("Imported presets: %" PRId64 ", images: %zu, and %s tools.",
        json_get_integer(taken, "presets"), json_array_size(json_object_get(taken, "images")),
        json_get_bool(taken, "tools") ? "the" : "no");
    return true;
}

/* clang-format off */
#define PRESET_FLAGS \
    {"image", "IMAGE", "In an outside registry, or the site's own as public/NAME", .key = "image"}, \
    {"title", "TEXT", "What people see when they choose", .key = "title"}
/* clang-format on */

static const Command ls_verb = {
    LS_VERB(presets),
    .summary = "List the presets",
    .examples = EXAMPLES({"Which frameworks are ready?", "berth image preset ls"}),
};

static const Command create_verb = {
    .name = "create",
    .summary = "Add a preset, as an administrator",
    .operands = "NAME",
    .synonyms = "add new",
    .flags = FLAGS(PRESET_FLAGS),
    .examples =
        EXAMPLES({"Recommend the lab's own image",
                  "berth image preset create lab --image public/lab:v3 --title \"Our stack\""}),
    .run = resource_create,
    .resource = &presets,
};

static const Command set_verb = {
    .name = "set",
    .summary = "Change a preset, as an administrator",
    .operands = "PRESET",
    .description = "Jobs and environments that exist keep the image that they have.",
    .synonyms = "update",
    .flags = FLAGS(PRESET_FLAGS),
    .examples = EXAMPLES({"Move on to a later release",
                          "berth image preset set jax --image nvcr.io/nvidia/jax:25.08-py3"}),
    .run = resource_change,
    .resource = &presets,
};

static const Command rm_verb = {
    RM_VERB(presets),
    .summary = "Remove presets, as an administrator",
    .operands = "PRESET...",
    .description = "The site's copy of an image stays until \"berth image rm\" removes it.",
    .examples = EXAMPLES({"One that nobody uses", "berth image preset rm jax"}),
};

static const Command preload_verb = {
    .name = "preload",
    .summary = "Copy presets' images to the site and to every node, as an administrator",
    .operands = "PRESET...",
    .flags = FLAGS(CREDENTIAL_FLAGS),
    .examples = EXAMPLES({"So that nobody waits for it", "berth image preset preload pytorch"}),
    .run = preload,
};

static const Command export_verb = {
    .name = "export",
    .summary = "Pack presets and the tools folder for a site with no internet",
    .operands = "FILE [PRESET...]",
    .description = "For administrators. It first copies the images that this site lacks. With no "
                   "names it takes every preset.",
    .flags = FLAGS({"no-fetch", NULL, "Pack only the images that this site has"}),
    .examples = EXAMPLES({"Two frameworks", "berth image preset export bundle.tar pytorch jax"}),
    .run = export,
};

static const Command import_verb = {
    .name = "import",
    .summary = "Take in what \"export\" packed, as an administrator",
    .operands = "FILE",
    .description = "Presets and tools of the same names are replaced, and others stay.",
    .examples = EXAMPLES({"At the site with no internet", "berth image preset import bundle.tar"}),
    .run = import,
};

const Command image_preset_verb = {
    .name = "preset",
    .summary = "The catalogue of framework images",
    .description = "--image takes a preset's name, as in \"berth env create dev --image pytorch\".",
    .synonyms = "catalog catalogue",
    .verbs = VERBS(&ls_verb, &create_verb, &set_verb, &rm_verb, &preload_verb, &export_verb,
                   &import_verb),
};
