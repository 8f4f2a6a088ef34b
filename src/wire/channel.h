/* One byte channel of a link: the link's end of a local stream socket, and the bookkeeping that
 * keeps it from holding up the others.
 *
 * A side may have sent CHANNEL_WINDOW_BYTES more than it has been given credit for, and gives
 * credit as its socket takes the bytes. So the link can always be read, whatever a channel does. */
#pragma once

#include "http/websocket.h"

#include <poll.h>
#include <stdint.h>

#define CHANNEL_WINDOW_BYTES (256 << 10)

/* On the link, each of these is followed by the channel's number. */
typedef enum {
    CHANNEL_OPEN = 'O',   /* Then the request, as JSON. */
    CHANNEL_DATA = 'D',   /* Then bytes. */
    CHANNEL_CREDIT = 'C', /* Then a count of bytes. */
    CHANNEL_END = 'E',    /* No more data in this direction. */
    CHANNEL_CLOSE = 'Z',  /* Nor is any wanted in the other. */
} ChannelSignal;

typedef struct Channel Channel;

/* Takes over `fd`. */
Channel *channel_new(uint32_t number, int fd);

void channel_send(WebSocket *socket, ChannelSignal signal, uint32_t number, const void *payload,
                  size_t size);

/* Takes anything but CHANNEL_OPEN from the peer. False if the peer broke the rules. */
bool channel_receive(Channel *channel, ChannelSignal signal, const void *payload, size_t size);

/* What to wait for. While `may_send` is false, nothing is read from the socket. */
struct pollfd channel_interest(const Channel *channel, bool may_send);

/* Moves what poll() found can be moved. False once the channel is over. */
bool channel_pump(Channel *channel, WebSocket *socket, short events, bool may_send);

void channel_free(Channel *channel);
