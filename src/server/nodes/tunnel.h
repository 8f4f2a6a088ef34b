/* Connections from the server into a running worker, over its node's link. They block for up to a
 * few seconds, and check nobody's rights. */
#pragma once

#include "server/jobs/job.h"
#include "server/server.h"

/* A connected, blocking stream socket to that port of the worker's loopback, IPv4 or else IPv6; or
 * -1. It can be half closed. The error is ERROR_NOT_FOUND if, and only if, nothing listens there.
 */
int tunnel_open(Server *server, const Job *job, int rank, int port, GError **error);

/* Puts a request to the worker's launcher, and returns the record that it answers with. Takes over
 * `request`, which has a "type". Nothing in the answer can be trusted. */
GBytes *tunnel_ask(Server *server, const Job *job, int rank, json_t *request, GError **error);

/* The same for a request that lasts as long as its channel, which is left in *held. */
GBytes *tunnel_ask_and_hold(Server *server, const Job *job, int rank, json_t *request, int *held,
                            GError **error);

/* Only sends the request. Returns its channel, or -1. */
int tunnel_open_channel(Server *server, const Job *job, int rank, json_t *request, GError **error);
