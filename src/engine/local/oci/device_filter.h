/* Keeps a cgroup from all devices but those listed. `rules` is an OCI config's
 * linux.resources.devices, of which only the rules that allow something count. */
#pragma once

#include "base/json.h"

/* For cgroup v1, which takes the list as text. */
bool device_filter_write(const char *cgroup_folder, const json_t *rules, GError **error);

/* For cgroup v2, which takes a BPF program. */
bool device_filter_attach(const char *cgroup_folder, const json_t *rules, GError **error);
