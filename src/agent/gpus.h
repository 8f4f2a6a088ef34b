/* The node's GPUs, found through NVML. */
#pragma once

#include "base/json.h"

/* An array of {id, index, model, memory_bytes, island, numa}. A machine without the library simply
 * has none. If the library fails, *problem says why, and the array has the cards that did answer.
 */
json_t *gpus_find(GError **problem);
