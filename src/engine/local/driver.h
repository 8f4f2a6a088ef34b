/* What differs between real containers and plain processes, as the supervisor sees it. Calls for
 * different containers run at the same time. */
#pragma once

#include "engine/engine.h"
#include "os/process.h"

typedef struct Driver Driver;

/* One container. Its folder exists, and the supervisor removes it. */
typedef struct {
    char name[WORKER_ID_TEXT_SIZE];
    char *folder;
    Process init; /* Process 1. Its fd is -1 unless this server has seen it. */
} Sandbox;

struct Driver {
    /* Sets sandbox->init. Whatever the outcome, `end` follows. */
    bool (*start)(Driver *driver, const ContainerSpec *spec, Sandbox *sandbox, GError **error);

    /* Optional. See engine_resize(). */
    bool (*resize)(Driver *driver, const ContainerSpec *limits, GError **error);

    /* Optional. Prepares for the next start, at a moment when nobody waits. */
    void (*warm_up)(Driver *driver);

    /* Kills every process and frees everything outside the folder, however far an earlier start or
     * end got. False if something still lives after about a second; then it is called again. */
    bool (*end)(Driver *driver, const Sandbox *sandbox, bool *out_of_memory);
};

/* Makes the file that takes the output of process 1 and of what starts it. */
int sandbox_open_output(const Sandbox *sandbox, GError **error);
