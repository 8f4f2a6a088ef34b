#include "cli/progress.h"

#include "base/clock.h"
#include "base/units.h"
#include "cli/output.h"

#include <unistd.h>

enum {
    REDRAW_MS = 100
};

struct Progress {
    const char *label;
    int64_t total_bytes;
    int64_t next_draw_ms;
    bool shown;
};

Progress *progress_new(const char *label, int64_t total_bytes)
{
    Progress *progress = g_new(Progress, 1);
    bool shown = isatty(STDERR_FILENO) && g_strcmp0(g_getenv("TERM"), "dumb") != 0;
    *progress = (Progress){label, total_bytes, 0, shown};
    return progress;
}

void progress_update(void *data, int64_t bytes)
{
    Progress *progress = data;
    if (!progress->shown ||
        (clock_monotonic_ms() < progress->next_draw_ms && bytes != progress->total_bytes)) {
        return;
    }
    progress->next_draw_ms = clock_monotonic_ms() + REDRAW_MS;
    g_autofree char *done = size_format_rounded(bytes);
    if (progress->total_bytes <= 0) {
        fprintf(stderr, "\r%s: %s\033[K", progress->label, done);
        return;
    }
    g_autofree char *total = size_format_rounded(progress->total_bytes);
    fprintf(stderr, "\r%s: %s of %s (%d%%)\033[K", progress->label, done, total,
            (int)(100.0 * (double)bytes / (double)progress->total_bytes));
}

void progress_free(Progress *progress)
{
    if (progress->next_draw_ms) {
        fputs("\r\033[K", stderr);
    }
    g_free(progress);
}
