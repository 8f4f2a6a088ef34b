/* The server's SSH side: its port, its host key, and a thread for each connection. */
#pragma once

#include "server/server.h"

#include <libssh/libssh.h>

typedef struct SshService SshService;

/* A port that the site did not ask for by name may be busy, and then there is none. */
SshService *ssh_service_start(Server *server, GError **error);

/* 0 if it has none. */
int ssh_service_port(const SshService *service);

/* "TYPE BASE64". */
const char *ssh_service_host_key(const SshService *service);

/* Serves a client on a non-blocking socket, which it takes over, or hangs up if there are too many
 * that have yet to show a key. */
void ssh_service_take(SshService *service, int fd, const char *address);

/* A connection that a worker has made to something forwarded. */
typedef struct {
    int fd;
    int port; /* 0 for the client's key agent. */
} Forwarded;

/* Until it is withdrawn, each Forwarded that comes with the ticket is written to `pipe`. */
void ssh_service_expect(SshService *service, const char *ticket, int pipe);
void ssh_service_withdraw(SshService *service, const char *ticket);

/* Takes over the descriptor. */
void ssh_service_hand_over(SshService *service, const char *ticket, Forwarded forwarded);

/* Ends every connection and waits for them. Later ones are turned away. */
void ssh_service_stop(SshService *service);
void ssh_service_free(SshService *service);
