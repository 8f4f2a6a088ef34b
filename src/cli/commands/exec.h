/* What `berth exec` and `berth env exec` share. */
#pragma once

#include "cli/cli.h"

/* clang-format off */
#define TERMINAL_FLAGS                                                                             \
    {"tty", NULL, "Use a terminal even if there is none here", 't'},                               \
    {"no-tty", NULL, "Use no terminal", 'T'}
/* clang-format on */

/* Runs the command line's program there, or a shell, and takes its exit code. */
bool exec_in_job(Cli *cli, int64_t id, GError **error);
