#include "base/units.h"
#include "base/clock.h"
#include "base/suggest.h"

#define REFUSED (-1)

typedef struct {
    const char *text;
    int64_t value;
} Case;

static void check_cases(const Case *cases, bool (*parse)(const char *, int64_t *, GError **),
                        char *(*format)(int64_t))
{
    for (; cases->text; cases++) {
        int64_t value = REFUSED, again = REFUSED;
        g_autoptr(GError) error = NULL;
        g_test_message("\"%s\"", cases->text);
        g_assert_cmpint(parse(cases->text, &value, &error), ==, cases->value != REFUSED);
        g_assert_cmpint(value, ==, cases->value);
        if (!error) {
            g_autofree char *text = format(value);
            g_assert_true(parse(text, &again, NULL));
            g_assert_cmpint(again, ==, value);
        }
    }
}

static void test_sizes_parse_and_format_back(void)
{
    static const Case cases[] = {
        {"8G", 8 * GIB},
        {"8g", 8 * GIB},
        {"8GB", 8 * GIB},
        {"8Gi", 8 * GIB},
        {" 8 GiB", 8 * GIB},
        {"1.5G", 1536 * MIB},
        {".5k", 512},
        {"1000", 1000},
        {"0", 0},
        {"", REFUSED},
        {"G", REFUSED},
        {"-1G", REFUSED},
        {"1e3", REFUSED},
        {"0x10", REFUSED},
        {"1,5G", REFUSED},
        {"1.2.3G", REFUSED},
        {"8G 8G", REFUSED},
        {"9999P", REFUSED},
        {"inf", REFUSED},
        {0},
    };
    check_cases(cases, size_parse, size_format);
}

static void test_durations_parse_and_format_back(void)
{
    static const Case cases[] = {
        {"90s", 90},       {"1h30m", 5400},      {"1h 30 min", 5400},
        {"1.5H", 5400},    {"2 days", 172800},   {"48:00:01", 172801},
        {"0", 0},          {"30", REFUSED},      {"1:30", REFUSED},
        {"1h30", REFUSED}, {"1:60:00", REFUSED}, {"", REFUSED},
        {"-1h", REFUSED},  {"1w", REFUSED},      {0},
    };
    check_cases(cases, duration_parse, duration_format);
}

static void test_counts_parse_and_format_back(void)
{
    static const Case cases[] = {
        {"2", 2000},         {"0.25", 250}, {"250m", 250},   {"0.001", 1},    {"1.001", 1001},
        {"0.0001", REFUSED}, {"", REFUSED}, {"-1", REFUSED}, {"2x", REFUSED}, {0},
    };
    check_cases(cases, milli_parse, milli_format);
}

static void test_times_format_and_parse_back(void)
{
    char text[CLOCK_TEXT_SIZE];
    g_assert_cmpstr(clock_format(INT64_C(1000000000007), text), ==, "2001-09-09T01:46:40.007Z");
    for (int64_t time_ms = INT64_C(1900000000000); time_ms < INT64_C(1900000001000); time_ms++) {
        int64_t parsed = 0;
        g_assert_true(clock_parse(clock_format(time_ms, text), &parsed));
        g_assert_cmpint(parsed, ==, time_ms);
    }
}

static void test_near_misses_get_a_suggestion(void)
{
    static const char *const known[] = {"cpus", "gpus", "memory", "time", "log_head", NULL};
    static const char *const cases[][2] = {
        {"gpu", "gpus"},     {"memroy", "memory"},     {"mem", "memory"}, {"MEMORY", "memory"},
        {"timeout", "time"}, {"log-head", "log_head"}, {"colour", NULL},  {"", NULL},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_assert_cmpstr(suggest(cases[i][0], known), ==, cases[i][1]);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/sizes-parse-and-format-back", test_sizes_parse_and_format_back);
    g_test_add_func("/durations-parse-and-format-back", test_durations_parse_and_format_back);
    g_test_add_func("/counts-parse-and-format-back", test_counts_parse_and_format_back);
    g_test_add_func("/times-format-and-parse-back", test_times_format_and_parse_back);
    g_test_add_func("/near-misses-get-a-suggestion", test_near_misses_get_a_suggestion);
    return g_test_run();
}
