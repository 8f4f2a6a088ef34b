/* One app in one running worker. The launcher is its only record, so every function here asks that,
 * and blocks. */
#pragma once

#include "server/apps/catalog.h"
#include "server/jobs/job.h"
#include "server/server.h"

typedef enum {
    APP_UNSTARTED,
    APP_STARTING,
    APP_READY,
    APP_ENDED,
} AppState;

/* The caller sets the first four, which are borrowed. */
typedef struct {
    Server *server;
    const Job *job;
    int rank;
    const App *app;

    AppState state;
    int port;
    char *credential; /* A header line, without its end, that it wants in every request; or NULL. */
    char *output;     /* The last that it printed. */
    int exit_code;
    bool missing;
} Instance;

/* Finds out how it is, and starts nothing. */
bool instance_look(Instance *instance, GError **error);

/* Starts it unless it runs, and waits until it is ready or the monotonic deadline has passed. If it
 * ends instead, that is ERROR_CONFLICT. */
bool instance_await(Instance *instance, int64_t deadline_ms, GError **error);

/* Whether one that has been looked at says that it is at work. */
bool instance_is_busy(const Instance *instance);

void instance_clear(Instance *instance);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Instance, instance_clear)
