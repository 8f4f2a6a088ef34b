#include "http/server/listener.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/fd.h"
#include "http/server/refusal.h"
#include "http/server/tls.h"

#include <errno.h>
#include <fcntl.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <string.h>

enum {
    HANDSHAKE_MS = 20000,
    SWEEP_MS = 1000,
    CROWDED_PAUSE_MS = 20,
    TLS_HANDSHAKE_RECORD = 22,
};

typedef union {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
} Address;

struct Listener {
    int fd;
    int idle_ms;
    TlsIdentity *identity;
    SocketSet *sockets;
    ConnectionTaker *take;
    void *data;
    GThread *thread;
    int stopping; /* Atomic. */
};

typedef struct {
    Listener *listener;
    int fd;
    Address peer;
    socklen_t peer_size;
} Arrival;

typedef struct addrinfo AddressList;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(AddressList, freeaddrinfo)

static void set_option(int fd, int level, int name, int value)
{
    setsockopt(fd, level, name, &value, sizeof value);
}

static bool is_loopback(const Address *address)
{
    if (address->any.sa_family == AF_INET) {
        return ntohl(address->v4.sin_addr.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
    }
    const struct in6_addr *v6 = &address->v6.sin6_addr;
    return IN6_IS_ADDR_LOOPBACK(v6) ||
           (IN6_IS_ADDR_V4MAPPED(v6) && v6->s6_addr[12] == IN_LOOPBACKNET);
}

static void pass_on(const Arrival *arrival, int fd)
{
    if (fd >= 0) {
        arrival->listener->take(fd, &arrival->peer.any, arrival->peer_size,
                                arrival->listener->data);
    }
}

static void serve_tls(const Arrival *arrival)
{
    const Listener *listener = arrival->listener;
    g_autoptr(TlsSession) session = tls_accept(listener->identity, arrival->fd);
    int pair[2];
    if (!session || socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, pair) < 0) {
        return;
    }
    socket_set_timeout(listener->sockets, arrival->fd, 0);
    pass_on(arrival, pair[1]);
    tls_relay(session, pair[0], listener->idle_ms);
    fd_close(&pair[0]);
    socket_linger(arrival->fd);
}

static void refuse_plain_http(int fd)
{
    g_autofree char *body = refusal_body(
        ERROR_INVALID, "this server takes plain HTTP only from its own machine; use https://");
    g_autofree char *response = g_strdup_printf("HTTP/1.1 400 Bad Request\r\n"
                                                "Connection: close\r\n"
                                                "Content-Type: application/json\r\n"
                                                "Content-Length: %zu\r\n\r\n%s",
                                                strlen(body), body);
    send(fd, response, strlen(response), MSG_NOSIGNAL);
    socket_linger(fd);
}

static void serve(const Arrival *arrival)
{
    unsigned char first;
    while (poll(&(struct pollfd){.fd = arrival->fd, .events = POLLIN}, 1, -1) < 0) {
    }
    if (recv(arrival->fd, &first, 1, MSG_PEEK) != 1) {
        return;
    }
    if (first == TLS_HANDSHAKE_RECORD) {
        serve_tls(arrival);
    } else if (is_loopback(&arrival->peer)) {
        pass_on(arrival, fcntl(arrival->fd, F_DUPFD_CLOEXEC, 0));
    } else {
        refuse_plain_http(arrival->fd);
    }
}

static void arrival_free(Arrival *arrival)
{
    socket_set_remove(arrival->listener->sockets, arrival->fd);
    fd_close(&arrival->fd);
    g_free(arrival);
}

static void *run_arrival(void *arrival)
{
    serve(arrival);
    arrival_free(arrival);
    return NULL;
}

static void tune(int fd)
{
    set_option(fd, IPPROTO_TCP, TCP_NODELAY, true);
    /* A WebSocket may idle for days, so only the kernel can find that its peer has vanished. */
    set_option(fd, SOL_SOCKET, SO_KEEPALIVE, true);
    set_option(fd, IPPROTO_TCP, TCP_KEEPIDLE, 60);
    set_option(fd, IPPROTO_TCP, TCP_KEEPINTVL, 15);
    set_option(fd, IPPROTO_TCP, TCP_KEEPCNT, 8);
}

