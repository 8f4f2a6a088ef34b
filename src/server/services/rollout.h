/* Changes which revision a service is to run. The controller does the rest. These run inside a
 * Change, and record the service. */
#pragma once

#include "server/services/service.h"

/* Of settings that have been rehearsed. It takes over the revision, and gives it its number. */
bool rollout_begin(Txn *txn, Service *service, Revision *revision, const char *author,
                   const char *note, GError **error);

/* Goes back to the settled revision. */
bool rollout_abandon(Txn *txn, Service *service, const char *why, GError **error);

bool rollout_settle(Txn *txn, Service *service, GError **error);

/* How models know of it, with USER/NAME after this. */
#define SERVICE_AS_HOLDER "the service "

/* These two do not record it. It holds the versions that it may start replicas of, even while it
 * has none, as far as they are its owner's to use. */
bool rollout_hold_models(Txn *txn, const Service *service, GError **error);
bool rollout_release_models(Txn *txn, const Service *service, GError **error);
