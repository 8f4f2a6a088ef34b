/* The user's SSH configuration. What Berth writes is in ~/.ssh/berth, and their own file gains only
 * the line that includes it. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Where a file of that folder is. */
char *ssh_file_path(const char *name, const char *extension);

/* A path as ssh_config(5) takes it, in quotes. Fails if it has characters that ssh would expand. */
char *ssh_file_spell(const char *path, GError **error);

bool ssh_file_write(const char *path, const char *text, GError **error);

/* Has the configuration at `path`, which need not exist, include a file before anything else. */
bool ssh_file_include(const char *path, const char *included, GError **error);
