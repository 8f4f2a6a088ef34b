/* Saves one answer of the API, of any size, as a file. */
#pragma once

#include "cli/cli.h"

/* The file gets its name only once it is whole. A `file` of "-" is stdout. */
bool download_to_file(Cli *cli, const char *path, const char *file, GError **error);
