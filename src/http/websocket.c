/* wslay reads and writes a few kilobytes at a time, and a frame's header apart from its body, so a
 * buffer stands on each side of it: one message costs one system call and one TLS record. */
#include "http/websocket.h"

#include "base/clock.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <wslay/wslay.h>

enum {
    BUFFER_BYTES = 64 << 10,
    /* Reading pauses at any of these, until the owner takes messages or the peer takes pongs. */
    INBOX_BYTES_MAX = 1 << 20,
    INBOX_MESSAGES_MAX = 1024,
    PONGS_OWED_MAX = 1024,
    REASON_BYTES_MAX = 123, /* RFC 6455, section 5.5. */
};

typedef struct {
    size_t start, end;
    uint8_t *bytes;
} Buffer;

struct WebSocket {
    WebSocketTransport transport;
    wslay_event_context_ptr frames;
    Buffer input, output;
    GByteArray *partial; /* The message that is arriving. */
    GQueue inbox;        /* GBytes */
    size_t inbox_bytes;
    int pongs_owed;
    bool in_control_frame;
    bool paused; /* Reading stopped early, so there may be input that poll() cannot see. */
    bool over;
    int close_code;
    char close_reason[REASON_BYTES_MAX + 1];
};

static ssize_t receive_plainly(void *fd, void *buffer, size_t size)
{
    return recv(GPOINTER_TO_INT(fd), buffer, size, MSG_DONTWAIT);
}

static ssize_t send_plainly(void *fd, const void *buffer, size_t size)
{
    return send(GPOINTER_TO_INT(fd), buffer, size, MSG_DONTWAIT | MSG_NOSIGNAL);
}

WebSocketTransport websocket_transport_for(int fd)
{
    return (WebSocketTransport){fd, receive_plainly, send_plainly, NULL, GINT_TO_POINTER(fd)};
}

static bool would_block(void)
{
    return errno == EAGAIN || errno == EINTR;
}

static bool is_full(const WebSocket *socket)
{
    return socket->inbox_bytes >= INBOX_BYTES_MAX || socket->inbox.length >= INBOX_MESSAGES_MAX ||
           socket->pongs_owed >= PONGS_OWED_MAX;
}

static ssize_t interrupt(wslay_event_context_ptr frames, enum wslay_error why)
{
    wslay_event_set_error(frames, why);
    return -1;
}

static ssize_t give_input(wslay_event_context_ptr frames, uint8_t *bytes, size_t size,
                          G_GNUC_UNUSED int flags, void *data)
{
    WebSocket *socket = data;
    Buffer *input = &socket->input;
    socket->paused = is_full(socket);
    if (socket->paused || socket->over) {
        return interrupt(frames, WSLAY_ERR_WOULDBLOCK);
    }
    if (input->start == input->end) {
        ssize_t count =
            socket->transport.receive(socket->transport.data, input->bytes, BUFFER_BYTES);
        if (count <= 0) {
            socket->over = count == 0 || !would_block();
            return interrupt(frames, WSLAY_ERR_WOULDBLOCK);
        }
        input->start = 0;
        input->end = count;
    }
    size = MIN(size, input->end - input->start);
    memcpy(bytes, input->bytes + input->start, size);
    input->start += size;
    return (ssize_t)size;
}

static ssize_t take_output(wslay_event_context_ptr frames, const uint8_t *bytes, size_t size,
                           G_GNUC_UNUSED int flags, void *data)
{
    Buffer *output = &((WebSocket *)data)->output;
    if (output->end == BUFFER_BYTES) {
        return interrupt(frames, WSLAY_ERR_WOULDBLOCK);
    }
    size = MIN(size, BUFFER_BYTES - output->end);
    memcpy(output->bytes + output->end, bytes, size);
    output->end += size;
    return (ssize_t)size;
}

static int make_mask(G_GNUC_UNUSED wslay_event_context_ptr frames, uint8_t *mask, size_t size,
                     G_GNUC_UNUSED void *data)
{
    for (size_t i = 0; i < size; i++) {
        mask[i] = g_random_int();
    }
    return 0;
}

