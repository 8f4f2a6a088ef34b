/* Posts a change once the wall clock has reached a time. It runs on the main loop, and may be set
 * and cancelled from any thread. A cancelled one may already have rung, so the change must check
 * for itself what is due. */
#pragma once

#include "db/writer.h"

typedef struct Alarm Alarm;

/* The change's data points to `subject`. */
Alarm *alarm_set(Writer *writer, int64_t at_ms, Change *change, int64_t subject);
void alarm_cancel(Alarm *alarm);
