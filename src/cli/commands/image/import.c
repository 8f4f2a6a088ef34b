#include "cli/api.h"
#include "cli/commands/image/verbs.h"
#include "cli/image_archive.h"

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

const Command image_import_verb = {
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
