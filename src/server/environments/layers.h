/* The saved writable layers. Each is a tar file that never changes, and stays for as long as an
 * environment, a snapshot or a job names it. */
#pragma once

#include "server/server.h"

/* In the state folder, and followed by an environment's id. See keeping.h. */
#define KEPT_LAYERS_OF "environments/"

char *layer_path(const Server *server, int64_t id);

/* A Change: gives *(int64_t *)data the id of a new layer, whose file may then be written. */
Change layer_reserve;

/* The file is whole, or has been given up. Unless this same change names it, it will be swept. */
bool layer_close(Txn *txn, int64_t id, int64_t size_bytes, const char *fingerprint, GError **error);

/* A Change: discards the layers that nothing needs. */
Change layers_sweep;
