/* Whether a running job may have other CPUs and memory where it is. */
#include "sched/resize.h"
#include "world.h"

#include <string.h>

#define AMOUNTS(cpus, gib) .cpu_milli = (cpus)*1000, .memory_bytes = (gib)*GIB
#define ASKS(cpus, gib) .request.each = {AMOUNTS(cpus, gib)}

/* NULL if it may. */
static char *refusal(World *world, const TestJob *job, Resources amounts)
{
    g_autoptr(GError) error = NULL;
    return scheduler_may_resize(world->scheduler, job->facts.id, amounts, world->now_ms, &error)
               ? NULL
               : g_strdup(error->message);
}

static void test_growth_needs_room_on_its_own_node(void)
{
    static const struct {
        Resources amounts;
        const char *refusal;
    } cases[] = {
        {{AMOUNTS(1, 1)}, NULL},
        {{AMOUNTS(24, 112)}, NULL}, /* What it has, and all that is free. */
        {{AMOUNTS(25, 112)}, "room for it to have 24 CPUs and 112G"},
        {{AMOUNTS(1, 113)}, "room for it to have 24 CPUs and 112G"},
    };
    g_autoptr(World) world = world_new("{}", 1);
    TestJob *job = world_submit(world, (JobFacts){ASKS(8, 16)}, FOR_EVER);
    world_submit(world, (JobFacts){ASKS(40, 400)}, FOR_EVER);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *why = refusal(world, job, cases[i].amounts);
        g_assert_cmpstr(why && strstr(why, cases[i].refusal ?: "?") ? cases[i].refusal : why, ==,
                        cases[i].refusal);
    }
    /* Asking has changed nothing. */
    g_assert_true(runs(world_submit(world, (JobFacts){ASKS(16, 96)}, HOUR)));
    g_assert_false(runs(world_submit(world, (JobFacts){ASKS(1, 1)}, HOUR)));
}

static void test_growth_takes_nothing_that_is_kept_for_a_waiting_job(void)
{
    g_autoptr(World) world = world_new("{}", 1);
    TestJob *job = world_submit(world, (JobFacts){ASKS(8, 16)}, FOR_EVER);
    world_submit(world, (JobFacts){ASKS(40, 16), .request.time_limit_s = 7200}, 2 * HOUR);
    TestJob *large = world_submit(world, (JobFacts){ASKS(56, 16)}, HOUR);
    world_run(world, HOUR);
    g_autofree char *why = refusal(world, job, (Resources){AMOUNTS(9, 16)});
    g_assert_nonnull(why);
    g_assert_nonnull(strstr(why, "kept for a waiting job"));
    world_run(world, HOUR + MINUTE);
    g_assert_true(runs(large));
}

static void test_a_waiting_job_has_nothing_to_resize(void)
{
    g_autoptr(World) world = world_new("{}", 1);
    world_submit(world, (JobFacts){ASKS(64, 16)}, FOR_EVER);
    TestJob *job = world_submit(world, (JobFacts){ASKS(8, 16)}, FOR_EVER);
    g_autofree char *why = refusal(world, job, (Resources){AMOUNTS(1, 1)});
    g_assert_cmpstr(why, ==, "it is not running on a node that is there");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/growth-needs-room-on-its-own-node", test_growth_needs_room_on_its_own_node);
    g_test_add_func("/growth-takes-nothing-that-is-kept-for-a-waiting-job",
                    test_growth_takes_nothing_that_is_kept_for_a_waiting_job);
    g_test_add_func("/a-waiting-job-has-nothing-to-resize",
                    test_a_waiting_job_has_nothing_to_resize);
    return g_test_run();
}
