/* Sends the workers' output from their spools to the server. The spool is the only queue: what is
 * unacknowledged is bounded for each worker and in all, and workers take turns a frame at a time,
 * so one that floods delays no other. For the main thread. */
#pragma once

#include "wire/link.h"

typedef struct Shipper Shipper;
typedef struct Feed Feed;

/* Borrows the link. */
Shipper *shipper_new(Link *link);

/* Its feeds must have been freed. */
void shipper_free(Shipper *shipper);

/* All output has been acknowledged, and ends at that offset. Must not free the feed. */
typedef void FeedDrained(int64_t end, void *data);

/* Borrows `spool`, and starts sending from `offset`. */
Feed *feed_new(Shipper *shipper, WorkerId worker, int spool, int64_t offset);

/* The spool may have more. */
void feed_nudge(Feed *feed);

void feed_acknowledge(Feed *feed, int64_t offset);

/* The spool will get no more. Sends the rest, but no more than bytes_max, since a worker can fake
 * a spool of any size. */
void feed_drain(Feed *feed, int64_t bytes_max, FeedDrained *drained, void *data);

void feed_free(Feed *feed);
