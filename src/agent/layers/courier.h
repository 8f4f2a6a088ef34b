/* Serves the server's channels that save and restore a writable layer, each on a thread of its
 * own. Both end with a receipt; see wire/receipt.h. */
#pragma once

#include "base/json.h"

#include <sys/types.h>

bool courier_takes(const json_t *request);

/* Takes over the channel. `connection` is the launcher's, or -1 while that is away. */
void courier_send(json_t *request, int channel, int connection, uid_t uid, bool started);
