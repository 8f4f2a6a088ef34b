/* An environment as the API shows it. */
#pragma once

#include "server/environments/environment.h"
#include "server/server.h"

json_t *environment_to_json(Server *server, Db *db, const Environment *environment, GError **error);
