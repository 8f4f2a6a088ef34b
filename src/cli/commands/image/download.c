#include "cli/download.h"
#include "cli/api.h"
#include "cli/commands/image/verbs.h"

static bool download(Cli *cli, GError **error)
{
    g_autofree char *path = api_path("/images/%s/archive", arguments_operand(cli->arguments, 0));
    return download_to_file(cli, path, arguments_operand(cli->arguments, 1), error);
}

const Command image_download_verb = {
    .name = "download",
    .summary = "Save an image as an archive",
    .operands = "IMAGE FILE",
    .description = "It is both a docker and an OCI archive. A FILE of - is stdout.",
    .synonyms = "save export",
    .examples = EXAMPLES({"Keep a copy", "berth image download trainer:v2 trainer.tar"},
                         {"Hand it to docker", "berth image download trainer:v2 - | docker load"}),
    .run = download,
};
