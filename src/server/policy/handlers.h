/* The routes for pools, sizes, maintenance windows and quotas. */
#pragma once

#include "server/api/call.h"

Handler list_pools, get_pool, create_pool, change_pool, remove_pool;
Handler list_sizes, get_size, create_size, change_size, remove_size;
Handler list_windows, get_window, create_window, change_window, remove_window;
Handler list_quotas, set_quota, remove_quota;
Handler get_policy;

/* What set_quota() checks and does with its body, for one that is kept until it is approved. */
bool quota_check_change(Db *db, const Document *body, GError **error);
bool quota_change(Txn *txn, const Document *body, GError **error);

/* The keys that the quota which such a body names has now; none if there is no such quota. */
json_t *quota_find_stored(Db *db, const Document *body, GError **error);
