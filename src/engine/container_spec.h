/* A ContainerSpec that owns what it points at, for engines that start containers later. */
#pragma once

#include "engine/engine.h"

ContainerSpec *container_spec_copy(const ContainerSpec *spec);

/* Only for copies. */
void container_spec_free(ContainerSpec *spec);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ContainerSpec, container_spec_free)
