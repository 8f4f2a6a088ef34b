/* Looks in on the running environments once in each period of readings, on a thread of its own. It
 * warns and stops them as the site's policy says, and has their layers saved from time to time.
 *
 * It keeps no record of activity, so a server that starts gives each a fresh idle clock. */
#pragma once

#include "server/server.h"

typedef struct Warden Warden;

Warden *warden_start(Server *server);
void warden_stop(Warden *warden);
