/* Runs other programs. A child starts a session of its own, and inherits no descriptor, variable,
 * signal mask or signal disposition from the server. */
#pragma once

#include "os/process.h"

#define SYSTEM_PATH "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

/* The cgroups that a child starts in. */
typedef struct {
    int unified_fd;    /* A folder of cgroup v2, or -1. */
    GArray *tasks_fds; /* Of int: the `tasks` file in each hierarchy of cgroup v1. */
} SpawnCgroups;

typedef struct {
    const char *const *argv; /* The first is a path. */
    char *const *env;        /* NULL gives only SYSTEM_PATH. */
    int output_fd, errors_fd;
    const SpawnCgroups *cgroups; /* Optional. */
    bool subreaper;
    bool outlives_server; /* Else it is killed when the calling thread ends. */
    /* Optional: spawn_run() asks this a few times a second, and kills the child on a failure. */
    bool (*may_go_on)(void *data, GError **error);
    void *data;
} Spawn;

/* Returns once the program has been executed. If that hangs, it gives up: ERROR_UNAVAILABLE. */
bool spawn_start(const Spawn *spawn, Process *child, GError **error);

/* Runs the program to its end. If it fails, the error is the end of what it wrote to `errors_fd`,
 * which must be a readable file. If it takes too long, it is killed: ERROR_UNAVAILABLE. */
bool spawn_run(const Spawn *spawn, int timeout_ms, GError **error);

/* The same for a tool whose output is wanted, followed by a NUL. `size` is optional. */
char *spawn_capture(const char *const *argv, char *const *env, int timeout_ms, size_t *size,
                    GError **error);

/* The same again, for a caller that has more to say of the child. Sets its descriptors. */
char *spawn_read(Spawn spawn, int timeout_ms, size_t *size, GError **error);

/* The path of a program on the server's PATH or on SYSTEM_PATH, or NULL. */
char *spawn_find(const char *name);
