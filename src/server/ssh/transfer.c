#include "server/ssh/transfer.h"

#include "base/fd.h"
#include "server/ssh/files/courier.h"

#include <errno.h>
#include <libssh/server.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    READ_BYTES = 256 << 10,
    EXIT_REFUSED = 255, /* As ssh's own failures have. */
};

typedef struct {
    Lane lane;
    Courier courier;
    int fd;        /* The other end of the courier's. */
    GStrv command; /* NULL for sftp. */
    GThread *thread;
    bool told_end;
    int exit_code; /* -1 until the end. */
} Transfer;

static void *serve(void *data)
{
    Transfer *transfer = data;
    Courier *courier = &transfer->courier;
    int exit_code = EXIT_REFUSED;
    if (!transfer->command) {
        exit_code = !sftp_serve(courier);
    } else if (g_strcmp0(transfer->command[0], "scp") == 0) {
        exit_code = !scp_serve(courier, transfer->command + 1);
    } else {
        g_autofree char *advice = g_strdup_printf(
            "this login is for sftp and scp to your volumes; name an environment by logging in as "
            "%s+NAME, or run \"berth ssh-config\" again to add your new ones",
            courier->user.name);
        courier_complain(courier, advice);
    }
    shutdown(courier->fd, SHUT_RDWR);
    return GINT_TO_POINTER(exit_code);
}

static int start(Transfer *transfer, const char *command)
{
    int ends[2];
    if (transfer->fd >= 0 || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0) {
        return SSH_ERROR;
    }
    transfer->fd = ends[0];
    transfer->courier.fd = ends[1];
    if (command && !g_shell_parse_argv(command, NULL, &transfer->command, NULL)) {
        transfer->command = g_new0(char *, 1);
    }
    transfer->thread = g_thread_try_new("transfer", serve, transfer, NULL);
    return transfer->thread ? SSH_OK : SSH_ERROR;
}

static int on_shell(LANE_CALLBACK_START, void *transfer)
{
    return start(transfer, "");
}

static int on_command(LANE_CALLBACK_START, const char *command, void *transfer)
{
    return start(transfer, command);
}

static int on_subsystem(LANE_CALLBACK_START, const char *name, void *transfer)
{
    return g_str_equal(name, "sftp") ? start(transfer, NULL) : SSH_ERROR;
}

static bool has_end_to_tell(const Transfer *transfer)
{
    return !transfer->told_end && lane_input_has_ended(&transfer->lane);
}

static int interest(const Lane *lane, struct pollfd *wanted)
{
    const Transfer *transfer = (const Transfer *)lane;
    short events = (lane_is_flushed(lane) ? POLLIN : 0) | (lane_has_input(lane) ? POLLOUT : 0);
    *wanted = (struct pollfd){transfer->thread && events ? transfer->fd : -1, events};
    return lane->closed || (transfer->thread && has_end_to_tell(transfer)) ? 0 : -1;
}

static void pass_input(Transfer *transfer)
{
    lane_pass_input(&transfer->lane, transfer->fd);
    if (has_end_to_tell(transfer)) {
        shutdown(transfer->fd, SHUT_WR);
        transfer->told_end = true;
    }
}

/* A complaint is always followed by an answer or by the end, and so needs no wake-up of its own. */
static void pass_output(Transfer *transfer)
{
    g_autofree char *bytes = g_malloc(READ_BYTES);
    ssize_t count = recv(transfer->fd, bytes, 1, MSG_DONTWAIT | MSG_PEEK);
    bool has_ended = count == 0 || (count < 0 && errno != EAGAIN);
    g_autofree char *complaint = g_async_queue_try_pop(transfer->courier.complaints);
    if (complaint) {
        lane_send(&transfer->lane, complaint, strlen(complaint), true);
    } else if (has_ended) {
        transfer->exit_code = GPOINTER_TO_INT(g_thread_join(g_steal_pointer(&transfer->thread)));
    } else if ((count = recv(transfer->fd, bytes, READ_BYTES, MSG_DONTWAIT)) > 0) {
        lane_send(&transfer->lane, bytes, count, false);
    }
}

static bool pump(Lane *lane, short events)
{
    Transfer *transfer = (Transfer *)lane;
    if (transfer->thread) {
        pass_input(transfer);
    }
    if (transfer->thread && (events & ~POLLOUT) && lane_is_flushed(lane)) {
        pass_output(transfer);
    }
    if (transfer->exit_code >= 0 && !lane->closed) {
        ssh_channel_request_send_exit_status(lane->channel, transfer->exit_code);
    }
    return transfer->exit_code < 0 && !lane->closed;
}

static void clear(Lane *lane)
{
    Transfer *transfer = (Transfer *)lane;
    if (transfer->thread) {
        shutdown(transfer->fd, SHUT_RDWR);
        g_thread_join(transfer->thread);
    }
    fd_close(&transfer->fd);
    fd_close(&transfer->courier.fd);
    g_async_queue_unref(transfer->courier.complaints);
    g_strfreev(transfer->command);
}

Lane *transfer_new(Server *server, const Actor *user, ssh_channel channel)
{
    static const LaneKind kind = {interest, pump, clear};
    Transfer *transfer = g_new(Transfer, 1);
    *transfer = (Transfer){
        .courier = {server, *user, -1, g_async_queue_new_full(g_free)}, .fd = -1, .exit_code = -1};
    lane_init(&transfer->lane, &kind, channel);
    struct ssh_channel_callbacks_struct *callbacks = &transfer->lane.callbacks;
    callbacks->channel_shell_request_function = on_shell;
    callbacks->channel_exec_request_function = on_command;
    callbacks->channel_subsystem_request_function = on_subsystem;
    return &transfer->lane;
}
