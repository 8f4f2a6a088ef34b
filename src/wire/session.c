/* The launcher is untrusted, so nothing that it sends reaches the client unparsed but output. */
#include "wire/session.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/fd.h"
#include "base/fields.h"
#include "wire/frames.h"
#include "wire/record.h"

#include <poll.h>
#include <string.h>

enum {
    CLIENT_REQUEST = 'R', /* The client's other kinds are the frames' own. */
    REQUEST_WAIT_MS = 30000,
    BACKLOG_BYTES_MAX = 256 << 10,
    PROBE_MS = 1000,
    ARGUMENT_BYTES_MAX = 128 << 10,
    TERM_BYTES_MAX = 256,
};

typedef struct {
    GStrv command;
    bool tty;
    int64_t rows, columns;
    char *term;
} Request;

static const Field request_fields[] = {
    {"command", field_list, offsetof(Request, command), 0, ARGUMENT_BYTES_MAX, .required = true},
    {"tty", field_bool, offsetof(Request, tty)},
    {"rows", field_integer, offsetof(Request, rows), 0, UINT16_MAX},
    {"columns", field_integer, offsetof(Request, columns), 0, UINT16_MAX},
    {"term", field_text, offsetof(Request, term), 0, TERM_BYTES_MAX},
    {0},
};

typedef struct {
    WebSocket *client;
    SessionGuard guard;
    void *data;
    FrameStream channel;
    GBytes *input;      /* The client's message that is being passed on, */
    size_t input_at;    /* and how far that has got. */
    bool input_awaited; /* The launcher has not yet taken the last piece. */
    json_t *verdict;
} Relay;

static void request_clear(Request *request)
{
    fields_clear(request_fields, request);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Request, request_clear)

static Frame frame_of(GBytes *message)
{
    gsize size;
    const char *bytes = g_bytes_get_data(message, &size);
    return size ? (Frame){(unsigned char)bytes[0], bytes + 1, size - 1} : (Frame){0};
}

static void tell(WebSocket *client, Frame frame)
{
    websocket_queue(client, &(uint8_t){frame.kind}, 1, frame.payload, frame.size);
}

static json_t *verdict_for_error(const char *message)
{
    return json_pack("{s:o}", "error", json_text(message));
}

static GBytes *await_message(WebSocket *client)
{
    int64_t deadline_ms = clock_monotonic_ms() + REQUEST_WAIT_MS;
    for (;;) {
        bool connected = websocket_pump(client);
        GBytes *message = websocket_take(client);
        int64_t left_ms = deadline_ms - clock_monotonic_ms();
        if (message || !connected || left_ms <= 0) {
            return message;
        }
        poll(&(struct pollfd){websocket_fd(client), websocket_events(client)}, 1, (int)left_ms);
    }
}

static json_t *read_request(WebSocket *client, GError **error)
{
    g_autoptr(GBytes) message = await_message(client);
    Frame frame = message ? frame_of(message) : (Frame){0};
    if ((int)frame.kind != CLIENT_REQUEST) {
        error_set(error, ERROR_INVALID, "a session must begin with an R message");
        return NULL;
    }
    g_autoptr(Document) document = document_parse(frame.payload, frame.size, DOCUMENT_JSON, error);
    g_auto(Request) request = {0};
    if (!document || !fields_read(request_fields, document, &request, error)) {
        return NULL;
    }
    if (!request.command[0]) {
        error_set(error, ERROR_INVALID, "command: it is empty; name a program to run");
        return NULL;
    }
    return json_pack("{s:o, s:b, s:i, s:i, s:s*}", "command", json_from_strv(request.command),
                     "tty", request.tty, "rows", (int)request.rows, "columns", (int)request.columns,
                     "term", request.term);
}

static void pass_window(Relay *relay, Frame frame)
{
    g_autoptr(json_t) size = json_loadb(frame.payload, frame.size, 0, NULL);
    auto_record RecordWriter record = {0};
    record_add_number(&record, "rows", json_get_integer(size, "rows"));
    record_add_number(&record, "columns", json_get_integer(size, "columns"));
    frames_queue(&relay->channel, (Frame){FRAME_WINDOW, record.bytes, record.size});
}

static void pass_input(Relay *relay)
{
    Frame whole = frame_of(relay->input);
    size_t size = MIN(whole.size - relay->input_at, FRAME_PAYLOAD_MAX);
    if (relay->guard.on_input) {
        relay->guard.on_input(relay->data);
    }
    frames_queue(&relay->channel, (Frame){FRAME_INPUT, whole.payload + relay->input_at, size});
    relay->input_awaited = true;
    relay->input_at += size;
    if (relay->input_at == whole.size) {
        g_clear_pointer(&relay->input, g_bytes_unref);
        relay->input_at = 0;
    }
}

