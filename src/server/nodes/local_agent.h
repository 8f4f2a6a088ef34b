/* Under the local engine the server runs the node's agent itself, and starts it again if it dies.
 * The agent ends with the server; workers need neither. Main loop only. */
#pragma once

#include "server/server.h"

typedef struct LocalAgent LocalAgent;

LocalAgent *local_agent_start(Server *server, GError **error);
void local_agent_stop(LocalAgent *agent);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(LocalAgent, local_agent_stop)
