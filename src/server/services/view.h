/* A service as the API shows it. */
#pragma once

#include "server/api/call.h"
#include "server/services/outlet.h"

/* A guest gets neither its settings, which have its variables, nor its replicas and its shares. */
json_t *service_to_json(Db *db, const Call *call, Outlet *outlet, GError **error);
