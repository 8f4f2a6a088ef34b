#include "base/units.h"

#include "base/error.h"

#include <inttypes.h>
#include <string.h>

/* Far above any real value, and far enough below INT64_MAX that sums cannot overflow. */
#define VALUE_MAX 1e18

typedef struct {
    int64_t factor;
    const char *spellings[6]; /* The first is the one that we write. */
} Unit;

/* Largest first. */
static const Unit size_units[] = {
    {1024 * TIB, {"P", "PB", "Pi", "PiB"}},
    {TIB, {"T", "TB", "Ti", "TiB"}},
    {GIB, {"G", "GB", "Gi", "GiB"}},
    {MIB, {"M", "MB", "Mi", "MiB"}},
    {KIB, {"K", "KB", "Ki", "KiB"}},
    {1, {"B", ""}},
    {0},
};

static const Unit time_units[] = {
    {86400, {"d", "day", "days"}},
    {3600, {"h", "hr", "hrs", "hour", "hours"}},
    {60, {"m", "min", "mins", "minute", "minutes"}},
    {1, {"s", "sec", "secs", "second", "seconds"}},
    {0},
};

static const Unit count_units[] = {{1000, {""}}, {1, {"m"}}, {0}};

static const Unit *find_unit(const Unit *unit, const char *word, size_t length)
{
    for (; unit->factor; unit++) {
        for (const char *const *spelling = unit->spellings; *spelling; spelling++) {
            if (strlen(*spelling) == length && g_ascii_strncasecmp(*spelling, word, length) == 0) {
                return unit;
            }
        }
    }
    return NULL;
}

/* Reads one "1.5 G" and moves *cursor past it. No signs, exponents or hexadecimal. */
static bool take_amount(const char **cursor, const Unit *units, double *value)
{
    const char *number = *cursor + strspn(*cursor, " \t");
    size_t length = strspn(number, "0123456789.");
    g_autofree char *digits = g_strndup(number, length);
    char *end = NULL;
    double amount = g_ascii_strtod(digits, &end);
    if (end == digits || *end) {
        return false;
    }
    const char *word = number + length + strspn(number + length, " \t");
    const char *after = word;
    while (g_ascii_isalpha(*after)) {
        after++;
    }
    const Unit *unit = find_unit(units, word, after - word);
    if (!unit) {
        return false;
    }
    *value = amount * (double)unit->factor;
    *cursor = after + strspn(after, " \t");
    return true;
}

static bool store_rounded(const char *text, double value, int64_t *result, GError **error)
{
    if (value > VALUE_MAX) {
        return fail(error, ERROR_INVALID, "\"%.40s\" is impossibly large", text);
    }
    int64_t whole = (int64_t)value;
    *result = whole + (value - (double)whole >= 0.5);
    return true;
}

bool size_parse(const char *text, int64_t *bytes, GError **error)
{
    const char *cursor = text;
    double value = 0;
    if (!take_amount(&cursor, size_units, &value) || *cursor) {
        return fail(error, ERROR_INVALID,
                    "\"%.40s\" is not a size; write a number and a unit, such as 512M or 8G", text);
    }
    return store_rounded(text, value, bytes, error);
}

char *size_format(int64_t bytes)
{
    const Unit *unit = size_units;
    while (unit->factor > 1 && (bytes == 0 || bytes % unit->factor)) {
        unit++;
    }
    return g_strdup_printf("%" PRId64 "%s", bytes / unit->factor, unit->spellings[0]);
}

char *size_format_rounded(int64_t bytes)
{
    const Unit *unit = size_units;
    while (unit->factor > 1 && bytes < unit->factor) {
        unit++;
    }
    double amount = (double)bytes / (double)unit->factor;
    char digits[G_ASCII_DTOSTR_BUF_SIZE];
    g_ascii_formatd(digits, sizeof digits, amount < 100 ? "%.3g" : "%.0f", amount);
    return g_strconcat(digits, unit->spellings[0], NULL);
}

/* Only H:MM:SS: "1:30" means hours to some people and minutes to others. */
static bool parse_clock(const char *text, double *seconds)
{
    g_auto(GStrv) parts = g_strsplit(text, ":", 4);
    if (g_strv_length(parts) != 3) {
        return false;
    }
    *seconds = 0;
    for (int i = 0; i < 3; i++) {
        guint64 part = 0;
        if (!g_ascii_string_to_unsigned(parts[i], 10, 0, i ? 59 : G_MAXINT32, &part, NULL)) {
            return false;
        }
        *seconds = *seconds * 60 + (double)part;
    }
    return true;
}

static bool parse_amounts(const char *cursor, double *seconds)
{
    *seconds = 0;
    do {
        double part = 0;
        if (!take_amount(&cursor, time_units, &part)) {
            return false;
        }
        *seconds += part;
    } while (*cursor);
    return true;
}

bool duration_parse(const char *text, int64_t *seconds, GError **error)
{
    double value = 0;
    if (!g_str_equal(text, "0") && !parse_clock(text, &value) && !parse_amounts(text, &value)) {
        return fail(error, ERROR_INVALID,
                    "\"%.40s\" is not a duration; write it with a unit, such as 90s, 1h30m or 2d",
                    text);
    }
    return store_rounded(text, value, seconds, error);
}

char *duration_format(int64_t seconds)
{
    GString *text = g_string_new(seconds > 0 ? "" : "0s");
    for (const Unit *unit = time_units; unit->factor; unit++) {
        if (seconds >= unit->factor) {
            g_string_append_printf(text, "%" PRId64 "%s", seconds / unit->factor,
                                   unit->spellings[0]);
            seconds %= unit->factor;
        }
    }
    return g_string_free(text, false);
}

bool milli_parse(const char *text, int64_t *milli, GError **error)
{
    const char *cursor = text;
    double value = 0;
    if (!take_amount(&cursor, count_units, &value) || *cursor) {
        return fail(error, ERROR_INVALID, "\"%.40s\" is not a count; write one such as 2 or 0.5",
                    text);
    }
    if (value > 0 && value < 0.999) {
        return fail(error, ERROR_INVALID, "\"%.40s\" is less than a thousandth", text);
    }
    return store_rounded(text, value, milli, error);
}

char *milli_format(int64_t milli)
{
    if (milli % 1000 == 0) {
        return g_strdup_printf("%" PRId64, milli / 1000);
    }
    char digits[G_ASCII_DTOSTR_BUF_SIZE];
    return g_strdup(g_ascii_formatd(digits, sizeof digits, "%.15g", (double)milli / 1000));
}
