/* Takes in the output that agents send. Followers see it at once; the agent is told only when it is
 * durable, and until then keeps its own copy. */
#pragma once

#include "server/server.h"

typedef struct Logs Logs;

Logs *logs_new(Server *server);
void logs_free(Logs *logs);

/* From now on, accepts this worker's output from this node. Returns how much of it we have. */
int64_t logs_expect(Logs *logs, WorkerId worker, const char *node);

void logs_append(Logs *logs, const char *node, WorkerId worker, int64_t offset, const void *bytes,
                 size_t size);

void logs_finish(Logs *logs, WorkerId worker);
