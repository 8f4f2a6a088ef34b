/* How the agent ends a channel that carries a writable layer: with one block of a fixed size, which
 * has a JSON object and then NULs. A stream that breaks off has none. */
#pragma once

#include "base/json.h"

#define RECEIPT_BYTES 2048

/* Makes a channel block, for that long at most. */
void receipt_set_patience(int channel, int seconds);

/* Tells of `failure` if there is one, and else gives `facts`, which is optional. */
void receipt_send(int channel, json_t *facts, const GError *failure);

/* The facts, or the failure. A stream that broke off is ERROR_UNAVAILABLE. */
json_t *receipt_parse(const char *block, size_t size, GError **error);
