/* The front of the server: accepts connections, tells TLS from plain HTTP by the first byte, and
 * passes on a socket that speaks plain HTTP. All waiting happens on a thread for each connection,
 * so a slow client holds up no other. */
#pragma once

#include "http/server/server.h"
#include "http/server/sockets.h"

#include <sys/socket.h>

/* A TLS connection holds two sockets in the set, and a plain one holds one. */
#define LISTENER_SOCKETS_MAX 8192

typedef struct Listener Listener;

/* Takes over `fd`. Called on any thread. */
typedef void ConnectionTaker(int fd, const struct sockaddr *peer, socklen_t peer_size, void *data);

/* Also sweeps `sockets`, which must outlive it. */
Listener *listener_start(const HttpServerOptions *options, SocketSet *sockets,
                         ConnectionTaker *take, void *data, GError **error);

int listener_port(const Listener *listener);

/* Stops accepting, drains the set of sockets, and frees the listener. */
void listener_stop(Listener *listener);
