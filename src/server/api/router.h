/* From a request's method and target to its route. */
#pragma once

#include "server/api/call.h"

/* Fills in the call's route, id, name and query. */
bool router_match(Call *call, GError **error);
