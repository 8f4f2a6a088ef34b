#include "cli/screen.h"

#include "base/clock.h"
#include "base/fd.h"
#include "base/lock.h"
#include "cli/output.h"
#include "cli/signals.h"

#include <glib-unix.h>
#include <string.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

/* The alternate screen, without a cursor. */
#define ENTER "\033[?1049h\033[?25l"
#define LEAVE "\033[?25h\033[?1049l"
#define HOME "\033[H"
#define CLEAR_LINE "\033[2K"
#define CLEAR_BELOW "\033[J"

struct Screen {
    struct termios modes; /* To go back to. */
    int redraw[2];        /* A pipe, by which the signals' thread ends a wait. */
    SignalWatch *watch;
    GMutex drawing; /* Keeps a page from landing on a terminal that has been given back. */
};

static void put(const char *text)
{
    fd_write_all(STDOUT_FILENO, text, strlen(text));
}

static void enter(const Screen *screen)
{
    struct termios keys = screen->modes;
    keys.c_lflag &= ~(tcflag_t)(ICANON | ECHO);
    keys.c_cc[VMIN] = 1;
    keys.c_cc[VTIME] = 0;
    tcsetattr(STDIN_FILENO, TCSANOW, &keys);
    put(ENTER);
}

static void leave(const Screen *screen)
{
    put(LEAVE);
    tcsetattr(STDIN_FILENO, TCSANOW, &screen->modes);
}

static void on_signal(int number, void *data)
{
    Screen *screen = data;
    LOCK(&screen->drawing);
    if (number == SIGTSTP) {
        leave(screen);
        raise(SIGSTOP);
        enter(screen);
    } else if (number != SIGWINCH) {
        leave(screen);
        signal_die(number);
    }
    fd_write_all(screen->redraw[1], "", 1);
}

Screen *screen_open(void)
{
    g_autofree Screen *screen = g_new0(Screen, 1);
    if (!isatty(STDOUT_FILENO) || g_str_equal(g_getenv("TERM") ?: "dumb", "dumb") ||
        tcgetattr(STDIN_FILENO, &screen->modes) < 0 ||
        !g_unix_open_pipe(screen->redraw, FD_CLOEXEC, NULL)) {
        return NULL;
    }
    g_unix_set_fd_nonblocking(screen->redraw[1], true, NULL);
    g_mutex_init(&screen->drawing);
    screen->watch = signal_watch_new(
        (int[]){SIGWINCH, SIGTSTP, SIGINT, SIGTERM, SIGHUP, SIGQUIT, 0}, on_signal, screen);
    LOCK(&screen->drawing);
    enter(screen);
    return g_steal_pointer(&screen);
}

PageSize screen_size(void)
{
    struct winsize size = {0};
    ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
    return (PageSize){size.ws_row ?: 24, size.ws_col ?: 80};
}

void screen_show(Screen *screen, const char *page)
{
    PageSize size = screen_size();
    g_auto(GStrv) lines = g_strsplit(page, "\n", -1);
    g_autoptr(GString) text = g_string_new(HOME);
    for (size_t row = 0; lines[row] && row < size.rows; row++) {
        /* Terminals differ over what a character in the last column does to the cursor. */
        text_shorten(lines[row], size.columns - 1);
        g_string_append_printf(text, "%s" CLEAR_LINE "%s", row ? "\n" : "", lines[row]);
    }
    g_string_append(text, CLEAR_BELOW);
    LOCK(&screen->drawing);
    put(text->str);
}

bool screen_wait(Screen *screen, int timeout_ms)
{
    int64_t deadline_ms = clock_monotonic_ms() + timeout_ms;
    for (int64_t left_ms; (left_ms = deadline_ms - clock_monotonic_ms()) > 0;) {
        GPollFD watched[] = {{STDIN_FILENO, G_IO_IN}, {screen->redraw[0], G_IO_IN}};
        char keys[64];
        g_poll(watched, G_N_ELEMENTS(watched), (int)left_ms);
        if (watched[0].revents) {
            ssize_t count = read(STDIN_FILENO, keys, sizeof keys);
            if (count <= 0 || memchr(keys, 'q', count) || memchr(keys, 'Q', count)) {
                return false;
            }
        }
        if (watched[1].revents && read(screen->redraw[0], keys, sizeof keys) > 0) {
            break;
        }
    }
    return true;
}

void screen_close(Screen *screen)
{
    leave(screen);
    signal_watch_free(screen->watch);
    fd_close(&screen->redraw[0]);
    fd_close(&screen->redraw[1]);
    g_mutex_clear(&screen->drawing);
    g_free(screen);
}
