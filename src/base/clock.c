#include "base/clock.h"

#include <glib.h>
#include <time.h>

int64_t clock_now_ms(void)
{
    return g_get_real_time() / 1000;
}

int64_t clock_monotonic_ms(void)
{
    return g_get_monotonic_time() / 1000;
}

const char *clock_format(int64_t time_ms, char text[static CLOCK_TEXT_SIZE])
{
    time_t seconds = time_ms / 1000;
    struct tm parts;
    size_t length = strftime(text, CLOCK_TEXT_SIZE, "%FT%T", gmtime_r(&seconds, &parts));
    g_snprintf(text + length, CLOCK_TEXT_SIZE - length, ".%03dZ", (int)(time_ms % 1000));
    return text;
}

bool clock_parse(const char *text, int64_t *time_ms)
{
    g_autoptr(GDateTime) time = g_date_time_new_from_iso8601(text, NULL);
    if (!time) {
        return false;
    }
    *time_ms = g_date_time_to_unix(time) * 1000 + (g_date_time_get_microsecond(time) + 500) / 1000;
    return true;
}
