/* What the handlers for environments share. */
#pragma once

#include "server/api/call.h"
#include "server/environments/environment.h"

/* Replies with the one of that id, as it now is. */
bool call_reply_environment(Call *call, int status, int64_t id, GError **error);

/* The one that the call's path names. */
Environment *call_environment(const Call *call, GError **error);

/* Does something to the environment that the call's path names, in one change, and replies with
 * it. */
typedef bool EnvironmentStep(Txn *txn, Environment *environment, Call *call, void *data,
                             GError **error);
bool call_change_environment(Call *call, EnvironmentStep *step, void *data, GError **error);

/* Checks the body's `workdir`, if it has one, and makes that canonical. */
bool call_check_workdir(const Call *call, const Actor *owner, GError **error);

/* Stopping saves too, but cannot be called off if that fails. This refuses while it still can. */
bool call_save_before_stop(const Call *call, GError **error);
