#include "base/log.h"

#include "base/clock.h"
#include "base/fd.h"

#include <glib.h>
#include <string.h>
#include <unistd.h>

static void write_line(const char *domain, GLogLevelFlags level, const char *message, void *program)
{
    if ((level & (G_LOG_LEVEL_DEBUG | G_LOG_LEVEL_INFO)) && (domain || !g_getenv("BERTH_DEBUG"))) {
        return;
    }
    bool trouble = level & (G_LOG_LEVEL_ERROR | G_LOG_LEVEL_CRITICAL | G_LOG_LEVEL_WARNING);
    char now[CLOCK_TEXT_SIZE];
    g_autofree char *line =
        g_strdup_printf("%s %s: %s%s\n", clock_format(clock_now_ms(), now), (const char *)program,
                        trouble ? "warning: " : "", message);
    /* Messages quote users' text, which must not be able to forge a line. */
    for (char *c = line; c[1]; c++) {
        if (g_ascii_iscntrl(*c)) {
            *c = ' ';
        }
    }
    fd_write_all(STDERR_FILENO, line, strlen(line));
}

void log_start(const char *program)
{
    g_log_set_default_handler(write_line, (void *)g_intern_string(program));
}
