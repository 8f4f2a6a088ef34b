/* Packs files into a tar archive. Links are stored, never followed, and devices, sockets and pipes
 * are left out. The same files always give the same bytes. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Writes the entry `name` of a folder, with all beneath it, to a blocking descriptor as a plain tar
 * whose paths start with `stored_name`. `name` may be ".". */
bool archive_pack(int folder_fd, const char *name, const char *stored_name, int archive_fd,
                  GError **error);
