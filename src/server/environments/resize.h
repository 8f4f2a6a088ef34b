/* Changes the CPUs and memory of an environment while it runs. */
#pragma once

#include "server/environments/environment.h"
#include "server/server.h"

/* Gives it the `cpus` and `memory` of `settings`, or changes nothing. Blocks. */
bool environment_resize(Server *server, const Environment *environment, const json_t *settings,
                        const char *by, GError **error);
