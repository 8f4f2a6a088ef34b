/* Sends the server what a worker appends to $BERTH_METRICS_FILE, which is in its spool. One piece
 * is under way at a time, and the answer says where to go on from, so nothing is kept here that a
 * new agent would miss. For the main thread. */
#pragma once

#include "wire/link.h"

typedef struct MetricsFile MetricsFile;

/* Borrows the link and the spool. The file need not exist. */
MetricsFile *metrics_file_follow(Link *link, WorkerId worker, int spool);

void metrics_file_acknowledge(MetricsFile *file, int64_t offset);

/* The file will get no more. Calls `drained`, which must not free it, once the server has all. */
void metrics_file_drain(MetricsFile *file, void (*drained)(void *data), void *data);

void metrics_file_free(MetricsFile *file);
