/* What follows for services when a share ends, be it of the service or of its model.
 *
 * A request reads no database, so a guest's tokens have to go when the guest's right does. The
 * change that ends a share sees to that at once. Groups and accounts change in many ways, so the
 * controller also looks from time to time. */
#pragma once

#include "base/json.h"
#include "server/accounts/shares.h"
#include "server/server.h"

extern const ShareTable service_shares;

/* These two run inside a Change. */
bool services_revoke_lapsed_tokens(Txn *txn, GError **error);

/* A job that runs may end with the model that it has, but a service would never end. Looks at the
 * model of that name, or at all if it is NULL. Appends a sentence for each service to `stopped`,
 * which is optional. */
bool services_stop_for_lapsed_models(Txn *txn, const char *model, json_t *stopped, GError **error);

/* Does both if either is called for. Blocks. */
bool services_review_rights(Server *server, GError **error);