/* False if there is no room just now; those who wait stay in the kernel's queue. */
static bool accept_one(Listener *listener)
{
    if (socket_set_size(listener->sockets) >= LISTENER_SOCKETS_MAX) {
        return false;
    }
    Arrival accepted = {.listener = listener, .peer_size = sizeof accepted.peer};
    accepted.fd = accept4(listener->fd, &accepted.peer.any, &accepted.peer_size,
                          SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (accepted.fd < 0) {
        return errno != EMFILE && errno != ENFILE && errno != ENOBUFS && errno != ENOMEM;
    }
    tune(accepted.fd);
    socket_set_add(listener->sockets, accepted.fd, MIN(HANDSHAKE_MS, listener->idle_ms));
    Arrival *arrival = g_memdup2(&accepted, sizeof accepted);
    GThread *thread = g_thread_try_new("http-front", run_arrival, arrival, NULL);
    if (!thread) {
        arrival_free(arrival);
        return false;
    }
    g_thread_unref(thread);
    return true;
}

static void *run_listener(void *data)
{
    Listener *listener = data;
    int64_t next_sweep_ms = 0;
    while (!g_atomic_int_get(&listener->stopping)) {
        struct pollfd wanted = {.fd = listener->fd, .events = POLLIN};
        if (poll(&wanted, 1, SWEEP_MS) > 0 && !accept_one(listener)) {
            poll(NULL, 0, CROWDED_PAUSE_MS);
        }
        if (clock_monotonic_ms() >= next_sweep_ms) {
            socket_set_sweep(listener->sockets);
            next_sweep_ms = clock_monotonic_ms() + SWEEP_MS;
        }
    }
    return NULL;
}

static int listen_at(const struct addrinfo *address)
{
    auto_fd int fd = socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0) {
        return -1;
    }
    set_option(fd, SOL_SOCKET, SO_REUSEADDR, true);
    if (address->ai_family == AF_INET6) {
        set_option(fd, IPPROTO_IPV6, IPV6_V6ONLY, false);
    }
    if (bind(fd, address->ai_addr, address->ai_addrlen) < 0 || listen(fd, SOMAXCONN) < 0) {
        return -1;
    }
    return fd_steal(&fd);
}

static int listen_on(const char *host, int port, GError **error)
{
    const struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_PASSIVE};
    g_autofree char *service = g_strdup_printf("%d", port);
    g_autoptr(AddressList) addresses = NULL;
    int failure = getaddrinfo(host, service, &hints, &addresses);
    if (failure) {
        error_set(error, ERROR_INVALID, "cannot listen on %s: %s", host, gai_strerror(failure));
        return -1;
    }
    /* Clients try each address of a name in turn, and every one of them has IPv4. */
    const struct addrinfo *chosen = addresses;
    while (chosen->ai_family != AF_INET && chosen->ai_next) {
        chosen = chosen->ai_next;
    }
    int fd = listen_at(chosen);
    if (fd < 0 && errno == EADDRINUSE) {
        error_set(error, ERROR_CONFLICT,
                  "port %d of %s is in use; stop the program that has it, or choose another", port,
                  host);
    } else if (fd < 0) {
        error_set_errno(error, "cannot listen on port %d of %s", port, host);
    }
    return fd;
}

Listener *listener_start(const HttpServerOptions *options, SocketSet *sockets,
                         ConnectionTaker *take, void *data, GError **error)
{
    auto_fd int fd = listen_on(options->host, options->port, error);
    if (fd < 0) {
        return NULL;
    }
    TlsIdentity *identity = tls_identity_load(options->certificate_file, options->key_file, error);
    if (!identity) {
        return NULL;
    }
    Listener *listener = g_new(Listener, 1);
    *listener = (Listener){
        .fd = fd_steal(&fd),
        .idle_ms = options->idle_seconds * 1000,
        .identity = identity,
        .sockets = sockets,
        .take = take,
        .data = data,
    };
    listener->thread = g_thread_new("http-listener", run_listener, listener);
    return listener;
}

int listener_port(const Listener *listener)
{
    Address address = {0};
    socklen_t size = sizeof address;
    getsockname(listener->fd, &address.any, &size);
    return ntohs(address.any.sa_family == AF_INET ? address.v4.sin_port : address.v6.sin6_port);
}

void listener_stop(Listener *listener)
{
    g_atomic_int_set(&listener->stopping, true);
    shutdown(listener->fd, SHUT_RDWR);
    g_thread_join(listener->thread);
    fd_close(&listener->fd);
    socket_set_drain(listener->sockets);
    tls_identity_free(listener->identity);
    g_free(listener);
}
