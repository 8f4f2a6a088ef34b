/* The local engine: containers on the server's own machine through crun or runc, or plain
 * processes where containers cannot be made. */
#pragma once

#include "engine/engine.h"

/* Everything but the two folders is optional. */
typedef struct {
    const char *folder;       /* The engine's own, absolute. */
    const char *state_folder; /* The server's, which no container may see. */
    const char *runtime;      /* "crun", "runc", a path, or "none" for plain processes. */
    const char *subnet;       /* For the workers' bridge; else a free private one is chosen. */
    char *const *cdi_folders; /* In place of /etc/cdi and /var/run/cdi. */
    char *const *host_etc;    /* More names under /etc for the host image. */
} LocalEngineOptions;

Engine *local_engine_open(const LocalEngineOptions *options, GError **error);
