#include "http/relay/splice.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>

enum {
    FLOW_BYTES = 128 << 10,
    /* RFC 6455, section 5.2. */
    FRAME_HEAD_BYTES_MAX = 14,
    CONTROL_BIT = 0x08,
    MASK_BIT = 0x80,
    MASK_BYTES = 4,
    LENGTH_OF_2_BYTES = 126,
    LENGTH_OF_8_BYTES = 127,
};

/* Finds where frames begin. */
typedef struct {
    const SpliceWatcher *watcher;
    uint64_t payload_left;
    size_t head_size;
    uint8_t head[FRAME_HEAD_BYTES_MAX];
} Scanner;

/* One direction. It reads only when it is empty. */
typedef struct {
    int from, to;
    Scanner *scanner; /* Optional. */
    size_t start, end;
    uint8_t bytes[];
} Flow;

static void scan_head(Scanner *scanner, uint8_t byte)
{
    const uint8_t *head = scanner->head;
    scanner->head[scanner->head_size++] = byte;
    uint8_t length = head[1] & ~MASK_BIT;
    size_t extra = length == LENGTH_OF_8_BYTES ? 8 : length == LENGTH_OF_2_BYTES ? 2 : 0;
    if (scanner->head_size < 2 + extra + (head[1] & MASK_BIT ? MASK_BYTES : 0)) {
        return;
    }
    scanner->head_size = 0;
    scanner->payload_left = extra ? 0 : length;
    for (size_t i = 0; i < extra; i++) {
        scanner->payload_left = scanner->payload_left << 8 | head[2 + i];
    }
    if (!(head[0] & CONTROL_BIT)) {
        scanner->watcher->note_frame(scanner->payload_left, scanner->watcher->data);
    }
}

static void scan(const Flow *flow)
{
    Scanner *scanner = flow->scanner;
    for (size_t at = 0; scanner && at < flow->end;) {
        size_t skipped = MIN(scanner->payload_left, flow->end - at);
        scanner->payload_left -= skipped;
        at += skipped;
        if (at < flow->end) {
            scan_head(scanner, flow->bytes[at++]);
        }
    }
}

static Flow *flow_new(SpliceEnd from, SpliceEnd to, Scanner *scanner)
{
    gsize size = 0;
    const void *early = g_bytes_get_data(from.early, &size);
    Flow *flow = g_malloc(sizeof *flow + MAX(size, FLOW_BYTES));
    *flow = (Flow){from.fd, to.fd, scanner, .end = size};
    if (size > 0) {
        memcpy(flow->bytes, early, size);
    }
    scan(flow);
    return flow;
}

static struct pollfd interest(const Flow *flow)
{
    return flow->start == flow->end ? (struct pollfd){flow->from, POLLIN}
                                    : (struct pollfd){flow->to, POLLOUT};
}

/* False once it is over. */
static bool move(Flow *flow)
{
    if (flow->start == flow->end) {
        ssize_t count = recv(flow->from, flow->bytes, FLOW_BYTES, MSG_DONTWAIT);
        if (count <= 0) {
            return count < 0 && errno == EAGAIN;
        }
        flow->start = 0;
        flow->end = count;
        scan(flow);
    }
    ssize_t count = send(flow->to, flow->bytes + flow->start, flow->end - flow->start,
                         MSG_DONTWAIT | MSG_NOSIGNAL);
    flow->start += MAX(count, 0);
    return count >= 0 || errno == EAGAIN;
}

void splice_websocket(SpliceEnd client, SpliceEnd server, const SpliceWatcher *watcher)
{
    Scanner scanner = {watcher};
    g_autofree Flow *up = flow_new(client, server, &scanner);
    g_autofree Flow *down = flow_new(server, client, NULL);
    for (;;) {
        /* The last is for the client's hang-up, behind input that the server is not reading. */
        struct pollfd wanted[] = {interest(up), interest(down), {watcher->fd, POLLIN}, {client.fd}};
        poll(wanted, G_N_ELEMENTS(wanted), -1);
        if ((wanted[2].revents && !watcher->allows(watcher->data)) ||
            (wanted[0].revents ? !move(up) : wanted[3].revents) ||
            (wanted[1].revents && !move(down))) {
            return;
        }
    }
}
