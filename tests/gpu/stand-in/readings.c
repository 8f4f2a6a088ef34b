/* The stand-in's sensors. Each call reads the file that STAND_IN_READINGS names, so replace it by
 * renaming. A line is a card's index and its settings:
 *
 *     0 utilisation=97 traffic=40 memory=9000 temperature=71 fan=55 power=280
 *     1 ecc_corrected=4 ecc_uncorrected=1 xids=13,79
 *     2 lost=1
 *     3 hang=1
 *
 * Memory is in MiB, of 16 GiB, and power in watts. A sensor that is not named is not supported, but
 * for memory, which is then 0, and the memory's traffic, which is then half of the utilisation.
 * Each Xid that is added to the list is an event. A card slows down at 90 degrees. A call about one
 * that hangs returns once the file no longer says so.
 *
 * What runs on a card adds to its memory, and gives its utilisation unless that is named. */
#include "stand_in.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    LINE_SIZE = 1024,
    SLOWDOWN_CELSIUS = 90,
    HANG_POLL_US = 10000,
};

struct NvmlEventSet {
    NvmlDevice *devices[CARDS_MAX];
    unsigned delivered[CARDS_MAX];
};

/* The text after "KEY=", within `line`; or NULL. */
static char *look_up(const NvmlDevice *device, const char *key, char line[static LINE_SIZE])
{
    const char *path = getenv("STAND_IN_READINGS");
    FILE *file = path ? fopen(path, "re") : NULL;
    if (!file) {
        return NULL;
    }
    char wanted[LINE_SIZE], *found = NULL;
    snprintf(wanted, sizeof wanted, " %s=", key);
    while (!found && fgets(line, LINE_SIZE, file)) {
        found = strtoul(line, NULL, 10) == device->index ? strstr(line, wanted) : NULL;
    }
    fclose(file);
    return found ? found + strlen(wanted) : NULL;
}

static NvmlResult read_sensor(const NvmlDevice *device, const char *key, unsigned *value)
{
    char line[LINE_SIZE];
    while (look_up(device, "hang", line)) {
        usleep(HANG_POLL_US);
    }
    if (look_up(device, "lost", line)) {
        return NVML_ERROR_GPU_IS_LOST;
    }
    const char *text = look_up(device, key, line);
    *value = text ? strtoul(text, NULL, 10) : 0;
    return text ? NVML_SUCCESS : NVML_ERROR_NOT_SUPPORTED;
}

NvmlResult check_card(const NvmlDevice *device)
{
    unsigned unused = 0;
    return read_sensor(device, "lost", &unused) == NVML_ERROR_GPU_IS_LOST ? NVML_ERROR_GPU_IS_LOST
                                                                          : NVML_SUCCESS;
}

NvmlResult nvmlDeviceGetMemoryInfo_v2(NvmlDevice *device, NvmlMemoryV2 *memory)
{
    if (!memory || memory->version != NVML_MEMORY_V2) {
        return NVML_ERROR_INVALID_ARGUMENT;
    }
    unsigned mebibytes = 0;
    if (read_sensor(device, "memory", &mebibytes) == NVML_ERROR_GPU_IS_LOST) {
        return NVML_ERROR_GPU_IS_LOST;
    }
    Survey survey;
    survey_device(device, 0, &survey);
    memory->total = device->is_instance ? INSTANCE_BYTES : CARD_BYTES;
    memory->reserved = books_reserved_bytes();
    memory->used = survey.bytes + (device->is_instance ? 0 : (uint64_t)mebibytes << 20);
    memory->free = memory->total - memory->reserved - memory->used;
    return NVML_SUCCESS;
}

/* The older call counts what is reserved as used. */
NvmlResult nvmlDeviceGetMemoryInfo(NvmlDevice *device, NvmlMemory *memory)
{
    NvmlMemoryV2 full = {NVML_MEMORY_V2};
    NvmlResult result = nvmlDeviceGetMemoryInfo_v2(device, memory ? &full : NULL);
    if (result == NVML_SUCCESS) {
        *memory = (NvmlMemory){full.total, full.free, full.reserved + full.used};
    }
    return result;
}

