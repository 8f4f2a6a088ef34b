/* One end of a link that runs on a thread, and keeps what arrives for a test to wait for. */
#pragma once

#include "wire/link.h"

typedef struct {
    Link *link;
    WebSocket *socket;
    GThread *thread;
    /* A log frame is {type: "log", worker, offset, text}, and a channel's request gains "fd". The
     * last is {type: "over"}. */
    GAsyncQueue *arrivals;
} LinkEnd;

LinkEnd *link_end_new(void);

/* Runs the link on this thread, or on a new one. */
void link_end_run(LinkEnd *end, WebSocket *socket);
void link_end_start(LinkEnd *end, WebSocket *socket);

json_t *link_end_next(LinkEnd *end);

/* The next arrival, which must be of that type. */
json_t *link_end_expect(LinkEnd *end, const char *type);

void link_end_free(LinkEnd *end);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(LinkEnd, link_end_free)
