/* What the engines share in handling a ContainerSpec. */
#pragma once

#include "engine/engine.h"

/* The size of its /dev/shm. */
int64_t container_spec_shm_bytes(const ContainerSpec *spec);

/* One that owns what it points at, for engines that start containers later. */
ContainerSpec *container_spec_copy(const ContainerSpec *spec);

/* Only for copies. */
void container_spec_free(ContainerSpec *spec);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ContainerSpec, container_spec_free)
