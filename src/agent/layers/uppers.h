/* Where a container's writable layer lies: the upper folders of the overlays that make its root. */
#pragma once

#include "agent/container.h"

typedef struct {
    char *place; /* Where it shows: "." or, for a tree of the host image, such as "./usr". */
    int folder;
} Upper;

/* An array of Upper, which closes them when it is freed. */
GArray *uppers_find(const Container *container, GError **error);
