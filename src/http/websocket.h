/* One end of a WebSocket, after the handshake, in either role.
 *
 * It never blocks and has no thread: its owner polls websocket_fd() for websocket_events(), calls
 * websocket_pump(), and takes the messages that arrived. One thread at a time may use it. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

#define WEBSOCKET_MESSAGE_BYTES_MAX (4 << 20)

typedef struct WebSocket WebSocket;

/* The connection beneath: a socket, or libcurl's TLS. Both calls behave like recv() and send() on
 * a non-blocking socket, EAGAIN included. */
typedef struct {
    int fd;
    ssize_t (*receive)(void *data, void *buffer, size_t size);
    ssize_t (*send)(void *data, const void *buffer, size_t size);
    GDestroyNotify close;
    void *data;
} WebSocketTransport;

/* For a plain socket, which stays the caller's to close. */
WebSocketTransport websocket_transport_for(int fd);

typedef enum {
    WEBSOCKET_CLIENT,
    WEBSOCKET_SERVER,
} WebSocketRole;

/* Takes over the transport. `early` (optional) holds bytes that were read with the handshake. */
WebSocket *websocket_new(WebSocketRole role, const WebSocketTransport *transport, GBytes *early);

/* The Sec-WebSocket-Accept value for a Sec-WebSocket-Key. */
char *websocket_accept_key(const char *key);

int websocket_fd(const WebSocket *socket);

/* POLLIN unless received messages are piling up, and POLLOUT while something waits to be sent. */
short websocket_events(const WebSocket *socket);

/* Moves what can be moved in both directions. False once the connection is over; messages that
 * came before that can still be taken. Call it before the first poll, and after taking messages,
 * since TLS may hold data that poll() cannot see. */
bool websocket_pump(WebSocket *socket);

/* The next message, text or binary, or NULL. */
GBytes *websocket_take(WebSocket *socket);

/* Queues a binary message: `head` followed by `body`. */
void websocket_queue(WebSocket *socket, const void *head, size_t head_size, const void *body,
                     size_t body_size);

void websocket_queue_text(WebSocket *socket, const char *text);

/* Bytes that are queued and not yet sent. Senders stop producing while this is large. */
size_t websocket_backlog(const WebSocket *socket);

/* What websocket_finish() gives in place of a normal closure. A long reason is left out. */
void websocket_set_farewell(WebSocket *socket, int code, const char *reason);

/* Sends what is queued and a close frame, waiting up to timeout_ms. */
void websocket_finish(WebSocket *socket, int timeout_ms);

void websocket_free(WebSocket *socket);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(WebSocket, websocket_free)
