/* The OCI distribution API at /v2/, in front of the registry. It signs the caller in, decides from
 * the database what they may have, and passes on only requests that it has written itself. */
#pragma once

#include "http/server/server.h"
#include "server/server.h"

/* Takes the request over, if it is the registry's. */
bool registry_gateway_begin(HttpRequest *http, Server *server);
