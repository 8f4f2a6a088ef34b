/* The little of NVIDIA's management library that Berth calls. Its own header comes only with the
 * CUDA toolkit. */
#pragma once

#define NVML_LIBRARY "libnvidia-ml.so.1"
/* Enough for a UUID or a name. */
#define NVML_TEXT_SIZE 96

typedef enum {
    NVML_SUCCESS = 0,
    NVML_ERROR_UNINITIALIZED = 1,
    NVML_ERROR_INVALID_ARGUMENT = 2,
    NVML_ERROR_NOT_SUPPORTED = 3,
    NVML_ERROR_NOT_FOUND = 6,
    NVML_ERROR_INSUFFICIENT_SIZE = 7,
    NVML_ERROR_DRIVER_NOT_LOADED = 9,
    NVML_ERROR_TIMEOUT = 10,
    NVML_ERROR_GPU_IS_LOST = 15,
    NVML_ERROR_RESET_REQUIRED = 16,
} NvmlResult;

typedef struct NvmlDevice NvmlDevice;

typedef struct {
    unsigned long long total, free, used; /* Bytes. */
} NvmlMemory;

typedef struct {
    unsigned version;
    unsigned long long total, reserved, free, used;
} NvmlMemoryV2;

#define NVML_MEMORY_V2 ((unsigned)sizeof(NvmlMemoryV2) | 2U << 24)

typedef struct {
    unsigned gpu, memory; /* Percent of the time. */
} NvmlUtilization;

typedef enum {
    NVML_TEMPERATURE_GPU = 0,
} NvmlSensor;

typedef enum {
    NVML_THRESHOLD_SLOWDOWN = 1,
} NvmlThreshold;

typedef enum {
    NVML_ECC_CORRECTED = 0,
    NVML_ECC_UNCORRECTED = 1,
} NvmlEccError;

typedef enum {
    NVML_VOLATILE_ECC = 0, /* Since the driver was loaded. */
} NvmlEccCounter;

typedef struct NvmlEventSet NvmlEventSet;

#define NVML_EVENT_XID 8ULL

typedef struct {
    NvmlDevice *device;
    unsigned long long type;
    unsigned long long data; /* The Xid's number. */
    unsigned gpu_instance, compute_instance;
} NvmlEvent;

typedef struct {
    char legacy_bus_id[16];
    unsigned domain, bus, device;
    unsigned device_id, subsystem_id;
    char bus_id[32];
} NvmlPciInfo;

typedef enum {
    NVML_P2P_CAPS_INDEX_NVLINK = 2,
} NvmlP2pCapability;

typedef enum {
    NVML_P2P_STATUS_OK = 0,
    NVML_P2P_STATUS_NOT_SUPPORTED = 5,
} NvmlP2pStatus;

typedef struct {
    unsigned pid;
    unsigned long long used_bytes; /* Or NVML_UNKNOWN_BYTES. */
    unsigned gpu_instance, compute_instance;
} NvmlProcess;

#define NVML_UNKNOWN_BYTES (~0ULL)

/* What drivers 535.43 to 535.86 list in its place, through functions of the same names. */
typedef struct {
    NvmlProcess process;
    unsigned long long protected_bytes;
} NvmlWideProcess;

typedef struct {
    unsigned pid;
    unsigned long long time_us;
    unsigned compute, memory, encoder, decoder; /* Percent of the time. */
} NvmlProcessSample;

enum {
    NVML_MIG_ENABLED = 1
};

/* Declared for their types, and for the tests' stand-in to define. Nothing links against them. */
NvmlResult nvmlInit_v2(void);
NvmlResult nvmlShutdown(void);
NvmlResult nvmlSystemGetDriverVersion(char *version, unsigned size);
const char *nvmlErrorString(NvmlResult result);
NvmlResult nvmlDeviceGetCount_v2(unsigned *count);
NvmlResult nvmlDeviceGetHandleByIndex_v2(unsigned index, NvmlDevice **device);
NvmlResult nvmlDeviceGetUUID(NvmlDevice *device, char *uuid, unsigned size);
NvmlResult nvmlDeviceGetName(NvmlDevice *device, char *name, unsigned size);
NvmlResult nvmlDeviceGetMemoryInfo(NvmlDevice *device, NvmlMemory *memory);
NvmlResult nvmlDeviceGetPciInfo_v3(NvmlDevice *device, NvmlPciInfo *pci);
NvmlResult nvmlDeviceGetP2PStatus(NvmlDevice *one, NvmlDevice *other, NvmlP2pCapability capability,
                                  NvmlP2pStatus *status);
NvmlResult nvmlDeviceGetMemoryInfo_v2(NvmlDevice *device, NvmlMemoryV2 *memory);
NvmlResult nvmlDeviceGetUtilizationRates(NvmlDevice *device, NvmlUtilization *utilization);
NvmlResult nvmlDeviceGetTemperature(NvmlDevice *device, NvmlSensor sensor, unsigned *celsius);
NvmlResult nvmlDeviceGetTemperatureThreshold(NvmlDevice *device, NvmlThreshold threshold,
                                             unsigned *celsius);
NvmlResult nvmlDeviceGetFanSpeed(NvmlDevice *device, unsigned *percent);
NvmlResult nvmlDeviceGetPowerUsage(NvmlDevice *device, unsigned *milliwatts);
NvmlResult nvmlDeviceGetTotalEccErrors(NvmlDevice *device, NvmlEccError kind,
                                       NvmlEccCounter counter, unsigned long long *count);
NvmlResult nvmlEventSetCreate(NvmlEventSet **set);
NvmlResult nvmlDeviceRegisterEvents(NvmlDevice *device, unsigned long long types,
                                    NvmlEventSet *set);
NvmlResult nvmlEventSetWait_v2(NvmlEventSet *set, NvmlEvent *event, unsigned timeout_ms);
NvmlResult nvmlDeviceGetMigMode(NvmlDevice *device, unsigned *current, unsigned *pending);
NvmlResult nvmlDeviceGetMaxMigDeviceCount(NvmlDevice *device, unsigned *count);
NvmlResult nvmlDeviceGetMigDeviceHandleByIndex(NvmlDevice *device, unsigned index,
                                               NvmlDevice **instance);
NvmlResult nvmlDeviceGetProcessUtilization(NvmlDevice *device, NvmlProcessSample *samples,
                                           unsigned *count, unsigned long long since_us);

typedef NvmlResult NvmlProcessLister(NvmlDevice *device, unsigned *count, NvmlProcess *processes);
NvmlProcessLister nvmlDeviceGetComputeRunningProcesses_v2, nvmlDeviceGetComputeRunningProcesses_v3,
    nvmlDeviceGetGraphicsRunningProcesses_v2, nvmlDeviceGetGraphicsRunningProcesses_v3;
