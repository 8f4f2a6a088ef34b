#include "cli/local_time.h"

#include "base/error.h"
#include "spec/values.h"

#define LOCAL_FORMS                                                                                \
    "^(?=.)(?:(\\d{4})-(\\d\\d)-(\\d\\d)(?:[ T](?=.)|$))?(?:(\\d\\d?):(\\d\\d)(?::(\\d\\d))?)?$"

/* The pattern's groups. */
enum {
    YEAR = 1,
    MONTH,
    DAY,
    HOUR,
    MINUTE,
    SECOND,
    PART_COUNT,
};

static GDateTime *in_local_zone(int64_t time_ms)
{
    return g_date_time_new_from_unix_local(time_ms / 1000);
}

/* A part that is not given is 0. */
static bool split(const char *text, int parts[static PART_COUNT])
{
    g_autoptr(GRegex) forms = g_regex_new(LOCAL_FORMS, G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(forms, text, 0, &match)) {
        return false;
    }
    for (int part = YEAR; part < PART_COUNT; part++) {
        g_autofree char *digits = g_match_info_fetch(match, part);
        parts[part] = digits ? (int)g_ascii_strtoll(digits, NULL, 10) : 0;
    }
    return true;
}

bool local_time_is(const char *text)
{
    return split(text, (int[PART_COUNT]){0});
}

static GDateTime *join(const int parts[static PART_COUNT])
{
    return g_date_time_new_local(parts[YEAR], parts[MONTH], parts[DAY], parts[HOUR], parts[MINUTE],
                                 parts[SECOND]);
}

static GDateTime *next_time_of_day(int parts[static PART_COUNT], int64_t from_ms)
{
    g_autoptr(GDateTime) from = in_local_zone(from_ms);
    if (!from) {
        return NULL;
    }
    g_date_time_get_ymd(from, &parts[YEAR], &parts[MONTH], &parts[DAY]);
    g_autoptr(GDateTime) same_day = join(parts);
    return same_day ? g_date_time_add_days(same_day, g_date_time_compare(same_day, from) <= 0)
                    : NULL;
}

bool local_time_parse(const char *text, int64_t from_ms, int64_t *time_ms, GError **error)
{
    int parts[PART_COUNT];
    if (!split(text, parts)) {
        return begin_parse(text, from_ms, time_ms, NULL) ||
               fail(error, ERROR_INVALID,
                    "give a time such as 20:00 or \"2030-01-31 09:00\", or a delay such as 2h");
    }
    g_autoptr(GDateTime) time = parts[YEAR] ? join(parts) : next_time_of_day(parts, from_ms);
    if (!time) {
        return fail(error, ERROR_INVALID, "there is no such time as \"%s\"", text);
    }
    *time_ms = g_date_time_to_unix(time) * 1000;
    return true;
}

char *local_time_format(int64_t time_ms, int64_t now_ms)
{
    g_autoptr(GDateTime) time = in_local_zone(time_ms);
    g_autoptr(GDateTime) now = in_local_zone(now_ms);
    if (!time || !now) {
        return g_strdup("never");
    }
    bool today = g_date_time_get_year(time) == g_date_time_get_year(now) &&
                 g_date_time_get_day_of_year(time) == g_date_time_get_day_of_year(now);
    return g_date_time_format(time, today ? "%R" : "%F %R");
}
