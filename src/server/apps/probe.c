#include "server/apps/probe.h"

#include "base/clock.h"
#include "base/error.h"
#include "http/relay/upstream.h"
#include "server/nodes/tunnel.h"

#include <poll.h>

enum {
    PROBE_MS = 5000,
    PROBE_BYTES_MAX = 1 << 20,
};

static int wait_until(int fd, short events, int timeout_ms G_GNUC_UNUSED, void *deadline_ms)
{
    struct pollfd wanted = {fd, events};
    int64_t left_ms = *(int64_t *)deadline_ms - clock_monotonic_ms();
    return left_ms > 0 && poll(&wanted, 1, (int)left_ms) > 0 ? wanted.revents : -1;
}

static bool ask(Upstream *upstream, const HttpProbe *probe, GError **error)
{
    g_autofree char *headers =
        g_strdup_printf("Host: localhost:%d\r\nConnection: close\r\n%s%s", probe->port,
                        probe->credential ?: "", probe->credential ? "\r\n" : "");
    const UpstreamHead *head = upstream_send_head(upstream, "GET", probe->path, headers, 0)
                                   ? upstream_await_head(upstream, NULL)
                                   : NULL;
    if (!head) {
        return fail(error, ERROR_NOT_FOUND, "%s gives no answer", probe->path);
    }
    return head->status < 400 ||
           fail(error, ERROR_NOT_FOUND, "%s answers with %d", probe->path, head->status);
}

static int open_tunnel(Server *server, const HttpProbe *probe, GError **error)
{
    g_autoptr(GError) failure = NULL;
    int fd = tunnel_open(server, probe->job, probe->rank, probe->port, &failure);
    if (fd < 0 && probe->remedy && error_code(failure) == ERROR_NOT_FOUND) {
        error_set(error, ERROR_NOT_FOUND, "nothing listens on port %d; %s", probe->port,
                  probe->remedy);
    } else if (fd < 0) {
        g_propagate_error(error, g_steal_pointer(&failure));
    }
    return fd;
}

GString *http_probe(Server *server, const HttpProbe *probe, GError **error)
{
    int fd = open_tunnel(server, probe, error);
    if (fd < 0) {
        return NULL;
    }
    int64_t deadline_ms = clock_monotonic_ms() + PROBE_MS;
    g_autoptr(Upstream) upstream = upstream_new(fd, wait_until, &deadline_ms);
    if (probe->path && !ask(upstream, probe, error)) {
        return NULL;
    }
    GString *body = g_string_new("");
    char piece[4096];
    for (ssize_t count; probe->path && body->len < PROBE_BYTES_MAX &&
                        (count = upstream_read(upstream, piece, sizeof piece)) > 0;) {
        g_string_append_len(body, piece, count);
    }
    return body;
}
