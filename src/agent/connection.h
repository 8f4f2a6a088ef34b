/* One connection to the server. Everything that the agent holds in memory lasts only as long as
 * this does, so coming back after a lost connection and after a crash are the same thing. */
#pragma once

#include "agent/store.h"
#include "http/websocket.h"

/* Says hello as `node`, and serves the workers on the default main context until the link ends. */
void connection_serve(WebSocket *socket, Store *store, const char *node);
