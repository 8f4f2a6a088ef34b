/* A file system of a fixed size, for a container's writable layer: ext4 in a sparse file. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* Makes the folder `target` and mounts an empty one on it, stored on the disk that the folder is
 * on. Call it from namespace_run(). The kernel frees the loop device and the file's space when the
 * last user of the mount has gone, so there is never anything to clean up. */
bool disk_mount(const char *target, int64_t size_bytes, unsigned long mount_flags, GError **error);
