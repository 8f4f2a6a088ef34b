/* Decides whether a call may go on, before its body is read. */
#pragma once

#include "server/api/call.h"

/* Finds out who calls, fills in the call's actor, and applies the route's permission. */
bool gate_admit(Call *call, GError **error);
