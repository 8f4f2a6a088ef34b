#include "server/ssh/service.h"

#include "base/error.h"
#include "base/fd.h"
#include "base/lock.h"
#include "http/server/sockets.h"
#include "http/server/tcp.h"
#include "server/site/proxies.h"
#include "server/site/state_folder.h"
#include "server/ssh/admission.h"
#include "server/ssh/connection.h"
#include "server/ssh/keys.h"

#include <fcntl.h>
#include <libssh/server.h>
#include <netdb.h>
#include <poll.h>
#include <unistd.h>

/* `berth ssh-config` knows the port by it. */
#define SOFTWARE "Berth"
#define EVERYBODY "*"

enum {
    /* Strangers are those who have yet to show a key. */
    STRANGERS_MAX = 256,
    STRANGERS_OF_ADDRESS_MAX = 32,
    CONNECTIONS_OF_USER_MAX = 256,
    CROWDED_PAUSE_MS = 20,
    PORT_DEFAULT = 7022,
};

struct SshService {
    Server *server;
    char *host_key;
    int listener;
    GThread *thread;
    SocketSet *sockets;

    GMutex lock; /* Guards what follows. */
    bool stopped;
    ssh_bind bind;
    GHashTable *counts;   /* Of strangers by address and as EVERYBODY, and of users by "~NAME". */
    GHashTable *expected; /* Pipes, by ticket. */
};

typedef struct {
    SshService *service;
    int fd;
    char *address;
} Arrival;

/* Returns the new count. The caller holds the lock. */
static int count(SshService *service, const char *whom, int change)
{
    int now = GPOINTER_TO_INT(g_hash_table_lookup(service->counts, whom)) + change;
    if (now) {
        g_hash_table_insert(service->counts, g_strdup(whom), GINT_TO_POINTER(now));
    } else {
        g_hash_table_remove(service->counts, whom);
    }
    return now;
}

/* False if they are then too many. */
static bool count_stranger(SshService *service, const char *address, int change)
{
    LOCK(&service->lock);
    int all = count(service, EVERYBODY, change);
    return count(service, address, change) <= STRANGERS_OF_ADDRESS_MAX && all <= STRANGERS_MAX;
}

static bool count_user(SshService *service, const char *name, int change)
{
    g_autofree char *whom = g_strconcat("~", name, NULL);
    LOCK(&service->lock);
    return count(service, whom, change) <= CONNECTIONS_OF_USER_MAX;
}

/* libssh closes its descriptor when it sees fit, so it is given one of its own. */
static ssh_session accept_session(SshService *service, int fd)
{
    ssh_session session = ssh_new();
    auto_fd int copy = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    LOCK(&service->lock);
    if (!session || copy < 0 ||
        ssh_bind_accept_fd(service->bind, session, fd_steal(&copy)) != SSH_OK) {
        ssh_free(session);
        return NULL;
    }
    ssh_set_blocking(session, false);
    return session;
}

static void serve_user(const Arrival *arrival, ssh_session session, Pass *pass)
{
    SshService *service = arrival->service;
    g_autoptr(GError) error = NULL;
    if (count_user(service, pass->user, +1)) {
        connection_serve(service->server, session, pass, &error);
    } else {
        error_set(&error, ERROR_THROTTLED, "you have %d SSH connections; close some",
                  CONNECTIONS_OF_USER_MAX);
    }
    count_user(service, pass->user, -1);
    connection_end(session, error ? error->message : NULL);
}

static void arrival_free(Arrival *arrival)
{
    g_free(arrival->address);
    socket_set_remove(arrival->service->sockets, arrival->fd);
    fd_close(&arrival->fd);
    g_free(arrival);
}

static void *serve(void *data)
{
    Arrival *arrival = data;
    SshService *service = arrival->service;
    ssh_session session = accept_session(service, arrival->fd);
    g_autoptr(Pass) pass =
        session ? admission_await(service->server, session, arrival->address) : NULL;
    count_stranger(service, arrival->address, -1);
    if (pass) {
        serve_user(arrival, session, pass);
    }
    ssh_free(session);
    if (pass) {
        socket_linger(arrival->fd);
    }
    arrival_free(arrival);
    return NULL;
}

static bool is_stopped(SshService *service)
{
    LOCK(&service->lock);
    return service->stopped;
}

void ssh_service_take(SshService *service, int fd, const char *address)
{
    Arrival *arrival = g_new(Arrival, 1);
    *arrival = (Arrival){service, fd, g_strdup(address)};
    socket_set_add(service->sockets, fd, 0);
    GThread *thread = count_stranger(service, address, +1) && !is_stopped(service)
                          ? g_thread_try_new("ssh", serve, arrival, NULL)
                          : NULL;
    if (thread) {
        g_thread_unref(thread);
        return;
    }
    count_stranger(service, address, -1);
    arrival_free(arrival);
}

