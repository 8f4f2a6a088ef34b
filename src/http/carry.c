#include "http/carry.h"

#include <errno.h>
#include <poll.h>
#include <unistd.h>

enum {
    PIECE_BYTES = 64 << 10,
    BACKLOG_BYTES_MAX = 256 << 10,
    LAST_WORDS_WAIT_MS = 5000,
};

typedef struct {
    GBytes *message; /* The one that is being written, or NULL. */
    size_t written;
} Delivery;

/* Writes until there is nothing more or no more room. False if the output is broken. */
static bool deliver(WebSocket *socket, Delivery *delivery, int output)
{
    while (delivery->message || (delivery->message = websocket_take(socket))) {
        gsize size;
        const char *bytes = g_bytes_get_data(delivery->message, &size);
        ssize_t count =
            size ? write(output, bytes + delivery->written, size - delivery->written) : 0;
        if (count < 0) {
            return errno == EAGAIN;
        }
        if ((delivery->written += count) == size) {
            g_bytes_unref(delivery->message);
            *delivery = (Delivery){0};
        }
    }
    return true;
}

/* False at the end of the input. */
static bool collect(WebSocket *socket, int input)
{
    char bytes[PIECE_BYTES];
    ssize_t count = read(input, bytes, sizeof bytes);
    if (count > 0) {
        websocket_queue(socket, NULL, 0, bytes, count);
    }
    return count > 0 || (count < 0 && errno == EAGAIN);
}

static bool take_turn(WebSocket *socket, Delivery *delivery, int input, int output)
{
    bool connected = websocket_pump(socket);
    bool was_held_back = !(websocket_events(socket) & POLLIN);
    if (!deliver(socket, delivery, output)) {
        return false;
    }
    if (!connected) {
        return delivery->message &&
               poll(&(struct pollfd){output, POLLOUT}, 1, LAST_WORDS_WAIT_MS) > 0;
    }
    struct pollfd wanted[] = {
        {websocket_fd(socket), websocket_events(socket)},
        {websocket_backlog(socket) < BACKLOG_BYTES_MAX ? input : -1, POLLIN},
        {delivery->message ? output : -1, POLLOUT},
    };
    /* TLS may then hold data that poll() cannot see. */
    poll(wanted, G_N_ELEMENTS(wanted), was_held_back && (wanted[0].events & POLLIN) ? 0 : -1);
    bool is_cut_off = !wanted[0].events && wanted[0].revents;
    return !is_cut_off && (!wanted[1].revents || collect(socket, input));
}

void websocket_carry(WebSocket *socket, int input, int output)
{
    Delivery delivery = {0};
    while (take_turn(socket, &delivery, input, output)) {
    }
    g_clear_pointer(&delivery.message, g_bytes_unref);
}
