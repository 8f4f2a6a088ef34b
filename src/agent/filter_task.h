/* Installs an ingress filter on another thread, so that the main loop never waits for the kernel.
 */
#pragma once

#include <glib.h>

typedef struct FilterTask FilterTask;

/* Called on the main loop, with NULL on success. The task is gone once this returns. */
typedef void FilterDone(const GError *error, void *data);

/* The threads that tasks run on. */
GThreadPool *filter_pool_new(void);

/* Filters the network of whoever is at the other end of `connection`. */
FilterTask *filter_task_start(GThreadPool *pool, int connection, FilterDone *done, void *data,
                              GError **error);

/* `done` will not be called. */
void filter_task_abandon(FilterTask *task);
