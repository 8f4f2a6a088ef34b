/* What a ticket asks to be given, as a JSON object with a "kind": quota, storage or urgent. */
#pragma once

#include "server/accounts/actor.h"
#include "server/server.h"

/* Checks that the asker could be given it, and fills in whose it is. */
bool wish_settle(const Server *server, Db *db, const Actor *asker, json_t *wish, GError **error);

bool wish_grant(Txn *txn, const char *asker, const json_t *wish, GError **error);

/* For each limit that it asks to have changed, what that is now, or null if there is none. */
json_t *wish_present_limits(const Server *server, Db *db, const json_t *wish, GError **error);