/* Passes on the client's messages until one has to wait. */
static void serve_client(Relay *relay)
{
    while (frames_flush(&relay->channel) && frames_flushed(&relay->channel)) {
        if (!relay->input && !(relay->input = websocket_take(relay->client))) {
            return;
        }
        Frame frame = frame_of(relay->input);
        if (frame.kind == FRAME_INPUT && relay->input_awaited) {
            return;
        }
        if (frame.kind == FRAME_INPUT) {
            pass_input(relay);
            continue;
        }
        if (frame.kind == FRAME_WINDOW) {
            pass_window(relay, frame);
        }
        g_clear_pointer(&relay->input, g_bytes_unref);
    }
}

static json_t *verdict_from(Frame frame)
{
    Record record = {frame.payload, frame.size};
    const char *problem = record_text(record, "error");
    return problem
               ? verdict_for_error(problem)
               : json_pack("{s:i}", "exit_code", (int)record_number(record, "exit_code", 255, 255));
}

static void serve_launcher(Relay *relay)
{
    if (!frames_receive(&relay->channel)) {
        relay->verdict = verdict_for_error(
            "the session was cut off: the job ended, or its node is out of reach");
    }
    for (Frame frame; !relay->verdict && frames_take(&relay->channel, &frame);) {
        if (frame.kind == FRAME_OUTPUT || frame.kind == FRAME_ERRORS) {
            tell(relay->client, frame);
        } else if (frame.kind == FRAME_TAKEN) {
            relay->input_awaited = false;
        } else if (frame.kind == FRAME_EXIT) {
            relay->verdict = verdict_from(frame);
        }
    }
}

static void consult_guard(Relay *relay)
{
    g_autoptr(GError) error = NULL;
    if (!relay->guard.allows(relay->data, &error)) {
        relay->verdict = verdict_for_error(error->message);
    }
}

/* One turn of the relay. False if the client is gone. */
static bool relay_step(Relay *relay)
{
    if (!websocket_pump(relay->client)) {
        return false;
    }
    serve_client(relay);
    short channel_events = (websocket_backlog(relay->client) < BACKLOG_BYTES_MAX ? POLLIN : 0) |
                           (frames_flushed(&relay->channel) ? 0 : POLLOUT);
    struct pollfd wanted[] = {
        {websocket_fd(relay->client), websocket_events(relay->client)},
        {channel_events ? relay->channel.fd : -1, channel_events},
        {relay->guard.fd, POLLIN},
    };
    /* A client's hang-up waits behind the input that we are not reading. Writing to it tells. */
    if (poll(wanted, G_N_ELEMENTS(wanted), wanted[0].events ? -1 : PROBE_MS) == 0) {
        tell(relay->client, (Frame){FRAME_OUTPUT});
    }
    if (wanted[2].revents) {
        consult_guard(relay);
    }
    if (!relay->verdict && (wanted[1].revents & ~POLLOUT)) {
        serve_launcher(relay);
    }
    return !(wanted[0].revents & (POLLHUP | POLLERR));
}

/* The client's last message, or NULL if it is gone. */
static json_t *converse(WebSocket *client, SessionOpener *open_channel, SessionGuard guard,
                        void *data)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(json_t) request = read_request(client, &error);
    auto_fd int channel = request ? open_channel(request, data, &error) : -1;
    if (channel < 0) {
        return verdict_for_error(error->message);
    }
    g_autofree Relay *relay = g_new0(Relay, 1);
    relay->client = client;
    relay->guard = guard;
    relay->data = data;
    relay->channel.fd = channel;
    while (!relay->verdict && relay_step(relay)) {
    }
    g_clear_pointer(&relay->input, g_bytes_unref);
    return relay->verdict;
}

/* Has no deadline, because the client may be a pager that is waiting for its reader. */
static void flush(WebSocket *client)
{
    while (websocket_pump(client) && websocket_backlog(client) > 0) {
        for (GBytes *unwanted; (unwanted = websocket_take(client));) {
            g_bytes_unref(unwanted);
        }
        poll(&(struct pollfd){websocket_fd(client), websocket_events(client)}, 1, -1);
    }
}

void session_serve(WebSocket *client, SessionOpener *open_channel, SessionGuard guard, void *data)
{
    g_autoptr(json_t) verdict = converse(client, open_channel, guard, data);
    if (verdict) {
        g_autofree char *text = json_encode(verdict);
        tell(client, (Frame){FRAME_EXIT, text, strlen(text)});
        flush(client);
    }
}
