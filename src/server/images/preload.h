/* Has every node fetch an image, by running a job of a moment there. So a node that is full or
 * cordoned does it later, and a failure has a reason that can be looked up. */
#pragma once

#include "server/accounts/actor.h"
#include "server/server.h"

/* Appends the jobs' ids to `jobs`. The local engine needs none: it unpacks what it is given. */
bool preload_on_nodes(Server *server, const Actor *actor, const char *image, json_t *jobs,
                      GError **error);
