/* The server's half of `berth exec`: joins a client's WebSocket to a channel into the worker. */
#pragma once

#include "base/json.h"
#include "http/websocket.h"

/* Opens the channel for a client's checked request, {command, tty, rows, columns, term}. */
typedef int SessionOpener(json_t *request, void *data, GError **error);

/* Whenever `fd` is readable, `allows` says whether the session may go on. */
typedef struct {
    int fd;
    bool (*allows)(void *data, GError **error);
    void (*on_input)(void *data); /* Optional. */
} SessionGuard;

/* Reads the client's request, opens the channel, and relays until the command ends or either side
 * goes. Failures are told to the client. The messages are in openapi.yaml, under `execInJob`. */
void session_serve(WebSocket *client, SessionOpener *open_channel, SessionGuard guard, void *data);
