/* The files in a container's /etc that say who and where a worker is. */
#pragma once

#include "engine/engine.h"

/* Writes passwd, group, hosts, hostname and resolv.conf beneath the mounted root. */
bool identity_write(int root_fd, const ContainerSpec *spec, uint32_t address, GError **error);

/* The image's table with the worker's entries, which displace those of the same name or number. */
char *identity_passwd(const char *original, const ContainerSpec *spec);
char *identity_group(const char *original, const ContainerSpec *spec);