static void on_frame(G_GNUC_UNUSED wslay_event_context_ptr frames,
                     const struct wslay_event_on_frame_recv_start_arg *frame, void *data)
{
    WebSocket *socket = data;
    socket->in_control_frame = wslay_is_ctrl_frame(frame->opcode);
}

/* wslay would keep a list node for each fragment, so a message's size would not bound its cost. */
static void on_payload(G_GNUC_UNUSED wslay_event_context_ptr frames,
                       const struct wslay_event_on_frame_recv_chunk_arg *piece, void *data)
{
    WebSocket *socket = data;
    if (socket->in_control_frame) {
        return;
    }
    g_byte_array_append(socket->partial, piece->data, piece->data_length);
    if (socket->partial->len > WEBSOCKET_MESSAGE_BYTES_MAX) {
        socket->over = true;
    }
}

static void on_message(G_GNUC_UNUSED wslay_event_context_ptr frames,
                       const struct wslay_event_on_msg_recv_arg *message, void *data)
{
    WebSocket *socket = data;
    if (message->opcode == WSLAY_PING) {
        socket->pongs_owed++;
    }
    if (wslay_is_ctrl_frame(message->opcode) || socket->over) {
        return;
    }
    socket->inbox_bytes += socket->partial->len;
    g_queue_push_tail(&socket->inbox, g_byte_array_free_to_bytes(socket->partial));
    socket->partial = g_byte_array_new();
}

WebSocket *websocket_new(WebSocketRole role, const WebSocketTransport *transport, GBytes *early)
{
    static const struct wslay_event_callbacks callbacks = {
        .recv_callback = give_input,
        .send_callback = take_output,
        .genmask_callback = make_mask,
        .on_frame_recv_start_callback = on_frame,
        .on_frame_recv_chunk_callback = on_payload,
        .on_msg_recv_callback = on_message,
    };
    WebSocket *socket = g_new0(WebSocket, 1);
    socket->transport = *transport;
    socket->close_code = WSLAY_CODE_NORMAL_CLOSURE;
    socket->partial = g_byte_array_new();
    socket->input.end = early ? g_bytes_get_size(early) : 0;
    socket->input.bytes = g_malloc(MAX(socket->input.end, BUFFER_BYTES));
    socket->output.bytes = g_malloc(BUFFER_BYTES);
    if (early && socket->input.end > 0) {
        memcpy(socket->input.bytes, g_bytes_get_data(early, NULL), socket->input.end);
    }
    int failure = role == WEBSOCKET_CLIENT
                      ? wslay_event_context_client_init(&socket->frames, &callbacks, socket)
                      : wslay_event_context_server_init(&socket->frames, &callbacks, socket);
    if (failure) {
        g_error("out of memory for a WebSocket");
    }
    wslay_event_config_set_no_buffering(socket->frames, true);
    return socket;
}

char *websocket_accept_key(const char *key)
{
    /* RFC 6455, section 1.3. */
    g_autofree char *text = g_strconcat(key, "258EAFA5-E914-47DA-95CA-C5AB0DC85B11", NULL);
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA1);
    uint8_t digest[20];
    gsize size = sizeof digest;
    g_checksum_update(checksum, (const uint8_t *)text, -1);
    g_checksum_get_digest(checksum, digest, &size);
    return g_base64_encode(digest, size);
}

int websocket_fd(const WebSocket *socket)
{
    return socket->transport.fd;
}

static bool has_output(const WebSocket *socket)
{
    return socket->output.start < socket->output.end || wslay_event_want_write(socket->frames);
}

short websocket_events(const WebSocket *socket)
{
    if (is_full(socket)) {
        return has_output(socket) ? POLLOUT : 0;
    }
    /* After a pause, POLLOUT brings the owner straight back for the input that is held here. */
    return has_output(socket) || socket->paused ? POLLIN | POLLOUT : POLLIN;
}

