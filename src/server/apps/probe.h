/* Asks a program in a worker how it is, over a tunnel of its own. Blocks for a few seconds. */
#pragma once

#include "server/jobs/job.h"
#include "server/server.h"

typedef struct {
    const Job *job;
    int rank, port;
    const char *path;       /* With none, it only has to take the connection. */
    const char *credential; /* Optional: a header line, without its end. */
    const char *remedy;     /* Optional: what to do if nothing listens. */
} HttpProbe;

/* The start of what it serves there, if that is a success or a redirection. Where the program is
 * at fault, rather than the way to it, the error is ERROR_NOT_FOUND. */
GString *http_probe(Server *server, const HttpProbe *probe, GError **error);
