/* The expected texts are what Slurm 22.05 prints. */
#include "slurm/display.h"
#include "slurm/job_choice.h"
#include "slurm/states.h"

#include <time.h>

#define assert_text(made, expected)                                                                \
    do {                                                                                           \
        g_autofree char *text_ = (made);                                                           \
        g_assert_cmpstr(text_, ==, expected);                                                      \
    } while (0)

static void test_lengths_of_time(void)
{
    static const struct {
        int64_t seconds;
        const char *span, *clock;
    } cases[] = {
        {0, "0:00", "00:00:00"},
        {3599, "59:59", "00:59:59"},
        {5400, "1:30:00", "01:30:00"},
        {86400, "1-00:00:00", "1-00:00:00"},
        {INT64_C(400) * 86400 + 61, "400-00:01:01", "400-00:01:01"},
        {-1, "INVALID", "INVALID"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        assert_text(display_span(cases[i].seconds), cases[i].span);
        assert_text(display_clock(cases[i].seconds), cases[i].clock);
    }
    assert_text(display_cpu_time(0), "00:00:00");
    assert_text(display_cpu_time(61250), "01:01.250");
    assert_text(display_cpu_time(3600500), "01:00:00");
}

static void test_moments(void)
{
    static const int64_t day_s = 86400, now_s = 1907755200; /* Saturday 2030-06-15 12:00 */
    const struct {
        int64_t later_s;
        const char *style, *text;
    } cases[] = {
        {0, NULL, "2030-06-15T12:00:00"},
        {0, "nonsense", "2030-06-15T12:00:00"},
        {0, "%a %T", "Sat 12:00:00"},
        {60, "relative", "12:01:00"},
        {-day_s, "relative", "Ystday 12:00"},
        {day_s / 2, "relative", "Tomorr 00:00"},
        {3 * day_s, "relative", "Tue 12:00"},
        {-10 * day_s, "relative", "5 Jun 12:00"},
        {365 * day_s, "relative", "15 Jun 2031"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        assert_text(display_moment(now_s + cases[i].later_s, now_s, cases[i].style), cases[i].text);
    }
}

static void test_sizes(void)
{
    static const struct {
        int64_t amount;
        char unit, wanted;
        const char *text;
    } cases[] = {
        {0, 'M', 0, "0"},
        {512, 'M', 0, "512M"},
        {1500, 'M', 0, "1500M"},
        {1536, 'M', 0, "1.50G"},
        {262144, 'M', 0, "256G"},
        {1 << 20, 'M', 0, "1T"},
        {2048, 'M', 'M', "2048M"},
        {1500, 'M', 'G', "1.46G"},
        {2, 'M', 'K', "2048K"},
        {1234, 'K', 'G', "0.00G"},
        {INT64_C(1) << 50, 'K', 0, "1024P"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        assert_text(display_size(cases[i].amount, cases[i].unit, cases[i].wanted), cases[i].text);
    }
}

static void test_names(void)
{
    static const char *const types[][2] = {
        {"NVIDIA A100-SXM4-80GB", "a100"},
        {"NVIDIA GeForce RTX 4090", "4090"},
        {"Tesla V100S-PCIE-32GB", "v100s"},
        {"NVIDIA TITAN Xp ", "xp"},
        {"", ""},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(types); i++) {
        assert_text(display_gpu_type(types[i][0]), types[i][1]);
    }
    static const char *const rising[] = {"", "a", "a9", "a9b", "a10", "ab", "b1"};
    for (size_t i = 1; i < G_N_ELEMENTS(rising); i++) {
        g_assert_cmpint(compare_naturally(rising[i - 1], rising[i]), <, 0);
        g_assert_cmpint(compare_naturally(rising[i], rising[i - 1]), >, 0);
    }
}

static void test_lists_of_jobs(void)
{
    static const char *const cases[][2] = {
        {"13 12,,12.batch", "12,13"},
        {"12_5,12_[1-3,4].0", "12_[1-5]"},
        {"12_3,12_*", "12"},
        {"", ""},
        {"abc"},
        {"0"},
        {"12_"},
        {"12_[3"},
        {"12."},
        {".0"},
        {"_3"},
        {"12+1"},
        {"99999999999999999999"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GArray) choices = job_choices_parse(cases[i][0], NULL);
        assert_text(choices ? job_choices_format(choices) : NULL, cases[i][1]);
    }
    g_autoptr(GArray) choices = job_choices_parse("12,20_[0,7]", NULL);
    const JobChoice *each = (JobChoice *)choices->data;
    g_assert_true(job_choice_covers(&each[0], 14, 12, 9));
    g_assert_true(job_choice_covers(&each[1], 27, 20, 7));
    g_assert_false(job_choice_covers(&each[1], 21, 20, 1));
    g_assert_false(job_choice_covers(&each[1], 20, 0, 0));
}

static void test_states(void)
{
    g_auto(GStrv) some = slurm_states_parse("pd,Running,OOM", NULL);
    g_auto(GStrv) all = slurm_states_parse("r,ALL", NULL);
    assert_text(g_strjoinv(" ", some), "PENDING RUNNING OUT_OF_MEMORY");
    g_assert_null(*all);
    g_assert_null(slurm_states_parse("pd,run", NULL));
}

int main(int argc, char **argv)
{
    g_setenv("TZ", "UTC", true);
    tzset();
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/lengths-of-time", test_lengths_of_time);
    g_test_add_func("/moments", test_moments);
    g_test_add_func("/sizes", test_sizes);
    g_test_add_func("/names", test_names);
    g_test_add_func("/lists-of-jobs", test_lists_of_jobs);
    g_test_add_func("/states", test_states);
    return g_test_run();
}