/* The buffer is refilled only when it is empty, since TLS wants a blocked write repeated as is. */
static void send_output(WebSocket *socket)
{
    Buffer *output = &socket->output;
    while (has_output(socket)) {
        if (output->start == output->end) {
            output->start = output->end = 0;
            socket->pongs_owed = 0;
            if (wslay_event_send(socket->frames) < 0 || output->end == 0) {
                return;
            }
        }
        ssize_t count = socket->transport.send(
            socket->transport.data, output->bytes + output->start, output->end - output->start);
        if (count < 0 && would_block()) {
            return;
        }
        /* After a failure output is thrown away, and the peer's last words can still be read. */
        output->start = count > 0 ? output->start + count : output->end;
    }
}

bool websocket_pump(WebSocket *socket)
{
    if (socket->over) {
        return false;
    }
    if (wslay_event_recv(socket->frames) < 0 || !wslay_event_want_read(socket->frames)) {
        socket->over = true;
    }
    send_output(socket);
    return !socket->over;
}

GBytes *websocket_take(WebSocket *socket)
{
    GBytes *message = g_queue_pop_head(&socket->inbox);
    if (message) {
        socket->inbox_bytes -= g_bytes_get_size(message);
    }
    return message;
}

void websocket_queue(WebSocket *socket, const void *head, size_t head_size, const void *body,
                     size_t body_size)
{
    if (socket->over) {
        return;
    }
    g_autoptr(GByteArray) joined = g_byte_array_sized_new(head_size + body_size);
    g_byte_array_append(joined, head, head_size);
    g_byte_array_append(joined, body, body_size);
    const struct wslay_event_msg message = {WSLAY_BINARY_FRAME, joined->data, joined->len};
    wslay_event_queue_msg(socket->frames, &message);
}

void websocket_queue_text(WebSocket *socket, const char *text)
{
    const struct wslay_event_msg message = {WSLAY_TEXT_FRAME, (const uint8_t *)text, strlen(text)};
    if (!socket->over) {
        wslay_event_queue_msg(socket->frames, &message);
    }
}

void websocket_set_farewell(WebSocket *socket, int code, const char *reason)
{
    socket->close_code = code;
    g_strlcpy(socket->close_reason, strlen(reason) <= REASON_BYTES_MAX ? reason : "",
              sizeof socket->close_reason);
}

size_t websocket_backlog(const WebSocket *socket)
{
    return wslay_event_get_queued_msg_length(socket->frames) + socket->output.end -
           socket->output.start;
}

static void discard_inbox(WebSocket *socket)
{
    g_queue_clear_full(&socket->inbox, (GDestroyNotify)g_bytes_unref);
    socket->inbox_bytes = 0;
}

/* Waits for the peer's own close frame, because closing a socket with unread input resets the
 * connection, and a reset can overtake what was sent. */
void websocket_finish(WebSocket *socket, int timeout_ms)
{
    int64_t deadline_ms = clock_monotonic_ms() + timeout_ms;
    while (websocket_pump(socket)) {
        discard_inbox(socket);
        /* A close frame jumps wslay's queue, so it has to wait until that is empty. */
        if (!has_output(socket)) {
            wslay_event_queue_close(socket->frames, socket->close_code,
                                    (const uint8_t *)socket->close_reason,
                                    strlen(socket->close_reason));
            send_output(socket);
        }
        int64_t left_ms = deadline_ms - clock_monotonic_ms();
        if (left_ms <= 0) {
            return;
        }
        struct pollfd wanted = {.fd = websocket_fd(socket), .events = websocket_events(socket)};
        poll(&wanted, 1, (int)left_ms);
    }
}

void websocket_free(WebSocket *socket)
{
    if (!socket) {
        return;
    }
    wslay_event_context_free(socket->frames);
    if (socket->transport.close) {
        socket->transport.close(socket->transport.data);
    }
    discard_inbox(socket);
    g_byte_array_unref(socket->partial);
    g_free(socket->input.bytes);
    g_free(socket->output.bytes);
    g_free(socket);
}
