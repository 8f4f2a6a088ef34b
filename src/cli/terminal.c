#include "cli/terminal.h"

#include "base/error.h"
#include "base/fd.h"
#include "cli/output.h"
#include "cli/signals.h"

#include <errno.h>
#include <glib-unix.h>
#include <string.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

enum {
    INPUT_BYTES = 32 << 10,
    BACKLOG_BYTES_MAX = 256 << 10,
};

typedef struct {
    WebSocket *socket;
    bool input_open;
    bool raw;
    struct termios modes; /* To go back to, if `raw`. */
    int resized[2];       /* A pipe, by which the signal's thread wakes the loop. */
    json_t *outcome;
} Attachment;

static void queue_json(WebSocket *socket, char kind, const json_t *value)
{
    g_autofree char *text = json_encode(value);
    websocket_queue(socket, &kind, 1, text, strlen(text));
}

static json_t *measure_terminal(void)
{
    struct winsize size = {0};
    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) < 0) {
        ioctl(STDIN_FILENO, TIOCGWINSZ, &size);
    }
    return json_pack("{si si}", "rows", size.ws_row ? size.ws_row : 24, "columns",
                     size.ws_col ? size.ws_col : 80);
}

static void queue_request(WebSocket *socket, char *const *command, bool tty)
{
    g_autoptr(json_t) request = tty ? measure_terminal() : json_object();
    json_object_set_new(request, "command", json_from_strv(command));
    json_object_set_new(request, "tty", json_boolean(tty));
    if (tty && g_getenv("TERM")) {
        json_object_set_new(request, "term", json_text(g_getenv("TERM")));
    }
    queue_json(socket, 'R', request);
}

static void make_raw(const Attachment *attachment)
{
    struct termios raw = attachment->modes;
    cfmakeraw(&raw);
    tcsetattr(STDIN_FILENO, TCSADRAIN, &raw);
}

static void restore(const Attachment *attachment)
{
    if (attachment->raw) {
        tcsetattr(STDIN_FILENO, TCSANOW, &attachment->modes);
    }
}

static void on_signal(int number, void *data)
{
    const Attachment *attachment = data;
    if (number != SIGWINCH) {
        restore(attachment);
        signal_die(number);
    }
    fd_write_all(attachment->resized[1], "", 1);
}

static void pass_size(const Attachment *attachment)
{
    char wakeups[64];
    if (read(attachment->resized[0], wakeups, sizeof wakeups) > 0) {
        g_autoptr(json_t) size = measure_terminal();
        queue_json(attachment->socket, 'W', size);
    }
}

static void pass_input(Attachment *attachment)
{
    char input[INPUT_BYTES];
    ssize_t count = read(STDIN_FILENO, input, sizeof input);
    if (count >= 0 || (errno != EINTR && errno != EAGAIN)) {
        websocket_queue(attachment->socket, "I", 1, input, MAX(count, 0));
        attachment->input_open = count > 0;
    }
}

static bool take_message(Attachment *attachment, GBytes *message, GError **error)
{
    gsize size = 0;
    const char *bytes = g_bytes_get_data(message, &size);
    switch (size ? *bytes : 0) {
    case 'O':
        return print_bytes(STDOUT_FILENO, bytes + 1, size - 1, error);
    case 'E':
        return print_bytes(STDERR_FILENO, bytes + 1, size - 1, error);
    case 'X':
        attachment->outcome = json_loadb(bytes + 1, size - 1, 0, NULL);
        return true;
    default:
        return true;
    }
}

/* Looks for input even while output keeps coming, so that Ctrl-C can end a flood of it. */
static void await_activity(Attachment *attachment, bool tty, bool busy)
{
    WebSocket *socket = attachment->socket;
    bool wants_input = attachment->input_open && websocket_backlog(socket) < BACKLOG_BYTES_MAX;
    GPollFD watched[] = {
        {websocket_fd(socket), websocket_events(socket)},
        {wants_input ? STDIN_FILENO : -1, G_IO_IN},
        {tty ? attachment->resized[0] : -1, G_IO_IN},
    };
    /* Not poll(): macOS's cannot wait for a terminal. */
    g_poll(watched, G_N_ELEMENTS(watched), busy ? 0 : -1);
    if (watched[2].revents) {
        pass_size(attachment);
    }
    if (watched[1].revents) {
        pass_input(attachment);
    }
}

static bool converse(Attachment *attachment, bool tty, GError **error)
{
    while (!attachment->outcome) {
        bool connected = websocket_pump(attachment->socket);
        g_autoptr(GBytes) message = websocket_take(attachment->socket);
        if (message) {
            if (!take_message(attachment, message, error)) {
                return false;
            }
        } else if (!connected) {
            return fail(error, ERROR_UNAVAILABLE,
                        "the connection broke, which ends the command but not the job");
        }
        await_activity(attachment, tty, message != NULL);
    }
    const char *problem = json_get_text(attachment->outcome, "error");
    return !problem || fail(error, ERROR_CONFLICT, "%s", problem);
}

bool terminal_attach(WebSocket *socket, char *const *command, bool tty, int *exit_code,
                     GError **error)
{
    Attachment attachment = {.socket = socket, .input_open = true};
    if (!g_unix_open_pipe(attachment.resized, FD_CLOEXEC, error)) {
        return false;
    }
    G_GNUC_UNUSED auto_fd int read_end = attachment.resized[0];
    auto_fd int write_end = attachment.resized[1];
    g_unix_set_fd_nonblocking(write_end, true, NULL);
    attachment.raw = tty && tcgetattr(STDIN_FILENO, &attachment.modes) == 0;
    G_GNUC_UNUSED g_autoptr(SignalWatch) watch = signal_watch_new(
        (int[]){SIGWINCH, SIGINT, SIGTERM, SIGHUP, SIGQUIT, 0}, on_signal, &attachment);
    if (attachment.raw) {
        make_raw(&attachment);
    }
    queue_request(socket, command, tty);
    bool ended = converse(&attachment, tty, error);
    restore(&attachment);
    *exit_code = (int)json_get_integer(attachment.outcome, "exit_code");
    json_decref(attachment.outcome);
    return ended;
}
