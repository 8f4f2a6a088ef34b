#include "server/ssh/lane.h"

#include <errno.h>
#include <sys/socket.h>

enum {
    /* Well above libssh's window, which it does not enforce. */
    UNREAD_BYTES_MAX = 8 << 20,
    REKEY_PAUSE_MS = 5,
};

static int on_data(ssh_session session G_GNUC_UNUSED, ssh_channel channel G_GNUC_UNUSED,
                   void *bytes G_GNUC_UNUSED, uint32_t unread, int is_errors, void *data)
{
    Lane *lane = data;
    if (is_errors) {
        return (int)unread;
    }
    lane->unread = unread;
    lane->overran |= unread > UNREAD_BYTES_MAX;
    return 0;
}

static void on_end(ssh_session session G_GNUC_UNUSED, ssh_channel channel G_GNUC_UNUSED, void *lane)
{
    ((Lane *)lane)->heard_end = true;
}

static void on_close(ssh_session session, ssh_channel channel, void *lane)
{
    on_end(session, channel, lane);
    ((Lane *)lane)->closed = true;
}

void lane_init(Lane *lane, const LaneKind *kind, ssh_channel channel)
{
    *lane = (Lane){
        .kind = kind,
        .channel = channel,
        .callbacks = {.size = sizeof lane->callbacks,
                      .userdata = lane,
                      .channel_data_function = on_data,
                      .channel_eof_function = on_end,
                      .channel_close_function = on_close},
        .input = g_byte_array_new(),
        .output = g_byte_array_new(),
    };
    ssh_set_channel_callbacks(channel, &lane->callbacks);
}

/* Any read opens libssh's window wide again, however much it still holds. Reading all of it, and
 * only when the last lot has gone, is what keeps a slow command from filling our memory. */
const void *lane_input(Lane *lane, size_t *size)
{
    GByteArray *input = lane->input;
    if (lane->input_at == input->len && lane->unread) {
        g_byte_array_set_size(input, lane->unread);
        lane->unread = 0;
        lane->input_at = 0;
        int count = ssh_channel_read_nonblocking(lane->channel, input->data, input->len, false);
        g_byte_array_set_size(input, MAX(count, 0));
    }
    *size = input->len - lane->input_at;
    return *size ? input->data + lane->input_at : NULL;
}

void lane_consume(Lane *lane, size_t size)
{
    lane->input_at += size;
}

size_t lane_pass_input(Lane *lane, int fd)
{
    size_t size = 0;
    const void *bytes = lane_input(lane, &size);
    ssize_t count = bytes ? send(fd, bytes, size, MSG_DONTWAIT | MSG_NOSIGNAL) : 0;
    lane_consume(lane, count >= 0 ? (size_t)count : errno == EAGAIN ? 0 : size);
    return (size_t)MAX(count, 0);
}

bool lane_has_input(const Lane *lane)
{
    return lane->input_at < lane->input->len || lane->unread;
}

bool lane_input_has_ended(const Lane *lane)
{
    return lane->heard_end && !lane_has_input(lane);
}

bool lane_is_flushed(const Lane *lane)
{
    return lane->output_at == lane->output->len;
}

void lane_send(Lane *lane, const void *bytes, size_t size, bool to_errors)
{
    g_byte_array_append(g_byte_array_set_size(lane->output, 0), bytes, size);
    lane->output_at = 0;
    lane->output_is_errors = to_errors;
}

static bool can_flush(const Lane *lane, bool may_write)
{
    return !lane_is_flushed(lane) &&
           (lane->closed || (may_write && ssh_channel_window_size(lane->channel) > 0));
}

/* While keys are being renewed libssh takes nothing, and does not say when that is over. */
static void flush(Lane *lane)
{
    size_t left = lane->output->len - lane->output_at;
    uint32_t size = MIN(left, ssh_channel_window_size(lane->channel));
    int count = lane->closed
                    ? SSH_ERROR
                    : (lane->output_is_errors ? ssh_channel_write_stderr : ssh_channel_write)(
                          lane->channel, lane->output->data + lane->output_at, size);
    lane->stalled = count == 0;
    lane->output_at += count < 0 ? left : (size_t)count;
}

int lane_interest(const Lane *lane, bool may_write, struct pollfd *wanted)
{
    int timeout_ms = lane->kind->interest(lane, wanted);
    if (timeout_ms != 0 && can_flush(lane, may_write)) {
        return lane->stalled ? REKEY_PAUSE_MS : 0;
    }
    return timeout_ms;
}

bool lane_pump(Lane *lane, bool may_write, short events)
{
    if (!lane->kind->pump(lane, events)) {
        return false;
    }
    if (can_flush(lane, may_write)) {
        flush(lane);
    }
    return true;
}

bool lane_has_overrun(const Lane *lane)
{
    return lane->overran;
}

void lane_abandon(Lane *lane)
{
    ssh_remove_channel_callbacks(lane->channel, &lane->callbacks);
    lane->kind->clear(lane);
    g_byte_array_unref(lane->input);
    g_byte_array_unref(lane->output);
    g_free(lane);
}

void lane_free(Lane *lane)
{
    ssh_channel channel = lane->channel;
    bool was_opened = ssh_channel_is_open(channel) || lane->closed;
    lane_abandon(lane);
    /* Closing would send this itself, but then gives up if it cannot be written at once. */
    if (was_opened) {
        ssh_channel_send_eof(channel);
    }
    ssh_channel_free(channel);
}

bool session_is_over(ssh_session session)
{
    return ssh_get_status(session) & (SSH_CLOSED | SSH_CLOSED_ERROR);
}
