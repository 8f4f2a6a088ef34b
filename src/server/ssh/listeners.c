#include "server/ssh/listeners.h"

#include "base/error.h"
#include "base/fd.h"
#include "server/nodes/tunnel.h"
#include "server/ssh/forward.h"
#include "server/ssh/service.h"
#include "wire/record.h"

#include <fcntl.h>
#include <unistd.h>

typedef struct {
    int channel;
    int port;      /* 0 for the key agent. */
    char *address; /* As the client knows it; NULL for the key agent. */
} Listener;

struct Listeners {
    Server *server;
    const Job *job;
    char *ticket;
    int callers[2]; /* A pipe of Forwarded. */
    GArray *all;
    char *agent_socket;
};

static void listener_clear(void *data)
{
    Listener *listener = data;
    fd_close(&listener->channel);
    g_free(listener->address);
}

Listeners *listeners_new(Server *server, const Job *job, GError **error)
{
    int ends[2];
    if (pipe2(ends, O_NONBLOCK | O_CLOEXEC) < 0) {
        error_set_errno(error, "the server cannot take another connection");
        return NULL;
    }
    Listeners *listeners = g_new(Listeners, 1);
    *listeners = (Listeners){server,
                             job,
                             g_uuid_string_random(),
                             {ends[0], ends[1]},
                             g_array_new(false, false, sizeof(Listener))};
    g_array_set_clear_func(listeners->all, listener_clear);
    ssh_service_expect(server->ssh, listeners->ticket, ends[1]);
    return listeners;
}

/* Without a port it is a socket in the worker's folder. Returns the agent's answer. */
static GBytes *add(Listeners *listeners, const char *address, int port, GError **error)
{
    json_t *request = json_pack("{s:s, s:s, s:o*}", "type", "listen", "ticket", listeners->ticket,
                                "port", address ? json_integer(port) : NULL);
    int channel = -1;
    GBytes *answer =
        tunnel_ask_and_hold(listeners->server, listeners->job, 0, request, &channel, error);
    if (answer) {
        const Record record = {g_bytes_get_data(answer, NULL), g_bytes_get_size(answer)};
        const Listener listener = {channel, (int)record_number(record, "port", UINT16_MAX, 0),
                                   g_strdup(address)};
        g_array_append_val(listeners->all, listener);
    }
    return answer;
}

int listeners_add_port(Listeners *listeners, const char *address, int port, GError **error)
{
    g_autoptr(GBytes) answer = add(listeners, address, port, error);
    return answer ? g_array_index(listeners->all, Listener, listeners->all->len - 1).port : 0;
}

const char *listeners_agent_socket(Listeners *listeners, GError **error)
{
    g_autoptr(GBytes) answer = listeners->agent_socket ? NULL : add(listeners, NULL, 0, error);
    if (answer) {
        const Record record = {g_bytes_get_data(answer, NULL), g_bytes_get_size(answer)};
        listeners->agent_socket = g_strdup(record_text(record, "path") ?: "");
    }
    return listeners->agent_socket;
}

static Listener *find(const Listeners *listeners, int port)
{
    for (guint i = 0; i < listeners->all->len; i++) {
        if (g_array_index(listeners->all, Listener, i).port == port) {
            return &g_array_index(listeners->all, Listener, i);
        }
    }
    return NULL;
}

bool listeners_remove_port(Listeners *listeners, int port)
{
    const Listener *listener = port ? find(listeners, port) : NULL;
    if (listener) {
        g_array_remove_index(listeners->all, listener - (Listener *)listeners->all->data);
    }
    return listener;
}

int listeners_fd(const Listeners *listeners)
{
    return listeners->callers[0];
}

static bool take(const Listeners *listeners, Forwarded *caller)
{
    return read(listeners->callers[0], caller, sizeof *caller) == sizeof *caller;
}

Lane *listeners_take_caller(Listeners *listeners, ssh_session session)
{
    for (Forwarded caller; take(listeners, &caller); fd_close(&caller.fd)) {
        const Listener *listener = find(listeners, caller.port);
        ssh_channel channel = listener ? ssh_channel_new(session) : NULL;
        if (channel) {
            return forward_new_backward(listeners->server, listeners->job, channel, caller.fd,
                                        listener->address, listener->port);
        }
    }
    return NULL;
}

int listeners_lifeline(const Listeners *listeners)
{
    return listeners->all->len ? g_array_index(listeners->all, Listener, 0).channel : -1;
}

void listeners_free(Listeners *listeners)
{
    ssh_service_withdraw(listeners->server->ssh, listeners->ticket);
    for (Forwarded caller; take(listeners, &caller);) {
        fd_close(&caller.fd);
    }
    fd_close(&listeners->callers[0]);
    fd_close(&listeners->callers[1]);
    g_array_unref(listeners->all);
    g_free(listeners->agent_socket);
    g_free(listeners->ticket);
    g_free(listeners);
}
