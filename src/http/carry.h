/* A stream of bytes over a WebSocket, whose messages are its pieces. */
#pragma once

#include "http/websocket.h"

/* Sends what `input` gives and writes to `output` what arrives, until either the input or the
 * connection ends. Both descriptors are non-blocking, and may be one. */
void websocket_carry(WebSocket *socket, int input, int output);
