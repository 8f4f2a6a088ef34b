/* The verbs of `berth image`. */
#pragma once

#include "cli/cli.h"

extern const Command image_import_verb, image_pull_verb, image_build_verb, image_download_verb;
extern const Command image_repository_verb, image_share_verb, image_quota_verb, image_preset_verb;

/* clang-format off */
#define CREDENTIAL_FLAGS {"username", "NAME", "At that registry; the password is asked for, or read from stdin"}
/* clang-format on */

/* An object with what those flags ask for, which may be nothing. */
json_t *image_read_credentials(const Cli *cli, GError **error);

/* Posts what begins an import, and shows its progress. Gives the import once it has succeeded. */
json_t *image_import_run(Cli *cli, const char *path, const json_t *body, GError **error);
