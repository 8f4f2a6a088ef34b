/* What a node has, as stored in the nodes table:
 * {cpu_milli, memory_bytes, disk_bytes, simulated, gpu_problem, gpus: [{id, index, model,
 * memory_bytes, simulated, island, numa}]}. A MIG instance also has `mig`, and `instance` or
 * perhaps `resource` and `taken`. Constant once made. */
#pragma once

#include "base/units.h"
#include "engine/engine.h"
#include "sched/resources.h"
#include "server/nodes/places.h"
#include "server/site/config.h"

/* The most that a node is believed to have, so that the scheduler's products fit in 64 bits. */
#define NODE_CPU_MILLI_MAX (INT64_C(65536) * 1000)
#define NODE_BYTES_MAX (1024 * TIB)
#define NODE_GPUS_MAX 4096
#define GPU_BYTES_MAX (16 * TIB)

/* From an agent's `hello`, with what --simulate declares in place of the real thing. */
json_t *inventory_new(const json_t *hello, const Simulation *simulation);

/* The same from the engine's word. */
json_t *inventory_of_engine_node(const PlacesSource *source, const Simulation *simulation);

GStrv inventory_gpu_ids(const json_t *inventory);

/* Borrowed, or NULL. */
const json_t *inventory_gpu(const json_t *inventory, const char *id);

/* A ContainerGpu for each id, borrowing from `ids`. A card that has since gone has index -1. */
GArray *inventory_gpus(const json_t *inventory, char *const *ids);
