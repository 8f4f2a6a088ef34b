#include "cli/commands/all.h"
#include "cli/image_archive.h"
#include "cli/resource.h"

static const Resource images = {
    "image",
    "/images",
    COLUMNS({"name", "name"}, {"size", "size_bytes", cell_size}, {"age", "created_at", cell_age},
            {"digest", "digest"}),
    COLUMNS({"name", "name"}, {"digest", "digest"}, {"archive SHA-256", "archive_sha256"},
            {"size", "size_bytes", cell_size}, {"imported", "created_at", cell_time}),
};

/* "My Trainer.tar.gz" gives "my-trainer". */
static char *name_after_file(const char *path)
{
    g_autofree char *file = g_path_get_basename(path);
    g_auto(GStrv) stem = g_regex_split_simple("\\.(tar|tar\\.gz|tgz)$", file, G_REGEX_RAW, 0);
    char *name = g_ascii_strdown(stem[0], -1);
    return g_strcanon(name, G_CSET_a_2_z G_CSET_DIGITS "._-", '-');
}

static bool import(Cli *cli, GError **error)
{
    const char *operand = arguments_operand(cli->arguments, 0);
    const char *path = image_archive_path(operand) ? image_archive_path(operand) : operand;
    const char *given = arguments_value(cli->arguments, "name");
    g_autofree char *name = given ? g_strdup(given) : name_after_file(path);
    g_autoptr(json_t) image = image_archive_import(cli, path, name, error);
    if (!image) {
        return false;
    }
    puts(name);
    return true;
}

static const Command import_verb = {
    .name = "import",
    .summary = "Import a docker or OCI archive",
    .operands = "FILE",
    .description = "Prints the image's name, for \"berth run --image\". The image is yours alone.",
    .synonyms = "create load add push",
    .flags = FLAGS({"name", "NAME", "Such as trainer or trainer:v2; by default the file's"}),
    .examples = EXAMPLES({"Bring an image from docker",
                          "docker save trainer -o trainer.tar && berth image import trainer.tar"}),
    .run = import,
};

static const Command ls_verb = {
    LS_VERB(images),
    .summary = "List your imported images",
    .examples = EXAMPLES({"What can --image name?", "berth image ls"}),
};

static const Command show_verb = {
    SHOW_VERB(images),
    .summary = "Show an image",
    .operands = "IMAGE",
    .examples = EXAMPLES({"Find its digest", "berth image show trainer"}),
};

static const Command rm_verb = {
    RM_VERB(images),
    .summary = "Remove images",
    .operands = "IMAGE...",
    .description = "The layers go once no job refers to them.",
    .examples = EXAMPLES({"Remove an old version", "berth image rm trainer:v1"}),
};

const Command image_command = {
    .name = "image",
    .summary = "Import and list container images",
    .verbs = VERBS(&import_verb, &ls_verb, &show_verb, &rm_verb),
};
