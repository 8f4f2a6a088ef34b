#include "sched/scheduler.h"
#include "base/units.h"

static const Resources machine = {16000, 64 * GIB, 4000};

static Scheduler *one_machine(void)
{
    Scheduler *scheduler = scheduler_new();
    scheduler_set_node(scheduler, "node", machine, (char *[]){"a", "b", "c", "d", NULL});
    return scheduler;
}

static void test_defaults_never_exceed_a_fair_share(void)
{
    static const struct {
        Resources wanted, expected;
    } cases[] = {
        {{0}, {1000, 4 * GIB, 0}},
        {{.gpu_milli = 1000}, {4000, 16 * GIB, 1000}},
        {{.gpu_milli = 4000}, {16000, 64 * GIB, 4000}},
        {{.cpu_milli = 500}, {500, 2 * GIB, 0}},
        {{2000, GIB, 1000}, {2000, GIB, 1000}},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        Resources completed = resources_with_defaults(cases[i].wanted, machine);
        g_assert_cmpmem(&completed, sizeof completed, &cases[i].expected, sizeof completed);
    }
}

static void test_a_large_job_starts_under_an_endless_stream_of_small_ones(void)
{
    const Resources small = {1000, GIB, 1000}, large = {1000, GIB, 4000};
    g_autoptr(Scheduler) scheduler = one_machine();
    scheduler_allocate(scheduler, &(Placement){1, "node", (char *[]){"a", NULL}}, small);
    scheduler_enqueue(scheduler, 2, 0, large);
    for (int64_t job = 3; job < 100; job++) {
        scheduler_enqueue(scheduler, job, job, small);
    }
    g_autoptr(GPtrArray) held_back = scheduler_decide(scheduler, 100);
    g_assert_cmpuint(held_back->len, ==, 0);

    scheduler_forget(scheduler, 1);
    g_autoptr(GPtrArray) started = scheduler_decide(scheduler, 100);
    g_assert_cmpuint(started->len, ==, 1);
    g_assert_cmpint(((Placement *)started->pdata[0])->job, ==, 2);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/defaults-never-exceed-a-fair-share", test_defaults_never_exceed_a_fair_share);
    g_test_add_func("/a-large-job-starts-under-an-endless-stream-of-small-ones",
                    test_a_large_job_starts_under_an_endless_stream_of_small_ones);
    return g_test_run();
}
