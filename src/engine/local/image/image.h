/* An image that is ready to be mounted. */
#pragma once

#include <glib.h>

typedef struct {
    GStrv layers; /* Folders, topmost first. */
    GStrv env;
    /* Only the host image has these two. */
    GStrv trees;     /* Folders of the machine, each overlaid at its own path. */
    GStrv submounts; /* File systems beneath those, which an overlay does not show. */
} Image;

void image_free(Image *image);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Image, image_free)
