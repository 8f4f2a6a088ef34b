/* Reads one layer of an image that nobody vouches for, from end to end. `blob` is a tar file,
 * compressed or not, and `diff_id` the digest of the plain tar. A damaged or unsafe layer is
 * ERROR_INVALID. */
#pragma once

#include "engine/image/tar.h"

/* The entry's contents are next in `tar`. Neither its path nor a hard link's target has "..". */
typedef bool LayerVisitor(Tar *tar, TarEntry *entry, void *data, GError **error);

/* Damage may show only after earlier entries were visited. `visit` is optional. */
bool layer_walk(const char *blob, const char *diff_id, LayerVisitor *visit, void *data,
                GError **error);

/* Writes the plain tar to `target`, durably, and returns its digest. `diff_id` is optional. */
char *layer_copy(const char *blob, const char *diff_id, const char *target, GError **error);
