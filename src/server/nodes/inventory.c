#include "server/nodes/inventory.h"

static json_int_t amount_of(const json_t *object, const char *key, int64_t most)
{
    return CLAMP(json_get_integer(object, key), 0, most);
}

static json_t *gpu_new(json_t *id, int64_t index, const char *model, int64_t memory_bytes,
                       bool simulated)
{
    return json_pack("{so sI ss sI sb}", "id", id, "index", (json_int_t)index, "model",
                     model ? model : "unknown", "memory_bytes", (json_int_t)memory_bytes,
                     "simulated", simulated);
}

static void add_mig_keys(json_t *card, const json_t *gpu)
{
    json_object_set_new(card, "mig", json_true());
    if (json_has_value(gpu, "instance")) {
        json_object_set_new(card, "instance", json_integer(json_get_integer(gpu, "instance")));
    }
    if (json_get_text(gpu, "resource")) {
        json_object_set_new(card, "resource", json_text(json_get_text(gpu, "resource")));
        json_object_set_new(card, "taken", json_boolean(json_get_bool(gpu, "taken")));
    }
}

static json_t *real_gpus(const json_t *hello)
{
    json_t *gpus = json_array();
    const json_t *reported = json_object_get(hello, "gpus");
    for (size_t i = 0; i < MIN(json_array_size(reported), NODE_GPUS_MAX); i++) {
        const json_t *gpu = json_array_get(reported, i);
        if (!json_get_text(gpu, "id")) {
            continue;
        }
        json_t *card = gpu_new(json_text(json_get_text(gpu, "id")), json_get_integer(gpu, "index"),
                               json_get_text(gpu, "model"),
                               amount_of(gpu, "memory_bytes", GPU_BYTES_MAX), false);
        json_object_set_new(card, "island", json_integer(json_get_integer(gpu, "island")));
        json_object_set_new(card, "numa", json_integer(json_get_integer(gpu, "numa")));
        if (json_get_bool(gpu, "mig")) {
            add_mig_keys(card, gpu);
        }
        json_array_append_new(gpus, card);
    }
    return gpus;
}

static json_t *simulated_gpus(const Simulation *simulation)
{
    json_t *gpus = json_array();
    for (int i = 0; i < simulation->gpus; i++) {
        json_array_append_new(gpus,
                              gpu_new(json_sprintf("simulated-%d", i), i, simulation->gpu_model,
                                      simulation->gpu_memory_bytes, true));
    }
    return gpus;
}

static json_int_t declared_or_real(int64_t declared, const json_t *hello, const char *key,
                                   int64_t most)
{
    return declared >= 0 ? declared : amount_of(hello, key, most);
}

json_t *inventory_new(const json_t *hello, const Simulation *simulation)
{
    bool real_cards = simulation->gpus < 0;
    return json_pack(
        "{sI sI sI sb ss? so}", "cpu_milli",
        declared_or_real(simulation->cpu_milli, hello, "cpu_milli", NODE_CPU_MILLI_MAX),
        "memory_bytes",
        declared_or_real(simulation->memory_bytes, hello, "memory_bytes", NODE_BYTES_MAX),
        "disk_bytes", declared_or_real(simulation->disk_bytes, hello, "disk_bytes", NODE_BYTES_MAX),
        "simulated", simulation->enabled, "gpu_problem",
        real_cards ? json_get_text(hello, "gpu_problem") : NULL, "gpus",
        real_cards ? real_gpus(hello) : simulated_gpus(simulation));
}

json_t *inventory_of_engine_node(const PlacesSource *source, const Simulation *simulation)
{
    const EngineNode *node = source->node;
    const json_t *verdict = json_object_get(source->findings, "verdict");
    g_autoptr(json_t) like_hello = json_pack(
        "{sI sI sI ss? so}", "cpu_milli", (json_int_t)node->size.cpu_milli, "memory_bytes",
        (json_int_t)node->size.memory_bytes, "disk_bytes", (json_int_t)node->disk_bytes,
        "gpu_problem", json_get_text(verdict, "gpu_problem"), "gpus", places_list(source));
    return inventory_new(like_hello, simulation);
}

GStrv inventory_gpu_ids(const json_t *inventory)
{
    const json_t *gpus = json_object_get(inventory, "gpus");
    GStrv ids = g_new0(char *, json_array_size(gpus) + 1);
    for (size_t i = 0; i < json_array_size(gpus); i++) {
        ids[i] = g_strdup(json_get_text(json_array_get(gpus, i), "id"));
    }
    return ids;
}

const json_t *inventory_gpu(const json_t *inventory, const char *id)
{
    const json_t *gpus = json_object_get(inventory, "gpus");
    for (size_t i = 0; id && i < json_array_size(gpus); i++) {
        if (g_strcmp0(json_get_text(json_array_get(gpus, i), "id"), id) == 0) {
            return json_array_get(gpus, i);
        }
    }
    return NULL;
}

GArray *inventory_gpus(const json_t *inventory, char *const *ids)
{
    GArray *chosen = g_array_new(false, false, sizeof(ContainerGpu));
    for (; *ids; ids++) {
        const json_t *gpu = inventory_gpu(inventory, *ids);
        const ContainerGpu found = {
            .id = *ids,
            .index = gpu ? (int)json_get_integer(gpu, "index") : -1,
            .simulated = json_get_bool(gpu, "simulated"),
            .mig = json_get_bool(gpu, "mig"),
            .instance = (int)json_get_integer(gpu, "instance"),
            .resource = json_get_text(gpu, "resource"),
        };
        g_array_append_val(chosen, found);
    }
    return chosen;
}
