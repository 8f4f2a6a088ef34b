/* Joins the two sockets of a proxied WebSocket. Bytes pass unchanged, so that any extension and any
 * size of message works, with one buffer for each direction. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* A borrowed socket, and what has been read from it already. */
typedef struct {
    int fd;
    GBytes *early;
} SpliceEnd;

typedef struct {
    int fd; /* Whenever it is readable, `allows` says whether to go on. */
    bool (*allows)(void *data);
    /* The client has begun a frame of data, rather than a ping or the like, of that size. */
    void (*note_frame)(uint64_t size, void *data);
    void *data;
} SpliceWatcher;

/* Returns once either side has ended and what it sent has been passed on. */
void splice_websocket(SpliceEnd client, SpliceEnd server, const SpliceWatcher *watcher);
