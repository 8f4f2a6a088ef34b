#include "pair.h"

#include "base/fd.h"

#include <poll.h>
#include <sys/socket.h>

enum {
    PATIENCE_MS = 60000
};

Pair pair_open(void)
{
    int fds[2];
    g_assert_no_errno(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, fds));
    const WebSocketTransport client = websocket_transport_for(fds[0]);
    const WebSocketTransport server = websocket_transport_for(fds[1]);
    return (Pair){fds[0], fds[1], websocket_new(WEBSOCKET_CLIENT, &client, NULL),
                  websocket_new(WEBSOCKET_SERVER, &server, NULL)};
}

void pair_close(Pair *pair)
{
    g_clear_pointer(&pair->client, websocket_free);
    g_clear_pointer(&pair->server, websocket_free);
    fd_close(&pair->client_fd);
    fd_close(&pair->server_fd);
}

static void await_events(const WebSocket *socket)
{
    struct pollfd wanted = {websocket_fd(socket), websocket_events(socket)};
    g_assert_cmpint(poll(&wanted, 1, PATIENCE_MS), !=, 0);
}

GBytes *await_message(WebSocket *socket)
{
    for (;;) {
        bool connected = websocket_pump(socket);
        GBytes *message = websocket_take(socket);
        if (message || !connected) {
            return message;
        }
        await_events(socket);
    }
}

void send_message(WebSocket *socket, const void *bytes, size_t size)
{
    websocket_queue(socket, NULL, 0, bytes, size);
    while (websocket_pump(socket) && websocket_backlog(socket) > 0) {
        await_events(socket);
    }
}
