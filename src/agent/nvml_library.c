#include "agent/nvml_library.h"

#include "base/error.h"
#include "os/driver_library.h"

#include <dlfcn.h>
#include <string.h>

enum {
    /* The driver allows far fewer on one card. */
    PROCESSES_MAX = 1024,
};

static bool find_functions(void *library, Nvml *nvml, GError **error)
{
    nvml->get_version = dlsym(library, "nvmlSystemGetDriverVersion");
    nvml->get_pci = dlsym(library, "nvmlDeviceGetPciInfo_v3");
    nvml->get_p2p_status = dlsym(library, "nvmlDeviceGetP2PStatus");
    nvml->get_memory_v2 = dlsym(library, "nvmlDeviceGetMemoryInfo_v2");
    nvml->get_utilisation = dlsym(library, "nvmlDeviceGetUtilizationRates");
    nvml->get_temperature = dlsym(library, "nvmlDeviceGetTemperature");
    nvml->get_threshold = dlsym(library, "nvmlDeviceGetTemperatureThreshold");
    nvml->get_fan = dlsym(library, "nvmlDeviceGetFanSpeed");
    nvml->get_power = dlsym(library, "nvmlDeviceGetPowerUsage");
    nvml->get_ecc = dlsym(library, "nvmlDeviceGetTotalEccErrors");
    nvml->make_events = dlsym(library, "nvmlEventSetCreate");
    nvml->register_events = dlsym(library, "nvmlDeviceRegisterEvents");
    nvml->await_event = dlsym(library, "nvmlEventSetWait_v2");
    nvml->get_mig_mode = dlsym(library, "nvmlDeviceGetMigMode");
    nvml->get_instance_count = dlsym(library, "nvmlDeviceGetMaxMigDeviceCount");
    nvml->get_instance = dlsym(library, "nvmlDeviceGetMigDeviceHandleByIndex");
    nvml->get_process_samples = dlsym(library, "nvmlDeviceGetProcessUtilization");
    nvml->list_computing = dlsym(library, "nvmlDeviceGetComputeRunningProcesses_v3")
                               ?: dlsym(library, "nvmlDeviceGetComputeRunningProcesses_v2");
    nvml->list_drawing = dlsym(library, "nvmlDeviceGetGraphicsRunningProcesses_v3")
                             ?: dlsym(library, "nvmlDeviceGetGraphicsRunningProcesses_v2");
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

bool nvml_check(const Nvml *nvml, NvmlResult result, GError **error)
{
    return result == NVML_SUCCESS ||
           fail(error, ERROR_INTERNAL, "NVML reports \"%s\"; check the driver with nvidia-smi",
                nvml->describe(result));
}

Nvml *nvml_open(GError **error)
{
    Nvml nvml = {driver_library_open(NVML_LIBRARY)};
    if (!nvml.library) {
        return NULL;
    }
    if (!find_functions(nvml.library, &nvml, error) || !nvml_check(&nvml, nvml.init(), error)) {
        dlclose(nvml.library);
        return NULL;
    }
    return g_memdup2(&nvml, sizeof nvml);
}

NvmlResult nvml_read_memory(const Nvml *nvml, NvmlDevice *device, NvmlMemoryV2 *memory)
{
    *memory = (NvmlMemoryV2){.version = NVML_MEMORY_V2};
    if (nvml->get_memory_v2 && nvml->get_memory_v2(device, memory) == NVML_SUCCESS) {
        return NVML_SUCCESS;
    }
    NvmlMemory older = {0};
    NvmlResult result = nvml->get_memory(device, &older);
    *memory = (NvmlMemoryV2){NVML_MEMORY_V2, older.total, 0, older.free, older.used};
    return result;
}

static bool lists_wide_processes(const Nvml *nvml)
{
    char version[NVML_TEXT_SIZE];
    return nvml->get_version && nvml->get_version(version, sizeof version) == NVML_SUCCESS &&
           g_str_has_prefix(version, "535.") &&
           g_ascii_strtoull(version + strlen("535."), NULL, 10) < 98;
}

GArray *nvml_list_processes(const Nvml *nvml, NvmlProcessLister *list, NvmlDevice *device)
{
    unsigned count = PROCESSES_MAX;
    g_autofree void *listed = g_new(NvmlWideProcess, count);
    if (!list || list(device, &count, listed) != NVML_SUCCESS) {
        return NULL;
    }
    size_t stride = lists_wide_processes(nvml) ? sizeof(NvmlWideProcess) : sizeof(NvmlProcess);
    GArray *processes = g_array_sized_new(false, false, sizeof(NvmlProcess), count);
    for (unsigned i = 0; i < count; i++) {
        g_array_append_vals(processes, (char *)listed + i * stride, 1);
    }
    return processes;
}

GArray *nvml_list_instances(const Nvml *nvml, NvmlDevice *card)
{
    unsigned mode = 0, pending = 0, count = 0;
    if (!nvml->get_mig_mode || !nvml->get_instance_count || !nvml->get_instance ||
        nvml->get_mig_mode(card, &mode, &pending) != NVML_SUCCESS || mode != NVML_MIG_ENABLED) {
        return NULL;
    }
    GArray *instances = g_array_new(false, false, sizeof(MigInstance));
    nvml->get_instance_count(card, &count);
    for (MigInstance instance = {0}; instance.number < count; instance.number++) {
        if (nvml->get_instance(card, instance.number, &instance.device) == NVML_SUCCESS) {
            g_array_append_val(instances, instance);
        }
    }
    return instances;
}

void nvml_close(Nvml *nvml)
{
    nvml->shutdown();
    dlclose(nvml->library);
    g_free(nvml);
}
