/* Counts the calls that each client has open, so that none can take all of the server's
 * connections. Safe from any thread. */
#pragma once

#include "server/accounts/actor.h"

#include <glib.h>

typedef struct Crowd Crowd;

/* One open call. A zeroed one is not counted. */
typedef struct {
    Crowd *crowd;
    char *client;
} CrowdPlace;

Crowd *crowd_new(void);
void crowd_free(Crowd *crowd);

/* These fail with ERROR_THROTTLED if the client has too many open already. */
bool crowd_admit_user(Crowd *crowd, const Actor *user, CrowdPlace *place, GError **error);
bool crowd_admit_stranger(Crowd *crowd, const char *address, CrowdPlace *place, GError **error);

/* For a request to a service, until its body has been gathered. */
bool crowd_admit_sender(Crowd *crowd, int64_t service_id, CrowdPlace *place, GError **error);

void crowd_leave(CrowdPlace *place);
