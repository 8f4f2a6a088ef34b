/* What one SSH client has asked to have listening inside its environment: ports, and the socket of
 * its key agent. The node's agent listens for as long as a channel to it stays open. */
#pragma once

#include "server/jobs/job.h"
#include "server/server.h"
#include "server/ssh/lane.h"

typedef struct Listeners Listeners;

/* Borrows the job. */
Listeners *listeners_new(Server *server, const Job *job, GError **error);

/* Whatever the address, only the worker's loopback is listened on. Returns the port, or 0. */
int listeners_add_port(Listeners *listeners, const char *address, int port, GError **error);
bool listeners_remove_port(Listeners *listeners, int port);

/* The path in the worker of the key agent's socket, which is made on the first call. Borrowed. */
const char *listeners_agent_socket(Listeners *listeners, GError **error);

/* Readable while there is a caller to take. */
int listeners_fd(const Listeners *listeners);

/* A lane for the next caller, or NULL. */
Lane *listeners_take_caller(Listeners *listeners, ssh_session session);

/* One of the channels, which becomes readable only when all are lost; or -1. */
int listeners_lifeline(const Listeners *listeners);

void listeners_free(Listeners *listeners);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Listeners, listeners_free)
