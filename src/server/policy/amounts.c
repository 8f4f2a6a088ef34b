#include "server/policy/amounts.h"

json_t *amounts_to_json(Resources amounts)
{
    return json_pack("{so so sI}", "gpus", json_milli(amounts.gpu_milli), "cpus",
                     json_milli(amounts.cpu_milli), "memory_bytes",
                     (json_int_t)amounts.memory_bytes);
}
