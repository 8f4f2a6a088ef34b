/* The node protocol's `start`: a worker's command, and the variables that it runs with. */
#pragma once

#include "server/runner/run.h"

/* It holds the job's secrets in the clear. `prepared` is the agent's answer to `prepare`. */
json_t *start_message_compose(const Run *run, int rank, const json_t *prepared, GError **error);
