#include "agent/nvml_library.h"

#include "base/error.h"

#include <dlfcn.h>

static bool find_functions(void *library, Nvml *nvml, GError **error)
{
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
    nvml->free_events = dlsym(library, "nvmlEventSetFree");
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
    Nvml nvml = {dlopen(NVML_LIBRARY, RTLD_NOW | RTLD_LOCAL)};
    if (!nvml.library) {
        return NULL;
    }
    if (!find_functions(nvml.library, &nvml, error) || !nvml_check(&nvml, nvml.init(), error)) {
        dlclose(nvml.library);
        return NULL;
    }
    return g_memdup2(&nvml, sizeof nvml);
}

void nvml_close(Nvml *nvml)
{
    nvml->shutdown();
    dlclose(nvml->library);
    g_free(nvml);
}
