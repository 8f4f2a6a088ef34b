#include "launcher/devices.h"

#include "wire/control.h"
#include "wire/devices.h"

#include <stdlib.h>
#include <string.h>

const char *devices_adopt(void)
{
    const char *variable = getenv("BERTH_DEVICE_VARIABLE");
    const char *ids = variable ? getenv(variable) : NULL;
    if (!ids || !value_names_devices(ids) || setenv("BERTH_GPUS", ids, true) < 0) {
        return NULL;
    }
    return strlen(ids) <= CONTROL_DEVICES_BYTES_MAX ? ids : NULL;
}
