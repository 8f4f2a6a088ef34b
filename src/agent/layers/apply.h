/* Replays a saved layer on a new container's root, as if the tenant made those changes again.
 *
 * The calling thread must have the tenant's rights and no more. Links resolve within the root, and
 * nothing is changed in a volume or a share. What the image does not let the tenant write, as after
 * a change of image, is passed over. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
    int64_t count;
    char *first; /* The caller frees it. */
} Skipped;

/* `uppers` is of Upper, and says which mounts belong to the root. */
bool layer_apply(int archive_fd, int root, const GArray *uppers, Skipped *skipped, GError **error);
