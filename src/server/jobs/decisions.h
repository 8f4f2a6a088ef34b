/* Stores what the scheduler has decided. */
#pragma once

#include "db/writer.h"

/* The scheduler knows only what is committed. A decision that an earlier change of this same group
 * has made stale is skipped, and that change's commit then brings another. */
bool decisions_carry_out(Txn *txn, const GPtrArray *decisions, GError **error);
