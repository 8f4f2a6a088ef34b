/* A History as it is stored: a block for each track, so that two encodings one after the other are
 * an encoding of both. Numbers have their low byte first.
 *
 *     "BRD1"    4 bytes, whose digit is the format's version
 *     size      4, of the rest after the checksum
 *     checksum  4, of the same: FNV-1a
 *     metrics   4, a bit for each Metric that the points have
 *     name      the track's, and a NUL
 *     points    each its start (8) and its end (8) in milliseconds, and a float for each metric */
#pragma once

#include "server/monitor/history.h"

GByteArray *blocks_encode(const History *history);

/* Passes over whatever is not a sound block of this version, such as a write that was cut short. */
History *blocks_decode(const void *bytes, size_t size);