static void *accept_callers(void *data)
{
    SshService *service = data;
    while (poll(&(struct pollfd){service->listener, POLLIN}, 1, -1), !is_stopped(service)) {
        struct sockaddr_storage peer;
        socklen_t size = sizeof peer;
        int fd = accept4(service->listener, (void *)&peer, &size, SOCK_NONBLOCK | SOCK_CLOEXEC);
        if (fd < 0) {
            poll(NULL, 0, CROWDED_PAUSE_MS);
            continue;
        }
        char host[NI_MAXHOST] = "";
        getnameinfo((void *)&peer, size, host, sizeof host, NULL, 0, NI_NUMERICHOST);
        g_autofree char *address = proxies_find_client(NULL, host, NULL);
        tcp_tune(fd);
        ssh_service_take(service, fd, address);
    }
    return NULL;
}

static bool take_host_key(SshService *service, GError **error)
{
    g_autofree char *path = state_path(service->server->state, "keys/ssh_host.key");
    ssh_key key = key_load_own(path, error);
    if (!key) {
        return false;
    }
    service->host_key = key_line(key);
    /* The bind takes the key over. The machine's own libssh settings are not for us. */
    return (ssh_bind_options_set(service->bind, SSH_BIND_OPTIONS_IMPORT_KEY, key) == SSH_OK &&
            ssh_bind_options_set(service->bind, SSH_BIND_OPTIONS_BANNER, SOFTWARE) == SSH_OK &&
            ssh_bind_options_set(service->bind, SSH_BIND_OPTIONS_PROCESS_CONFIG, &(bool){false}) ==
                SSH_OK) ||
           fail(error, ERROR_INVALID, "cannot use %s: %s", path, ssh_get_error(service->bind));
}

static bool open_port(SshService *service, GError **error)
{
    const Config *config = service->server->config;
    const Endpoint *given = &config->ssh_listen;
    if (given->is_off) {
        return true;
    }
    g_autoptr(GError) problem = NULL;
    service->listener = given->host
                            ? tcp_listen(given->host, given->port, error)
                            : tcp_listen(config->host, config->port ? PORT_DEFAULT : 0, &problem);
    if (problem) {
        g_message("SSH goes only through the API's port until ssh_listen is set: %s",
                  problem->message);
    } else if (service->listener >= 0) {
        service->thread = g_thread_new("ssh-listener", accept_callers, service);
    }
    return service->thread || problem || fail_within(error, "ssh_listen: ");
}

SshService *ssh_service_start(Server *server, GError **error)
{
    SshService *service = g_new(SshService, 1);
    *service = (SshService){
        .server = server,
        .listener = -1,
        .sockets = socket_set_new(),
        .bind = ssh_bind_new(),
        .counts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .expected = g_hash_table_new(g_str_hash, g_str_equal),
    };
    g_mutex_init(&service->lock);
    if (!take_host_key(service, error) || !open_port(service, error)) {
        ssh_service_free(service);
        return NULL;
    }
    return service;
}

int ssh_service_port(const SshService *service)
{
    return service->listener < 0 ? 0 : tcp_port(service->listener);
}

const char *ssh_service_host_key(const SshService *service)
{
    return service->host_key;
}

void ssh_service_expect(SshService *service, const char *ticket, int pipe)
{
    LOCK(&service->lock);
    g_hash_table_insert(service->expected, (char *)ticket, GINT_TO_POINTER(pipe));
}

void ssh_service_withdraw(SshService *service, const char *ticket)
{
    LOCK(&service->lock);
    g_hash_table_remove(service->expected, ticket);
}

void ssh_service_hand_over(SshService *service, const char *ticket, Forwarded forwarded)
{
    LOCK(&service->lock);
    void *pipe = NULL;
    if (!ticket || !g_hash_table_lookup_extended(service->expected, ticket, NULL, &pipe) ||
        write(GPOINTER_TO_INT(pipe), &forwarded, sizeof forwarded) < 0) {
        fd_close(&forwarded.fd);
    }
}

void ssh_service_stop(SshService *service)
{
    g_mutex_lock(&service->lock);
    service->stopped = true;
    g_mutex_unlock(&service->lock);
    if (service->thread) {
        shutdown(service->listener, SHUT_RDWR);
        g_thread_join(service->thread);
    }
    socket_set_drain(service->sockets);
}

void ssh_service_free(SshService *service)
{
    fd_close(&service->listener);
    socket_set_free(service->sockets);
    ssh_bind_free(service->bind);
    g_hash_table_unref(service->counts);
    g_hash_table_unref(service->expected);
    g_mutex_clear(&service->lock);
    g_free(service->host_key);
    g_free(service);
}
