/* The queue as the API lists it. Working it out takes long on a large site, so one Outlook serves
 * every caller until the scheduler is told something new. */
#pragma once

#include "server/server.h"

enum {
    OUTLOOK_ROWS_MAX = 1000 /* For each pool. */
};

typedef struct {
    int64_t job, user_id;
    bool in_line;
    json_t *item; /* As its owner sees it, but for its position. */
} OutlookRow;

/* Constant, and counted by reference. */
typedef struct {
    GArray *rows;   /* Each pool's are in the scheduler's order. Those in line come first. */
    json_t *totals; /* How many jobs wait, by pool. */
    uint64_t version;
    int64_t taken_us; /* Monotonic. */
} Outlook;

void outlook_unref(Outlook *outlook);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Outlook, outlook_unref)

/* Keeps the latest Outlook. */
typedef struct Lookout Lookout;

Lookout *lookout_new(Server *server);
void lookout_free(Lookout *lookout);

/* One that has every change from before the call. It may wait for that, since making them is
 * allowed only a part of one thread's time. */
Outlook *lookout_see(Lookout *lookout, GError **error);
