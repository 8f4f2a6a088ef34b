/* Keeps the scene up to date, and records it once in each period, on a thread of its own. Times
 * are the server's, so nodes' clocks do not matter. Nothing here can fail a job or a change. */
#pragma once

#include "server/monitor/recording.h"

typedef struct Monitor Monitor;

Monitor *monitor_new(Server *server);

/* Call once the scheduler knows the unfinished jobs, or its first counts would be false. */
void monitor_start(Monitor *monitor);
void monitor_free(Monitor *monitor);

/* The `sample` message that a new agent is sent, and its answers. */
json_t *monitor_request(const Monitor *monitor);
void monitor_hear(Monitor *monitor, const char *node, const json_t *message);

void monitor_update(Monitor *monitor, Job *job);

/* For a change that removes a job or a node: its readings go once that is committed. */
bool monitor_discard_job(Txn *txn, int64_t job, GError **error);
bool monitor_discard_node(Txn *txn, const char *node, GError **error);

/* A copy. */
Scene *monitor_scene(Monitor *monitor);

/* A job's `usage`. */
json_t *monitor_usage(Monitor *monitor, int64_t id);

ReadingStore *monitor_store(const Monitor *monitor);

/* From when it started to the end of the last period that it has recorded. */
Span monitor_span(Monitor *monitor);
