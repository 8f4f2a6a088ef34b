/* What an agent and the server send each other. */
#include "wire/link.h"
#include "../unit/node/pair.h"
#include "targets.h"

#include <sys/socket.h>
#include <unistd.h>

/* The socket's buffer has to hold them all, since nothing reads meanwhile. */
#define MESSAGES_MAX 100

static void on_message(Link *link G_GNUC_UNUSED, json_t *message, void *data G_GNUC_UNUSED)
{
    g_assert_nonnull(json_get_text(message, "type"));
}

static void on_log(Link *link G_GNUC_UNUSED, WorkerId worker G_GNUC_UNUSED, int64_t offset,
                   const void *bytes, size_t size, void *data G_GNUC_UNUSED)
{
    g_assert_cmpint(offset, >=, 0);
    g_free(g_memdup2(bytes, size));
}

static void on_channel(Link *link, json_t *request, int fd, void *ends)
{
    on_message(link, request, NULL);
    g_array_append_val((GArray *)ends, fd);
}

/* Each line of the input is a message. */
void fuzz_link(Input input)
{
    g_auto(Pair) pair = pair_open();
    const char *next = input.bytes, *end = next + input.size;
    for (int i = 0; i < MESSAGES_MAX && next < end; i++) {
        const char *stop = memchr(next, '\n', end - next) ?: end;
        send_message(pair.client, next, stop - next);
        next = stop + 1;
    }
    shutdown(pair.client_fd, SHUT_WR);

    g_autoptr(GArray) ends = g_array_new(false, false, sizeof(int));
    g_autoptr(Link) link = link_new();
    link_run(link, pair.server, &(LinkHandler){on_message, on_log, on_channel}, ends);
    for (guint i = 0; i < ends->len; i++) {
        close(g_array_index(ends, int, i));
    }
}
