#include "agent/gpus.h"

#include "agent/nvml.h"
#include "base/error.h"

#include <dlfcn.h>

typedef struct {
    typeof(nvmlInit_v2) *init;
    typeof(nvmlShutdown) *shutdown;
    typeof(nvmlErrorString) *describe;
    typeof(nvmlDeviceGetCount_v2) *get_count;
    typeof(nvmlDeviceGetHandleByIndex_v2) *get_device;
    typeof(nvmlDeviceGetUUID) *get_uuid;
    typeof(nvmlDeviceGetName) *get_name;
    typeof(nvmlDeviceGetMemoryInfo) *get_memory;
} Nvml;

static bool find_functions(void *library, Nvml *nvml, GError **error)
{
    return ((nvml->init = dlsym(library, "nvmlInit_v2")) &&
            (nvml->shutdown = dlsym(library, "nvmlShutdown")) &&
            (nvml->describe = dlsym(library, "nvmlErrorString")) &&
            (nvml->get_count = dlsym(library, "nvmlDeviceGetCount_v2")) &&
            (nvml->get_device = dlsym(library, "nvmlDeviceGetHandleByIndex_v2")) &&
            (nvml->get_uuid = dlsym(library, "nvmlDeviceGetUUID")) &&
            (nvml->get_name = dlsym(library, "nvmlDeviceGetName")) &&
            (nvml->get_memory = dlsym(library, "nvmlDeviceGetMemoryInfo"))) ||
           fail(error, ERROR_INTERNAL, "NVML is unusable (%s); update the NVIDIA driver",
                dlerror());
}

static bool check(const Nvml *nvml, NvmlResult result, GError **error)
{
    return result == NVML_SUCCESS ||
           fail(error, ERROR_INTERNAL, "NVML reports \"%s\"; check the driver with nvidia-smi",
                nvml->describe(result));
}

static bool add_gpu(const Nvml *nvml, unsigned index, json_t *gpus, GError **error)
{
    NvmlDevice *device;
    NvmlMemory memory;
    char uuid[NVML_TEXT_SIZE], model[NVML_TEXT_SIZE];
    if (!check(nvml, nvml->get_device(index, &device), error) ||
        !check(nvml, nvml->get_uuid(device, uuid, sizeof uuid), error) ||
        !check(nvml, nvml->get_name(device, model, sizeof model), error) ||
        !check(nvml, nvml->get_memory(device, &memory), error)) {
        return fail_within(error, "GPU %u: ", index);
    }
    json_array_append_new(gpus, json_pack("{s:o, s:i, s:o, s:I}", "id", json_text(uuid), "index",
                                          (int)index, "model", json_text(model), "memory_bytes",
                                          (json_int_t)memory.total));
    return true;
}

/* A card that has fallen off the bus must not take the others with it. */
static void add_gpus(const Nvml *nvml, json_t *gpus, GError **problem)
{
    unsigned count = 0;
    bool sound = check(nvml, nvml->get_count(&count), problem);
    for (unsigned index = 0; index < count; index++) {
        sound = add_gpu(nvml, index, gpus, sound ? problem : NULL) && sound;
    }
}

json_t *gpus_find(GError **problem)
{
    json_t *gpus = json_array();
    void *library = dlopen(NVML_LIBRARY, RTLD_NOW | RTLD_LOCAL);
    if (!library) {
        return gpus;
    }
    Nvml nvml;
    if (find_functions(library, &nvml, problem) && check(&nvml, nvml.init(), problem)) {
        add_gpus(&nvml, gpus, problem);
        nvml.shutdown();
    }
    dlclose(library);
    return gpus;
}
