/* The verbs of `berth image`. */
#pragma once

#include "cli/cli.h"

extern const Command image_import_verb, image_download_verb;
extern const Command image_repository_verb, image_share_verb, image_quota_verb;

/* Saves what the API has at `path`. The file gets its name only once it is whole. */
bool image_download(Cli *cli, const char *path, const char *file, GError **error);
