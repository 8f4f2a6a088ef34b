/* The server's ports for apps, on a site with no domain for them, and which origin has each.
 *
 * An origin keeps its port until no other is left, and loses it only if its job is not running or
 * its owner has more than a fair share. A service's is never taken. Safe from any thread. */
#pragma once

#include "base/fields.h"
#include "server/server.h"

typedef struct Ports Ports;

/* Reads "FIRST-LAST" into a PortRange. */
FieldReader field_port_range;

Ports *ports_new(Server *server);

/* Listens again on those that are lent, once the server's certificate is there. It keeps trying
 * a service's that it cannot have. For the main thread, as is ports_free(). */
bool ports_resume(Ports *ports, GError **error);

bool ports_is_open(Ports *ports, int port);

/* Sees to it that the origin has a port, and that the proxy listens there. Blocks. */
bool ports_lend(Ports *ports, int64_t origin_id, int64_t user_id, GError **error);

/* For an origin that is made in the same change. `take` runs as a Change, for one port after
 * another until it has not failed for being too late to accept it. Blocks. */
typedef struct PortOffer PortOffer;
typedef bool PortTaker(Txn *txn, PortOffer *offer, void *data, GError **error);
bool ports_offer(Ports *ports, int64_t user_id, PortTaker *take, void *data, GError **error);
bool port_offer_accept(Txn *txn, PortOffer *offer, int64_t origin_id, GError **error);

void ports_free(Ports *ports);
