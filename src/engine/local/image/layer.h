/* Unpacks one layer of an image that nobody vouches for, in the form that overlayfs stacks.
 *
 * Nothing is written outside the folder: ".." is refused, and links resolve as if the folder were
 * "/". Device nodes, set-id bits and extended attributes are left out. Only root keeps owners and
 * can mark a folder as opaque. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* `blob` is a tar file, compressed or not, and `diff_id` the digest of the plain tar. `folder`
 * exists and is empty. A damaged or unsafe layer is ERROR_INVALID. */
bool layer_unpack(const char *blob, const char *diff_id, const char *folder, int64_t *size_bytes,
                  GError **error);

/* Whether an unpacked layer hides all beneath it, which overlayfs does not notice by itself. */
bool layer_is_opaque(const char *folder);

/* Writes a plain tar of an unpacked layer. It has the same files, but another digest. */
bool layer_pack(const char *folder, const char *blob, GError **error);
