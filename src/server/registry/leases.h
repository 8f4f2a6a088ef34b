/* A push is many requests. Until its manifest makes a version, a lease keeps each blob that it has
 * brought or was told of from being collected, and says that its repository may use that blob. */
#pragma once

#include "db/writer.h"

/* `key` is a digest or an upload's id. Taking a lease again renews it, and never shrinks it. */
bool lease_take(Txn *txn, int64_t repository, const char *key, int64_t size_bytes, GError **error);
bool lease_drop(Txn *txn, int64_t repository, const char *key, GError **error);

/* The row, with `size_bytes`, if a version or a lease of that repository has it. */
Rows *holding_find(Db *db, int64_t repository, const char *key, GError **error);

/* A Change that forgets abandoned pushes, and the repositories that have nothing left in them. */
Change leases_expire;
