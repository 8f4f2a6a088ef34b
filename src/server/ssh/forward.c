#include "server/ssh/forward.h"

#include "base/fd.h"
#include "server/environments/activity.h"

#include <errno.h>
#include <libssh/server.h>
#include <sys/socket.h>

enum {
    READ_BYTES = 64 << 10,
    /* libssh has no callback for the client's answer. */
    OPENING_PAUSE_MS = 10,
    /* Who connected is not known, but OpenSSH wants a port. */
    ORIGIN_PORT = 65535,
};

typedef struct {
    Lane lane;
    Server *server;
    const Job *job;
    int fd;
    bool opening;
    char *address;
    int port;
    bool told_socket_end, told_client_end, hung_up;
} Forward;

static bool has_end_to_tell(const Forward *forward)
{
    return !forward->told_socket_end && lane_input_has_ended(&forward->lane);
}

static bool is_over(const Forward *forward)
{
    return (forward->told_socket_end && forward->lane.closed) ||
           (forward->told_client_end && (forward->told_socket_end || forward->hung_up));
}

static int interest(const Lane *lane, struct pollfd *wanted)
{
    const Forward *forward = (const Forward *)lane;
    if (forward->opening) {
        *wanted = (struct pollfd){-1};
        return ssh_channel_is_open(lane->channel) ? 0 : OPENING_PAUSE_MS;
    }
    short events = (lane_is_flushed(lane) && !forward->told_client_end ? POLLIN : 0) |
                   (lane_has_input(lane) ? POLLOUT : 0);
    /* poll() would keep reporting a hang-up while the last bytes wait for the client. */
    *wanted = (struct pollfd){forward->hung_up && !events ? -1 : forward->fd, events};
    return has_end_to_tell(forward) || is_over(forward) ? 0 : -1;
}

/* False if the client refuses. */
static bool go_on_opening(Forward *forward)
{
    ssh_channel channel = forward->lane.channel;
    int result = forward->address
                     ? ssh_channel_open_reverse_forward(channel, forward->address, forward->port,
                                                        "127.0.0.1", ORIGIN_PORT)
                     : ssh_channel_open_auth_agent(channel);
    /* It may have been opened, used and closed since we last looked. */
    forward->opening = result == SSH_AGAIN;
    return result != SSH_ERROR || forward->lane.closed;
}

static void pass_input(Forward *forward)
{
    size_t count = lane_pass_input(&forward->lane, forward->fd);
    if (count > 0) {
        activity_note_traffic(forward->server->activity, forward->job->id, count);
    }
    if (has_end_to_tell(forward)) {
        shutdown(forward->fd, SHUT_WR);
        forward->told_socket_end = true;
    }
}

static void pass_output(Forward *forward)
{
    char bytes[READ_BYTES];
    ssize_t count = recv(forward->fd, bytes, sizeof bytes, MSG_DONTWAIT);
    if (count > 0) {
        lane_send(&forward->lane, bytes, count, false);
    } else if (count == 0 || errno != EAGAIN) {
        ssh_channel_send_eof(forward->lane.channel);
        forward->told_client_end = true;
    }
}

static bool pump(Lane *lane, short events)
{
    Forward *forward = (Forward *)lane;
    if (forward->opening) {
        return go_on_opening(forward);
    }
    forward->hung_up |= (events & (POLLHUP | POLLERR)) != 0;
    pass_input(forward);
    if ((events & ~POLLOUT) && lane_is_flushed(lane) && !forward->told_client_end) {
        pass_output(forward);
    }
    return !is_over(forward);
}

static void clear(Lane *lane)
{
    Forward *forward = (Forward *)lane;
    fd_close(&forward->fd);
    g_free(forward->address);
}

Lane *forward_new(Server *server, const Job *job, ssh_channel channel, int fd)
{
    static const LaneKind kind = {interest, pump, clear};
    Forward *forward = g_new(Forward, 1);
    *forward = (Forward){.server = server, .job = job, .fd = fd};
    lane_init(&forward->lane, &kind, channel);
    return &forward->lane;
}

Lane *forward_new_backward(Server *server, const Job *job, ssh_channel channel, int fd,
                           const char *address, int port)
{
    Forward *forward = (Forward *)forward_new(server, job, channel, fd);
    forward->opening = true;
    forward->address = g_strdup(address);
    forward->port = port;
    return &forward->lane;
}
