/* Unpacks a tar archive, plain or gzipped, that nobody vouches for.
 *
 * Nothing is written outside the target folder: absolute names and ".." are refused, and no link is
 * ever followed, even one that appears meanwhile. Only files, folders and links are made, owned by
 * the caller and without set-id bits. A file gets its name only once it is whole. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* Zero means no limit. */
typedef struct {
    int64_t bytes_max; /* Of all files, unpacked. */
    int64_t entries_max;
} UnpackLimits;

/* Reads from `archive_fd` to its end. With a `folder_fd` of -1 it only checks the archive. A
 * damaged or unsafe one is ERROR_INVALID, and one past the limits is ERROR_TOO_LARGE. */
bool archive_unpack(int archive_fd, int folder_fd, const UnpackLimits *limits, GError **error);
