/* A container's root file system: its image beneath a private writable layer. */
#pragma once

#include "engine/engine.h"
#include "engine/local/image/image.h"

/* Mounts it at `target`, with the writable layer in `folder`. Call it from namespace_run(): it
 * changes the working directory, and never unmounts. */
bool rootfs_mount(const Image *image, const ContainerSpec *spec, const char *folder,
                  const char *target, GError **error);

/* The folder that then holds the writable layer, which only root can enter. */
char *rootfs_layer_folder(const ContainerSpec *spec, const char *folder);

/* In that folder, and so within the container's disk: what it sees as KIT_BUILD_SCRATCH. */
#define ROOTFS_SCRATCH "scratch"
