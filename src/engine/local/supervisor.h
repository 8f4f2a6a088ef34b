/* The life of every local container, from the request to start it until its folder is gone. The
 * functions keep the promises of their namesakes in engine.h, and are safe from any thread. */
#pragma once

#include "engine/local/driver.h"

typedef struct Supervisor Supervisor;

/* Each container gets a folder beneath `folder`. The driver is borrowed. */
Supervisor *supervisor_new(const char *folder, Driver *driver, GError **error);

GArray *supervisor_watch(Supervisor *supervisor, ContainerWatcher *watcher, void *data);
void supervisor_start(Supervisor *supervisor, const ContainerSpec *spec);
void supervisor_stop(Supervisor *supervisor, WorkerId id, int64_t grace_ms);
void supervisor_remove(Supervisor *supervisor, WorkerId id);

/* Adds the image of each container that has not ended. */
void supervisor_list_images(Supervisor *supervisor, GStrvBuilder *images);

/* Waits for the work in hand, and drops the starts that have not begun. */
void supervisor_free(Supervisor *supervisor);
