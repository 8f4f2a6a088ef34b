#include "cli/prompt.h"

#include "base/error.h"
#include "base/fd.h"
#include "base/units.h"
#include "cli/signals.h"

#include <fcntl.h>
#include <stdio.h>
#include <termios.h>
#include <unistd.h>

enum {
    LINE_BYTES_MAX = 4096
};

typedef struct {
    int fd;
    struct termios modes;
} SavedTerminal;

/* Stdin may be carrying a password while the user still sits at the terminal. */
static int open_terminal(void)
{
    if (isatty(STDIN_FILENO)) {
        return fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0);
    }
    return isatty(STDERR_FILENO) ? open("/dev/tty", O_RDWR | O_CLOEXEC) : -1;
}

bool prompt_is_possible(void)
{
    auto_fd int terminal = open_terminal();
    return terminal >= 0;
}

/* Byte by byte, to leave the next line where it is. */
static char *read_line(int fd, const char *what, GError **error)
{
    g_autoptr(GString) line = g_string_new("");
    char byte = 0;
    while (read(fd, &byte, 1) == 1 && byte != '\n') {
        if (line->len == LINE_BYTES_MAX) {
            error_set(error, ERROR_TOO_LARGE, "the %s is too long", what);
            return NULL;
        }
        g_string_append_c(line, byte);
    }
    if (line->len == 0 && byte != '\n') {
        error_set(error, ERROR_INVALID, "the input ended before the %s", what);
        return NULL;
    }
    g_string_truncate(line, line->len - g_str_has_suffix(line->str, "\r"));
    return g_string_free(g_steal_pointer(&line), false);
}

char *prompt_line(const char *question, GError **error)
{
    auto_fd int terminal = open_terminal();
    fputs(question, stderr);
    return read_line(terminal, "answer", error);
}

static void restore(const SavedTerminal *saved)
{
    tcsetattr(saved->fd, TCSANOW, &saved->modes);
    fputc('\n', stderr);
}

static void restore_and_die(int number, void *saved)
{
    restore(saved);
    signal_die(number);
}

char *prompt_hidden(const char *question, GError **error)
{
    auto_fd int terminal = open_terminal();
    SavedTerminal saved = {.fd = terminal};
    if (terminal < 0 || tcgetattr(terminal, &saved.modes) < 0) {
        error_set(error, ERROR_INVALID,
                  "there is no terminal to ask for a password on; use --password-stdin");
        return NULL;
    }
    G_GNUC_UNUSED g_autoptr(SignalWatch) watch =
        signal_watch_new((int[]){SIGINT, SIGTERM, SIGQUIT, 0}, restore_and_die, &saved);
    struct termios silent = saved.modes;
    silent.c_lflag &= ~(tcflag_t)ECHO;
    tcsetattr(terminal, TCSANOW, &silent);
    fputs(question, stderr);
    char *answer = read_line(terminal, "answer", error);
    restore(&saved);
    return answer;
}

char *prompt_new_password(GError **error)
{
    g_autofree char *first = prompt_hidden("New password: ", error);
    g_autofree char *second = first ? prompt_hidden("Once more: ", error) : NULL;
    if (second && !g_str_equal(first, second)) {
        error_set(error, ERROR_INVALID, "the passwords differ; nothing was changed");
        return NULL;
    }
    return g_steal_pointer(&second);
}

char *input_read(size_t max_bytes, size_t *size, GError **error)
{
    g_autoptr(GString) text = g_string_new("");
    char buffer[16384];
    ssize_t count = 0;
    while (text->len <= max_bytes && (count = read(STDIN_FILENO, buffer, sizeof buffer)) > 0) {
        g_string_append_len(text, buffer, count);
    }
    if (count < 0) {
        error_set_errno(error, "cannot read stdin");
        return NULL;
    }
    if (text->len > max_bytes) {
        g_autofree char *limit = size_format_rounded((int64_t)max_bytes);
        error_set(error, ERROR_TOO_LARGE, "stdin is larger than the limit of %s", limit);
        return NULL;
    }
    *size = text->len;
    return g_string_free(g_steal_pointer(&text), false);
}

char *input_line(const char *what, GError **error)
{
    return read_line(STDIN_FILENO, what, error);
}
