/* NVML, loaded at run time so that Berth builds and runs without it. It counts its users, so each
 * thread may open its own. */
#pragma once

#include "agent/nvml.h"

#include <glib.h>
#include <stdbool.h>

typedef struct {
    void *library;
    typeof(nvmlInit_v2) *init;
    typeof(nvmlShutdown) *shutdown;
    typeof(nvmlErrorString) *describe;
    typeof(nvmlDeviceGetCount_v2) *get_count;
    typeof(nvmlDeviceGetHandleByIndex_v2) *get_device;
    typeof(nvmlDeviceGetUUID) *get_uuid;
    typeof(nvmlDeviceGetName) *get_name;
    typeof(nvmlDeviceGetMemoryInfo) *get_memory;
    /* The rest are NULL if the driver lacks them. */
    typeof(nvmlSystemGetDriverVersion) *get_version;
    typeof(nvmlDeviceGetPciInfo_v3) *get_pci;
    typeof(nvmlDeviceGetP2PStatus) *get_p2p_status;
    typeof(nvmlDeviceGetMemoryInfo_v2) *get_memory_v2;
    typeof(nvmlDeviceGetUtilizationRates) *get_utilisation;
    typeof(nvmlDeviceGetTemperature) *get_temperature;
    typeof(nvmlDeviceGetTemperatureThreshold) *get_threshold;
    typeof(nvmlDeviceGetFanSpeed) *get_fan;
    typeof(nvmlDeviceGetPowerUsage) *get_power;
    typeof(nvmlDeviceGetTotalEccErrors) *get_ecc;
    typeof(nvmlEventSetCreate) *make_events;
    typeof(nvmlDeviceRegisterEvents) *register_events;
    typeof(nvmlEventSetWait_v2) *await_event;
    typeof(nvmlDeviceGetMigMode) *get_mig_mode;
    typeof(nvmlDeviceGetMaxMigDeviceCount) *get_instance_count;
    typeof(nvmlDeviceGetMigDeviceHandleByIndex) *get_instance;
    typeof(nvmlDeviceGetProcessUtilization) *get_process_samples;
    NvmlProcessLister *list_computing, *list_drawing;
} Nvml;

/* On a machine without the library this is NULL, with no error. */
Nvml *nvml_open(GError **error);

bool nvml_check(const Nvml *nvml, NvmlResult result, GError **error);

/* An old driver counts what it keeps for itself as used, and not as reserved. */
NvmlResult nvml_read_memory(const Nvml *nvml, NvmlDevice *device, NvmlMemoryV2 *memory);

/* An array of NvmlProcess, from `list_computing` or `list_drawing`; NULL if that fails. */
GArray *nvml_list_processes(const Nvml *nvml, NvmlProcessLister *list, NvmlDevice *device);

typedef struct {
    NvmlDevice *device;
    unsigned number; /* Within its card. */
} MigInstance;

/* NULL unless the card is in MIG mode, in which only its instances can run anything. */
GArray *nvml_list_instances(const Nvml *nvml, NvmlDevice *card);

void nvml_close(Nvml *nvml);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Nvml, nvml_close)
