/* Lets a request sleep until a job changes or prints. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct Watchers Watchers;
typedef struct Watch Watch;

Watchers *watchers_new(void);
void watchers_notify(Watchers *watchers, int64_t job);

/* Ends every wait, now and from now on. */
void watchers_close(Watchers *watchers);
void watchers_free(Watchers *watchers);

/* Begin the watch before looking at the job, and no news can fall between the look and the wait. */
Watch *watch_begin(Watchers *watchers, int64_t job);

/* True if there has been news since the last call; false at the monotonic deadline. */
bool watch_wait(Watch *watch, int64_t deadline_ms);

void watch_end(Watch *watch);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Watch, watch_end)
