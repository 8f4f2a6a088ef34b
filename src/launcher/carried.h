/* The launcher under the name of one of the node's programs that its kit carries. It runs that
 * through the kit's own loader, so nothing is needed of the image. */
#pragma once

#include <limits.h>
#include <stdbool.h>

bool carried_is_called(const char *program);

/* Returns, with an exit code, only if it fails. */
int carried_main(char **argv);

/* The path of something in the kit that this program is in. Exits if that cannot be found. */
char *carried_path(char path[static PATH_MAX], const char *folder, const char *name);
