/* Where the requests to an origin go at this moment. */
#pragma once

#include "server/apps/instance.h"

/* Starts zeroed. */
typedef struct {
    Job *job;          /* That serves it: the subject's own, or a viewer. */
    Instance instance; /* For a bare port, it has no app and is always ready. */
    char *holdup;      /* Unless it is ready: what it waits for, as a sentence. */
} Target;

/* Starts whatever is needed, and waits until it is ready or the monotonic deadline has passed.
 * `app` is a name or a port, and the subject has a worker of that rank. */
bool target_reach(Target *target, Server *server, const Job *subject, int rank, const char *app,
                  int64_t deadline_ms, GError **error);

void target_clear(Target *target);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Target, target_clear)
