/* Tunnels from the server to ports of the worker's loopback. Each answers on its channel with one
 * frame, and then carries plain bytes both ways. Nothing blocks. */
#pragma once

#include "wire/record.h"

#include <poll.h>

#define TUNNELS_MAX 256
#define TUNNELS_POLLS (2 * TUNNELS_MAX)

/* Starts zeroed. */
typedef struct {
    struct Tunnel *each[TUNNELS_MAX];
    size_t count;
} Tunnels;

/* Takes CONTROL_TUNNEL's record, and takes over the channel. */
void tunnels_open(Tunnels *tunnels, Record request, int channel);

/* Appends what to wait for. */
void tunnels_interest(const Tunnels *tunnels, struct pollfd *wanted, nfds_t *count);

/* Moves what can be moved. `found` is what tunnels_interest() appended, after poll(). */
void tunnels_pump(Tunnels *tunnels, const struct pollfd *found);

void tunnels_free(Tunnels *tunnels);
