/* Deletes, in the background, what nothing refers to any more. */
#pragma once

#include "server/server.h"

typedef struct Janitor Janitor;

Janitor *janitor_new(Server *server);

/* Call once it is the server's, since the changes that its first sweep makes look for it there. */
void janitor_start(Janitor *janitor);
void janitor_free(Janitor *janitor);

/* Has a path, absolute or under the state folder, deleted if the change commits, even across a
 * crash. */
bool janitor_discard(Txn *txn, const char *path, GError **error);

/* From the first to the second, which may be on different threads, it begins no deletion. */
void janitor_hold(Janitor *janitor);
void janitor_release(Janitor *janitor);

/* Brings forward the hourly search for unused snapshots and images. */
void janitor_sweep_after_commit(Txn *txn);
void janitor_sweep(Server *server);
