/* The variable in which a device plugin names a container's accelerators. Needs only libc. */
#pragma once

#include <stdbool.h>
#include <string.h>

/* NVIDIA's also takes these words, and a path when the ids travel as mounts. */
static inline bool value_names_devices(const char *value)
{
    return *value && *value != '/' && strcmp(value, "all") != 0 && strcmp(value, "none") != 0 &&
           strcmp(value, "void") != 0;
}
