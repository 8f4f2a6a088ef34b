#include "server/site/alarm.h"

#include "base/clock.h"

enum {
    /* The wall clock can be set, so it is looked at again after this long. */
    SLEEP_MAX_MS = 3600 * 1000
};

struct Alarm {
    GSource source;
    Writer *writer;
    int64_t at_ms;
    Change *change;
    int64_t subject;
};

static void wind(Alarm *alarm)
{
    int64_t left_ms = CLAMP(alarm->at_ms - clock_now_ms(), 0, SLEEP_MAX_MS);
    g_source_set_ready_time(&alarm->source, g_get_monotonic_time() + left_ms * 1000);
}

static gboolean ring(GSource *source, GSourceFunc callback G_GNUC_UNUSED, void *data G_GNUC_UNUSED)
{
    Alarm *alarm = (Alarm *)source;
    if (clock_now_ms() < alarm->at_ms) {
        wind(alarm);
        return G_SOURCE_CONTINUE;
    }
    writer_post(alarm->writer, alarm->change, g_memdup2(&alarm->subject, sizeof alarm->subject),
                g_free);
    return G_SOURCE_REMOVE;
}

Alarm *alarm_set(Writer *writer, int64_t at_ms, Change *change, int64_t subject)
{
    static const GSourceFuncs functions = {.dispatch = ring};
    Alarm *alarm = (Alarm *)g_source_new((GSourceFuncs *)&functions, sizeof(Alarm));
    alarm->writer = writer;
    alarm->at_ms = at_ms;
    alarm->change = change;
    alarm->subject = subject;
    wind(alarm);
    g_source_attach(&alarm->source, NULL);
    return alarm;
}

void alarm_cancel(Alarm *alarm)
{
    g_source_destroy(&alarm->source);
    g_source_unref(&alarm->source);
}
