#include "base/error.h"
#include "world.h"

#define LENT .request.preemptible = true

static const char two_teams[] = "grace: 30s\n"
                                "groups: [{name: x}, {name: y}]\n"
                                "quotas: [{group: x, guaranteed_gpus: 4},"
                                "         {group: y, guaranteed_gpus: 4}]";

static void test_idle_guarantees_are_lent_only_to_preemptible_jobs(void)
{
    g_autoptr(World) world = world_new(two_teams, 1);
    g_assert_true(runs(world_submit(world, (JobFacts){.group = "x", GPUS(4)}, FOR_EVER)));
    g_assert_false(runs(world_submit(world, (JobFacts){.group = "x", GPUS(1)}, FOR_EVER)));
    g_assert_true(runs(world_submit(world, (JobFacts){.group = "x", GPUS(4), LENT}, FOR_EVER)));
}

static void test_the_owner_gets_back_just_what_it_asks_for_from_the_newest(void)
{
    g_autoptr(World) world = world_new(two_teams, 1);
    for (int n = 0; n < 8; n++) {
        world_submit(world, (JobFacts){.group = "x", GPUS(1), LENT}, FOR_EVER);
        world_run(world, MINUTE);
    }
    TestJob *owner =
        world_submit(world, (JobFacts){.user = "bob", .group = "y", GPUS(2)}, FOR_EVER);
    world_run(world, 30000);
    g_assert_true(runs(owner));
    for (int n = 0; n < 8; n++) {
        g_assert_cmpint(((TestJob *)world->jobs->pdata[n])->preemptions, ==, n >= 6);
    }
}

static void test_a_preemptible_job_within_its_own_guarantee_is_safe(void)
{
    g_autoptr(World) world = world_new(two_teams, 1);
    for (int n = 0; n < 8; n++) {
        world_submit(world, (JobFacts){.group = "x", GPUS(1), LENT}, FOR_EVER);
    }
    for (int n = 0; n < 8; n++) {
        world_submit(world, (JobFacts){.group = "y", GPUS(1), LENT}, FOR_EVER);
    }
    world_run(world, HOUR);
    g_assert_cmpint(world_usage(world, "x", NULL, NULL).gpu_milli, ==, 4000);
    g_assert_cmpint(world->preemptions, ==, 4);
}

static void test_nobody_is_evicted_for_a_job_that_would_still_not_fit(void)
{
    g_autoptr(World) world = world_new(two_teams, 1);
    world_submit(world, (JobFacts){.request.each.cpu_milli = 50000}, FOR_EVER);
    world_submit(world,
                 (JobFacts){.group = "x",
                            GPUS(8),
                            .request.each.cpu_milli = 1000,
                            .request.each.memory_bytes = GIB,
                            LENT},
                 FOR_EVER);
    world_submit(world, (JobFacts){.group = "y", GPUS(4), .request.each.cpu_milli = 32000},
                 FOR_EVER);
    world_submit(world, (JobFacts){.priority = PRIORITY_URGENT, GPUS(1), LENT}, FOR_EVER);
    g_assert_cmpint(world->preemptions, ==, 0);
}

static void test_a_team_reclaims_within_its_organisations_limit(void)
{
    g_autoptr(World) world =
        world_new("groups: [{name: org}, {name: x, parent: org}, {name: y, parent: org}]\n"
                  "quotas: [{group: org, max_gpus: 4}, {group: y, guaranteed_gpus: 2}]",
                  2);
    world_submit(world, (JobFacts){.group = "x", GPUS(2)}, FOR_EVER);
    g_assert_false(runs(world_submit(world, (JobFacts){.group = "x", GPUS(1)}, FOR_EVER)));
    TestJob *borrower = world_submit(world, (JobFacts){.group = "x", GPUS(2), LENT}, FOR_EVER);
    TestJob *owner = world_submit(world, (JobFacts){.group = "y", GPUS(2)}, FOR_EVER);
    world_run(world, MINUTE);
    g_assert_true(runs(owner) && borrower->preemptions == 1 && !runs(borrower));
}

