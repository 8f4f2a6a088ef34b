/* Gets a folder's files to the server, as an archive that is named by its SHA-256. */
#pragma once

#include "cli/api.h"

/* `folder` is a real path. With a `dockerfile`, which is within it, Docker's rules say what is left
 * out. Gives the snapshot's id. */
char *snapshot_upload(Cli *cli, const char *folder, const char *dockerfile, GError **error);
