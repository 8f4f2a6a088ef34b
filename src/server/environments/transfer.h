/* Moves a writable layer between a file of the server's and a worker's container, through the
 * node's agent. Both block, and wait a while for an agent that is away. */
#pragma once

#include "server/jobs/job.h"
#include "server/server.h"

typedef struct {
    bool changed; /* Else it is as it was, and the file has nothing. */
    char *fingerprint;
    int64_t size_bytes;
} Fetched;

/* Writes `path` durably, unless the layer still has the fingerprint `known` (optional). */
bool transfer_from_worker(Server *server, const Job *job, const char *known, const char *path,
                          Fetched *fetched, GError **error);

/* Returns the agent's receipt. */
json_t *transfer_to_worker(Server *server, const Job *job, int rank, const char *path,
                           GError **error);
