/* What other people's servers and clients send: apps, S3 and sftp. */
#include "dataset/s3_page.h"
#include "dataset/source.h"
#include "http/relay/upstream.h"
#include "server/ssh/files/sftp_packet.h"
#include "targets.h"

#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

static int await_peer(int fd, short events, int timeout_ms, void *data G_GNUC_UNUSED)
{
    struct pollfd wanted = {fd, events};
    return poll(&wanted, 1, timeout_ms) < 0 ? -1 : wanted.revents;
}

static void check_head(const UpstreamHead *head)
{
    g_assert_true(head->status >= 101 && head->status <= 999 && head->length >= -1);
    /* These are sent on to the client, where a line break would begin another header. */
    for (guint i = 0; i < head->headers->len; i++) {
        g_assert_null(strpbrk(head->headers->pdata[i], "\r\n"));
    }
}

void fuzz_app_answer(Input input)
{
    int ends[2];
    g_assert_true(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends) == 0);
    g_autoptr(Upstream) upstream = upstream_new(ends[0], await_peer, NULL);
    g_assert_true(upstream_send_head(upstream, "GET", "/", "", 0) &&
                  write(ends[1], input.bytes, input.size) >= 0 && shutdown(ends[1], SHUT_WR) == 0);
    const UpstreamHead *head = upstream_await_head(upstream, NULL);
    if (head) {
        check_head(head);
    }
    char piece[100];
    size_t total = 0;
    for (ssize_t size; head && (size = upstream_read(upstream, piece, sizeof piece)) > 0;) {
        total += size;
    }
    g_assert_cmpuint(total, <=, input.size);
    close(ends[1]);
}

void fuzz_dataset_source(Input input)
{
    g_autoptr(GString) xml = g_string_new_len(input.bytes, (gssize)input.size);
    g_autoptr(S3Page) page = s3_page_parse(xml, NULL);
    for (guint i = 0; page && i < page->objects->len; i++) {
        const S3Object *object = &g_array_index(page->objects, S3Object, i);
        g_assert_true(object->key && object->etag && !strpbrk(object->etag, "\r\n\""));
    }
    g_free(s3_complaint(xml));

    g_autoptr(json_t) list = json_loadb(input.bytes, input.size, 0, NULL);
    g_autoptr(GPtrArray) sources = list ? sources_parse(list, NULL) : NULL;
    for (guint i = 0; sources && i < sources->len; i++) {
        const Source *source = sources->pdata[i];
        g_autofree char *place = g_canonicalize_filename(source->at, "/top/");
        g_assert_true(source->address && g_str_has_prefix(place, "/top"));
    }
}

/* The arguments of an open, and then those of a write. */
void fuzz_sftp_packet(Input input)
{
    g_autofree uint8_t *exact = g_memdup2(input.bytes, input.size);
    Packet packet = {exact, input.size};
    g_free(packet_take_text(&packet));
    packet_take_32(&packet);
    g_assert_cmpint(packet_take_attributes(&packet).size, >=, 0);
    g_assert_cmpint(packet_take_64(&packet), >=, 0);
    size_t size = 0;
    const void *bytes = packet_take_bytes(&packet, &size);
    g_free(g_memdup2(bytes, size));
    g_assert_cmpuint(packet.left + size, <=, input.size);
}
