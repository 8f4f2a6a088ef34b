#include "agent/shipper.h"

#include "wire/segments.h"

#include <errno.h>

enum {
    FRAME_BYTES = 128 << 10,
    /* Counting frames rather than bytes makes a job that prints a line at a time batch up. */
    FEED_FRAMES_MAX = 8,
    TOTAL_BYTES_MAX = 4 << 20,
};

typedef struct {
    int64_t end;
    size_t size;
} SentFrame;

struct Shipper {
    Link *link;
    GQueue turns; /* The feeds that may have something to send, and room for it. */
    size_t unacknowledged_bytes;
    char buffer[FRAME_BYTES];
};

struct Feed {
    Shipper *shipper;
    WorkerId worker;
    int spool;
    int64_t offset;     /* Of the next byte to send. */
    int64_t bytes_left; /* Of what may be sent. */
    bool may_have_more;
    bool has_turn;
    SentFrame sent[FEED_FRAMES_MAX]; /* Unacknowledged, the oldest first. */
    size_t sent_count;
    FeedDrained *drained;
    void *data;
};

Shipper *shipper_new(Link *link)
{
    Shipper *shipper = g_new0(Shipper, 1);
    shipper->link = link;
    return shipper;
}

void shipper_free(Shipper *shipper)
{
    g_assert(shipper->turns.length == 0);
    g_free(shipper);
}

/* Puts a feed in line, or says that it is drained, as its state now calls for. */
static void review(Feed *feed)
{
    if (feed->may_have_more && feed->sent_count < FEED_FRAMES_MAX && !feed->has_turn) {
        feed->has_turn = true;
        g_queue_push_tail(&feed->shipper->turns, feed);
    }
    if (feed->drained && !feed->may_have_more && feed->sent_count == 0) {
        FeedDrained *drained = feed->drained;
        feed->drained = NULL;
        drained(feed->offset, feed->data);
    }
}

static void send_frame(Feed *feed)
{
    Shipper *shipper = feed->shipper;
    int64_t start;
    ssize_t count = segments_read(feed->spool, feed->offset, shipper->buffer,
                                  MIN(FRAME_BYTES, feed->bytes_left), &start);
    /* A spool that cannot be read counts as empty, or its worker could never finish. */
    if (count < 0 && feed->drained) {
        char name[WORKER_ID_TEXT_SIZE];
        g_warning("cannot read the output of worker %s: %s", worker_id_format(feed->worker, name),
                  g_strerror(errno));
    }
    if (count <= 0) {
        feed->may_have_more = false;
        return;
    }
    link_send_log(shipper->link, feed->worker, start, shipper->buffer, count);
    feed->offset = start + count;
    feed->bytes_left -= count;
    feed->sent[feed->sent_count++] = (SentFrame){feed->offset, count};
    shipper->unacknowledged_bytes += count;
}

static void ship(Shipper *shipper)
{
    Feed *feed;
    while (shipper->unacknowledged_bytes < TOTAL_BYTES_MAX &&
           (feed = g_queue_pop_head(&shipper->turns))) {
        feed->has_turn = false;
        send_frame(feed);
        review(feed);
    }
}

Feed *feed_new(Shipper *shipper, WorkerId worker, int spool, int64_t offset)
{
    Feed *feed = g_new(Feed, 1);
    *feed = (Feed){shipper, worker, spool, offset, .bytes_left = INT64_MAX};
    feed_nudge(feed);
    return feed;
}

void feed_nudge(Feed *feed)
{
    feed->may_have_more = true;
    review(feed);
    ship(feed->shipper);
}

static void release_frames(Feed *feed, int64_t offset)
{
    size_t kept = 0;
    for (size_t i = 0; i < feed->sent_count; i++) {
        if (feed->sent[i].end <= offset) {
            feed->shipper->unacknowledged_bytes -= feed->sent[i].size;
        } else {
            feed->sent[kept++] = feed->sent[i];
        }
    }
    feed->sent_count = kept;
}

void feed_acknowledge(Feed *feed, int64_t offset)
{
    release_frames(feed, offset);
    review(feed);
    ship(feed->shipper);
}

void feed_drain(Feed *feed, int64_t bytes_max, FeedDrained *drained, void *data)
{
    feed->bytes_left = CLAMP(bytes_max, 0, feed->bytes_left);
    feed->drained = drained;
    feed->data = data;
    feed_nudge(feed);
}

void feed_free(Feed *feed)
{
    Shipper *shipper = feed->shipper;
    release_frames(feed, INT64_MAX);
    g_queue_remove(&shipper->turns, feed);
    g_free(feed);
    ship(shipper);
}
