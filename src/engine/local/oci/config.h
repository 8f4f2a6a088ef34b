/* The config.json that tells an OCI runtime what to run, and within which fences. */
#pragma once

#include "engine/engine.h"
#include "engine/local/image/image.h"

/* What the engine has made ready for one container. */
typedef struct {
    const Image *image;
    const char *rootfs;
    const char *network_namespace; /* A path. */
    const char *cgroup_path;
    const json_t *cgroup_views; /* From cgroup_views(). */
    const char *state_folder;   /* Without links. It is covered wherever it would show. */
    const char *layer_folder;
} ConfigParts;

/* Fails if a mount's source is missing. */
json_t *oci_config_new(const ContainerSpec *spec, const ConfigParts *parts, GError **error);

/* The array at a path of keys such as "linux.devices", borrowed. It is made if it is missing. */
json_t *oci_config_list(json_t *config, const char *path);

/* Sets variables, given as NAME=value, over those that are there. */
void oci_config_set_variables(json_t *config, char *const *variables);
