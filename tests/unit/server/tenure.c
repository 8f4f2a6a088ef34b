/* When an environment is warned and stopped, and what counts as work. */
#include "server/environments/tenure.h"

#define MINUTE INT64_C(60000)

static void test_no_stop_comes_without_its_notice(void)
{
    const Tenure none = {.notice_s = 600};
    const Tenure warns = {.idle_after_s = 3600, .notice_s = 600};
    const Tenure stops = {.idle_after_s = 3600, .notice_s = 600, .stops_idle = true};
    const Tenure ages = {.max_age_s = 6000, .notice_s = 600};
    const Tenure brief = {.max_age_s = 600, .notice_s = 600};
    /* In minutes since the start. */
    const struct {
        const Tenure *tenure;
        int now, active, extended;
        Standing before, expected;
    } cases[] = {
        {&none, 99999, .expected = {WARNING_NONE}},
        {&warns, 59, .expected = {WARNING_NONE}},
        {&warns, 60, .expected = {WARNING_IDLE}},
        {&warns, 80, .before = {WARNING_IDLE, 70}, .expected = {WARNING_IDLE}},
        {&stops, 60, .expected = {WARNING_IDLE, 70}},
        {&stops, 69, .before = {WARNING_IDLE, 70}, .expected = {WARNING_IDLE, 70}},
        {&stops, 69, .active = 68, .before = {WARNING_IDLE, 70}, .expected = {WARNING_NONE}},
        {&stops, 500, .before = {WARNING_IDLE}, .expected = {WARNING_IDLE, 510}},
        {&stops, 199, .extended = 200, .expected = {WARNING_NONE}},
        {&stops, 200, .extended = 200, .expected = {WARNING_IDLE, 210}},
        {&ages, 89, .expected = {WARNING_NONE}},
        {&ages, 90, .active = 90, .expected = {WARNING_AGE, 100}},
        {&ages, 101, .before = {WARNING_AGE, 100}, .expected = {WARNING_AGE, 100}},
        {&ages, 500, .expected = {WARNING_AGE, 510}},
        {&ages, 95, .before = {WARNING_AGE, 97}, .expected = {WARNING_AGE, 100}},
        {&ages, 189, .extended = 200, .expected = {WARNING_NONE}},
        {&ages, 190, .extended = 200, .expected = {WARNING_AGE, 200}},
        {&brief, 4, .expected = {WARNING_NONE}},
        {&brief, 5, .expected = {WARNING_AGE, 10}},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        const Tenancy tenancy = {
            .active_ms = cases[i].active * MINUTE,
            .extended_ms = cases[i].extended * MINUTE,
            .standing = {cases[i].before.warning, cases[i].before.stops_ms * MINUTE},
        };
        g_test_message("case %zu", i);
        const Standing standing = tenure_judge(cases[i].tenure, &tenancy, cases[i].now * MINUTE);
        g_assert_cmpint(standing.warning, ==, cases[i].expected.warning);
        g_assert_cmpint(standing.stops_ms, ==, cases[i].expected.stops_ms * MINUTE);
    }
}

/* Feeds it a reading every 5 s. Returns whether the last one left it at work. */
static bool use_for(Effort *effort, int seconds, Metric metric, float value, int64_t cpu_milli)
{
    const Tenure tenure = {.idle_after_s = 3600, .idle_cpu_milli = 100};
    Reading reading = {0};
    reading.of[metric] = value;
    bool works = false;
    for (int past = 0; past < seconds; past += 5) {
        works = effort_add(effort, &tenure, &reading, 5000, cpu_milli);
    }
    return works;
}

static void test_steady_use_is_work_and_a_twitch_is_not(void)
{
    static const struct {
        int seconds;
        Metric metric;
        float value;
        int cpu_milli;
        bool works;
    } cases[] = {
        {600, METRIC_CPUS, 0.02F, 4000, false},
        {600, METRIC_CPUS, 0.12F, 4000, true},
        {600, METRIC_CPUS, 0.06F, 100, true}, /* It cannot use much more. */
        {5, METRIC_CPUS, 4, 4000, false},
        {30, METRIC_CPUS, 1, 4000, true},
        {5, METRIC_CPUS, NAN, 4000, true},
        {600, METRIC_GPU_UTILISATION, 1, 4000, false},
        {600, METRIC_GPU_UTILISATION, NAN, 4000, false},
        {30, METRIC_GPU_UTILISATION, 90, 4000, true},
        {600, METRIC_NETWORK_IN, 2e3F, 4000, false},
        {30, METRIC_NETWORK_IN, 5e6F, 4000, true},
        {30, METRIC_DISK_WRITE, 5e6F, 4000, true},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_test_message("case %zu", i);
        g_assert_cmpint(use_for(&(Effort){0}, cases[i].seconds, cases[i].metric, cases[i].value,
                                cases[i].cpu_milli),
                        ==, cases[i].works);
    }
}

static void test_heavy_work_is_soon_forgotten(void)
{
    Effort effort = {0};
    g_assert_true(use_for(&effort, 3600, METRIC_CPUS, 64, 64000));
    g_assert_true(use_for(&effort, 30, METRIC_CPUS, 0, 64000));
    g_assert_false(use_for(&effort, 60, METRIC_CPUS, 0, 64000));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/no-stop-comes-without-its-notice", test_no_stop_comes_without_its_notice);
    g_test_add_func("/steady-use-is-work-and-a-twitch-is-not",
                    test_steady_use_is_work_and_a_twitch_is_not);
    g_test_add_func("/heavy-work-is-soon-forgotten", test_heavy_work_is_soon_forgotten);
    return g_test_run();
}
