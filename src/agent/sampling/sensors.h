/* Reads the cards through NVML, which stays open so that no Xid error is missed. Any call can hang
 * in the driver. For one thread. */
#pragma once

#include "base/json.h"

typedef struct Sensors Sensors;

/* On a machine without the library this is NULL, with no error. It is never closed. */
Sensors *sensors_open(GError **error);

/* An array with a reading for each card and MIG instance, plus its `id`, its `index`, any
 * `problem`, and the `fault` by which the server judges it. */
json_t *sensors_read(Sensors *sensors);