NvmlResult nvmlDeviceGetUtilizationRates(NvmlDevice *device, NvmlUtilization *utilization)
{
    NvmlResult result = read_sensor(device, "utilisation", &utilization->gpu);
    if (result != NVML_ERROR_GPU_IS_LOST && is_in_mig_mode(device)) {
        return NVML_ERROR_NOT_SUPPORTED;
    }
    if (result == NVML_ERROR_NOT_SUPPORTED && access(getenv("STAND_IN_CARDS") ?: "", F_OK) == 0) {
        Survey survey;
        survey_device(device, 0, &survey);
        utilization->gpu = survey.percent;
        result = NVML_SUCCESS;
    }
    if (read_sensor(device, "traffic", &utilization->memory) != NVML_SUCCESS) {
        utilization->memory = utilization->gpu / 2;
    }
    return result;
}

NvmlResult nvmlDeviceGetTemperature(NvmlDevice *device, __attribute__((unused)) NvmlSensor sensor,
                                    unsigned *celsius)
{
    return read_sensor(device, "temperature", celsius);
}

NvmlResult nvmlDeviceGetTemperatureThreshold(__attribute__((unused)) NvmlDevice *device,
                                             __attribute__((unused)) NvmlThreshold threshold,
                                             unsigned *celsius)
{
    *celsius = SLOWDOWN_CELSIUS;
    return NVML_SUCCESS;
}

NvmlResult nvmlDeviceGetFanSpeed(NvmlDevice *device, unsigned *percent)
{
    return read_sensor(device, "fan", percent);
}

NvmlResult nvmlDeviceGetPowerUsage(NvmlDevice *device, unsigned *milliwatts)
{
    unsigned watts = 0;
    NvmlResult result = read_sensor(device, "power", &watts);
    *milliwatts = watts * 1000;
    return result;
}

NvmlResult nvmlDeviceGetTotalEccErrors(NvmlDevice *device, NvmlEccError kind,
                                       __attribute__((unused)) NvmlEccCounter counter,
                                       unsigned long long *count)
{
    unsigned number = 0;
    NvmlResult result = read_sensor(
        device, kind == NVML_ECC_CORRECTED ? "ecc_corrected" : "ecc_uncorrected", &number);
    *count = number;
    return result;
}

NvmlResult nvmlEventSetCreate(NvmlEventSet **set)
{
    *set = calloc(1, sizeof **set);
    return NVML_SUCCESS;
}

NvmlResult nvmlDeviceRegisterEvents(NvmlDevice *device, unsigned long long types, NvmlEventSet *set)
{
    set->devices[device->index] = types == NVML_EVENT_XID ? device : NULL;
    return NVML_SUCCESS;
}

static bool find_xid(const NvmlDevice *device, unsigned place, unsigned long long *xid)
{
    char line[LINE_SIZE];
    for (char *next = look_up(device, "xids", line); next; next = *next == ',' ? next + 1 : NULL) {
        *xid = strtoull(next, &next, 10);
        if (place-- == 0) {
            return true;
        }
    }
    return false;
}

NvmlResult nvmlEventSetWait_v2(NvmlEventSet *set, NvmlEvent *event,
                               __attribute__((unused)) unsigned timeout_ms)
{
    for (unsigned index = 0; index < CARDS_MAX; index++) {
        unsigned long long xid = 0;
        if (set->devices[index] && find_xid(set->devices[index], set->delivered[index], &xid)) {
            set->delivered[index]++;
            *event = (NvmlEvent){set->devices[index], NVML_EVENT_XID, xid};
            return NVML_SUCCESS;
        }
    }
    return NVML_ERROR_TIMEOUT;
}