static void test_environments_take_back_one_card_between_eight_of_them(void)
{
    g_autoptr(World) world =
        world_new("grace: 30s\ngroups: [{name: x}]\n"
                  "quotas: [{group: x, guaranteed_gpus: 4, max_environments: 8}]",
                  1);
    for (int n = 0; n < 8; n++) {
        world_submit(world, (JobFacts){GPUS(1), LENT}, FOR_EVER);
    }
    for (int n = 0; n < 9; n++) {
        world_submit(world, (JobFacts){.group = "x", GPUS(0.125), .request.environment = true},
                     FOR_EVER);
    }
    world_run(world, MINUTE);
    g_assert_cmpint(world_usage(world, "x", NULL, NULL).gpu_milli, ==, 1000);
    g_assert_cmpint(world->preemptions, ==, 1);
}

static void test_a_pool_lends_in_its_hours_and_takes_back(void)
{
    g_autoptr(World) world = world_new(
        "pools: [{name: dev, nodes: n1, lend_to: default, lend_hours: '02:00-08:00'}]", 2);
    const JobFacts half = {.request.pool = "default", GPUS(4)};
    JobFacts brief = half, lent = half;
    brief.request.time_limit_s = 3600;
    lent.request.preemptible = true;
    world_submit(world, (JobFacts){.request.pool = "default", GPUS(8)}, FOR_EVER);
    TestJob *open_ended = world_submit(world, half, FOR_EVER);
    TestJob *limited = world_submit(world, brief, HOUR),
            *borrower = world_submit(world, lent, FOR_EVER);
    world_run(world, 4 * HOUR);
    g_assert_cmpint(limited->facts.started_ms, ==, EPOCH + 2 * HOUR);
    g_assert_true(runs(borrower) && !runs(open_ended));

    TestJob *own = world_submit(world, (JobFacts){.request.pool = "dev", GPUS(8)}, FOR_EVER);
    world_run(world, MINUTE);
    g_assert_true(runs(own) && !runs(borrower));
}

static void test_a_full_queue_refuses_more(void)
{
    g_autoptr(World) world = world_new("quotas: [{user: ada, max_running: 1, max_queued: 1}]", 1);
    g_assert_true(runs(world_submit(world, (JobFacts){0}, HOUR)));
    g_assert_false(runs(world_submit(world, (JobFacts){0}, HOUR)));
    g_autoptr(GError) error = NULL;
    g_assert_null(world_try_submit(world, (JobFacts){0}, HOUR, &error));
    g_assert_error(error, BERTH_ERROR, ERROR_THROTTLED);
}

static void test_new_rules_apply_to_waiting_jobs_and_spare_running_ones(void)
{
    g_autoptr(World) world = world_new("quotas: [{user: ada, max_gpus: 4}]", 1);
    TestJob *first = world_submit(world, (JobFacts){GPUS(4)}, FOR_EVER);
    TestJob *second = world_submit(world, (JobFacts){GPUS(4)}, FOR_EVER);
    world_set_policy(world, "quotas: [{user: ada, max_gpus: 1}]");
    world_settle(world);
    g_assert_true(runs(first) && !runs(second));
    world_set_policy(world, "{}");
    world_settle(world);
    g_assert_true(runs(second));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/idle-guarantees-are-lent-only-to-preemptible-jobs",
                    test_idle_guarantees_are_lent_only_to_preemptible_jobs);
    g_test_add_func("/the-owner-gets-back-just-what-it-asks-for-from-the-newest",
                    test_the_owner_gets_back_just_what_it_asks_for_from_the_newest);
    g_test_add_func("/a-preemptible-job-within-its-own-guarantee-is-safe",
                    test_a_preemptible_job_within_its_own_guarantee_is_safe);
    g_test_add_func("/nobody-is-evicted-for-a-job-that-would-still-not-fit",
                    test_nobody_is_evicted_for_a_job_that_would_still_not_fit);
    g_test_add_func("/a-team-reclaims-within-its-organisations-limit",
                    test_a_team_reclaims_within_its_organisations_limit);
    g_test_add_func("/environments-take-back-one-card-between-eight-of-them",
                    test_environments_take_back_one_card_between_eight_of_them);
    g_test_add_func("/a-pool-lends-in-its-hours-and-takes-back",
                    test_a_pool_lends_in_its_hours_and_takes_back);
    g_test_add_func("/a-full-queue-refuses-more", test_a_full_queue_refuses_more);
    g_test_add_func("/new-rules-apply-to-waiting-jobs-and-spare-running-ones",
                    test_new_rules_apply_to_waiting_jobs_and_spare_running_ones);
    return g_test_run();
}
