/* Listening on a TCP port. */
#pragma once

#include <glib.h>

/* A non-blocking socket, or -1. Port 0 picks a free one. One that is in use is ERROR_CONFLICT. */
int tcp_listen(const char *host, int port, GError **error);

int tcp_port(int fd);

/* For a connection that has been accepted. */
void tcp_tune(int fd);
