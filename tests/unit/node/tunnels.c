#include "base/fd.h"
#include "node.h"
#include "wire/frames.h"

#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

/* Bound to a free port of loopback, or -1 if the machine lacks that family. */
static int bind_loopback(int family, int *port)
{
    union {
        struct sockaddr any;
        struct sockaddr_in v4;
        struct sockaddr_in6 v6;
    } address = {.v6 = {AF_INET6, 0, 0, IN6ADDR_LOOPBACK_INIT}};
    if (family == AF_INET) {
        address.v4 = (struct sockaddr_in){AF_INET, 0, {htonl(INADDR_LOOPBACK)}};
    }
    auto_fd int fd = socket(family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (bind(fd, &address.any, sizeof address) < 0) {
        return -1;
    }
    getsockname(fd, &address.any, &(socklen_t){sizeof address});
    *port = ntohs(family == AF_INET ? address.v4.sin_port : address.v6.sin6_port);
    return fd_steal(&fd);
}

static int open_tunnel(const Node *node, int port, FrameKind expected)
{
    json_t *request =
        json_pack("{s:s, s:s, s:i}", "type", "tunnel", "worker", "1-1-0", "port", port);
    int channel = link_open_channel(node->server->link, request, NULL);
    unsigned char header[FRAME_HEADER_BYTES];
    g_assert_cmpint(recv(channel, header, sizeof header, MSG_WAITALL), ==, sizeof header);
    g_assert_cmpint(header[0], ==, expected);
    return channel;
}

static void assert_carries_to_the_end(int from, int to)
{
    char bytes[8];
    g_assert_true(fd_write_all(from, "hello", 5));
    shutdown(from, SHUT_WR);
    g_assert_cmpint(recv(to, bytes, sizeof bytes, MSG_WAITALL), ==, 5);
    g_assert_cmpmem(bytes, 5, "hello", 5);
}

static void test_a_tunnel_reaches_either_loopback(Node *node)
{
    static const int families[] = {AF_INET, AF_INET6};
    node_run(node, "echo up; exec sleep 1000");
    node_await_output(node, "up");
    for (size_t i = 0; i < G_N_ELEMENTS(families); i++) {
        int port = 0;
        auto_fd int listener = bind_loopback(families[i], &port);
        if (listener < 0) {
            continue;
        }
        auto_fd int refused = open_tunnel(node, port, FRAME_EXIT);
        char why[100];
        const Record refusal = {why, recv(refused, why, sizeof why, MSG_WAITALL)};
        g_assert_cmpstr(record_text(refusal, "refused"), ==, "1");

        g_assert_no_errno(listen(listener, 1));
        auto_fd int near = open_tunnel(node, port, FRAME_TAKEN);
        auto_fd int far = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
        assert_carries_to_the_end(near, far);
        assert_carries_to_the_end(far, near);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    node_add_test("/tunnels/loopback", test_a_tunnel_reaches_either_loopback);
    return g_test_run();
}
