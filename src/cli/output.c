#include "cli/output.h"

#include "base/error.h"
#include "base/fd.h"

#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

static bool disturbs_terminal(gunichar c)
{
    bool sets_direction = (c >= 0x202a && c <= 0x202e) || (c >= 0x2066 && c <= 0x2069);
    return g_unichar_iscntrl(c) || sets_direction || c == 0x2028 || c == 0x2029;
}

void text_append_clean(GString *line, const char *text)
{
    while (*text) {
        const char *plain = text;
        while (g_ascii_isprint(*text)) {
            text++;
        }
        g_string_append_len(line, plain, text - plain);
        if (!*text) {
            return;
        }
        gunichar c = g_utf8_get_char_validated(text, -1);
        bool valid = g_unichar_validate(c);
        if (g_ascii_isspace(*text)) {
            c = ' ';
        }
        g_string_append_unichar(line, valid && !disturbs_terminal(c) ? c : '?');
        text = valid ? g_utf8_next_char(text) : text + 1;
    }
}

static size_t character_width(const char *text)
{
    gunichar c = g_utf8_get_char(text);
    return g_unichar_iszerowidth(c) ? 0 : g_unichar_iswide(c) ? 2 : 1;
}

size_t text_width(const char *text)
{
    size_t width = 0;
    for (; g_ascii_isprint(*text); text++) {
        width++;
    }
    for (; *text; text = g_utf8_next_char(text)) {
        width += character_width(text);
    }
    return width;
}

void text_shorten(char *text, size_t width)
{
    static const char mark[] = "...";
    if (text_width(text) <= width) {
        return;
    }
    for (size_t used = strlen(mark); (used += character_width(text)) <= width;) {
        text = g_utf8_next_char(text);
    }
    g_strlcpy(text, mark, strlen(text) + 1);
}

void say(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_auto(GStrv) lines = g_strsplit(message, "\n", -1);
    g_autoptr(GString) text = g_string_new("");
    for (char **line = lines; *line; line++) {
        text_append_clean(text, *line);
        g_string_append_c(text, '\n');
    }
    fd_write_all(STDERR_FILENO, text->str, text->len);
}

void say_error(const GError *error)
{
    say("berth: %s", error->message);
}

void print_clean(const char *text)
{
    g_autoptr(GString) line = g_string_new("");
    text_append_clean(line, text);
    puts(line->str);
}

void print_json(const json_t *value)
{
    json_dumpf(value, stdout, JSON_INDENT(2) | JSON_REAL_PRECISION(15));
    putchar('\n');
}

bool print_bytes(int fd, const void *bytes, size_t size, GError **error)
{
    return fd_write_all(fd, bytes, size) || fail_errno(error, "cannot write the output");
}

size_t terminal_columns(int fd)
{
    struct winsize size = {0};
    return ioctl(fd, TIOCGWINSZ, &size) == 0 ? size.ws_col : 0;
}

bool terminal_has_colour(int fd)
{
    const char *refusal = g_getenv("NO_COLOR");
    return isatty(fd) && !(refusal && *refusal) && g_strcmp0(g_getenv("TERM"), "dumb") != 0;
}
