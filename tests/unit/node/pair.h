/* Two WebSockets that are joined to each other, and the waits that tests need on them. */
#pragma once

#include "http/websocket.h"

typedef struct {
    int client_fd, server_fd;
    WebSocket *client, *server;
} Pair;

Pair pair_open(void);
void pair_close(Pair *pair);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Pair, pair_close)

/* The next message, or NULL once the connection is over. */
GBytes *await_message(WebSocket *socket);

/* Queues a message and waits until it has been sent. */
void send_message(WebSocket *socket, const void *bytes, size_t size);

#define send_literal(socket, text) send_message(socket, text, sizeof(text) - 1)
