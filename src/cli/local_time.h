/* Times as people give and read them, in this machine's zone. The server knows only UTC. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* Whether it has the form of "20:00", "2030-01-31" or "2030-01-31 09:00". Seconds are optional. */
bool local_time_is(const char *text);

/* Takes those forms, an RFC 3339 time, or a delay such as "2h". A delay counts from `from_ms`, and
 * a time of day is the first one after it. */
bool local_time_parse(const char *text, int64_t from_ms, int64_t *time_ms, GError **error);

/* "14:20" on the day of `now_ms`, and "2030-01-31 14:20" on any other. */
char *local_time_format(int64_t time_ms, int64_t now_ms);
