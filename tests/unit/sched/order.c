#include "world.h"

/* Ada fills the node and queues more; then Bob and Cy queue theirs. Returns who gets the next six.
 */
static char *next_starts(const char *policy, const char *const groups[3])
{
    static const char *const users[] = {"ada", "bob", "cy"};
    g_autoptr(World) world = world_new(policy, 1);
    for (int user = 0; user < 3; user++) {
        for (int n = 0; n < (user ? 6 : 14); n++) {
            world_submit(world, (JobFacts){.user = users[user], .group = groups[user], GPUS(1)},
                         FOR_EVER);
        }
    }
    GString *initials = g_string_new("");
    for (int n = 0; n < 6; n++) {
        world_run(world, MINUTE);
        world_finish(world, world->jobs->pdata[n]);
        for (guint i = 0; i < world->jobs->len; i++) {
            const TestJob *job = world->jobs->pdata[i];
            g_string_append_len(initials, job->facts.user, job->facts.started_ms == world->now_ms);
        }
    }
    return g_string_free(initials, false);
}

static void test_each_order_takes_its_turns(void)
{
    static const struct {
        const char *policy, *groups[3], *expected;
    } cases[] = {
        {"pools: [{name: default, order: fifo}]", {0}, "aaaaaa"},
        {"pools: [{name: default, order: round-robin}]", {0}, "bcabca"},
        {"{}", {0}, "bccbbc"},
        /* Bob shares Ada's group, so Cy's catches up with theirs first. */
        {"groups: [{name: x}, {name: y}]", {"x", "x", "y"}, "ccccbb"},
        {"groups: [{name: x, weight: 4}, {name: y}]", {NULL, "x", "y"}, "bcbbbb"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *starts = next_starts(cases[i].policy, cases[i].groups);
        g_assert_cmpstr(starts, ==, cases[i].expected);
    }
}

static void test_past_usage_counts_and_then_fades(void)
{
    static const struct {
        int64_t since_ms;
        const char *first;
    } cases[] = {{HOUR, "bob"}, {24 * HOUR * 90, "ada"}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(World) world = world_new("{}", 1);
        world_submit(world, (JobFacts){.user = "ada", GPUS(8)}, 10 * HOUR);
        world_run(world, 10 * HOUR + cases[i].since_ms);
        world_submit(world, (JobFacts){.user = "bob", GPUS(8)}, HOUR);
        world_submit(world, (JobFacts){.user = "cy", GPUS(8)}, HOUR);
        world_run(world, HOUR);
        TestJob *ada = world_submit(world, (JobFacts){.user = "ada", GPUS(8)}, HOUR);
        TestJob *bob = world_submit(world, (JobFacts){.user = "bob", GPUS(8)}, HOUR);
        world_run(world, HOUR);
        g_assert_cmpstr((runs(ada) ? ada : bob)->facts.user, ==, cases[i].first);
    }
}

static void test_waiting_higher_jobs_hold_back_only_what_would_delay_them(void)
{
    g_autoptr(World) world = world_new("{}", 3);
    for (int n = 0; n < 3; n++) {
        world_submit(world, (JobFacts){GPUS(7), .request.time_limit_s = 3600}, HOUR);
    }
    for (int n = 0; n < 5; n++) {
        world_submit(world,
                     (JobFacts){GPUS(8), .request.each.cpu_milli = 8000, .priority = PRIORITY_HIGH},
                     HOUR);
    }
    g_assert_false(runs(world_submit(world, (JobFacts){.user = "bob", GPUS(1)}, HOUR)));
    g_assert_true(runs(world_submit(world, (JobFacts){.user = "bob"}, HOUR)));
    g_assert_true(
        runs(world_submit(world, (JobFacts){GPUS(1), .request.time_limit_s = 600}, HOUR)));
    g_assert_true(
        runs(world_submit(world, (JobFacts){GPUS(1), .priority = PRIORITY_URGENT}, HOUR)));
}

static void test_a_higher_job_at_its_groups_limit_holds_back_only_that_group(void)
{
    g_autoptr(World) world =
        world_new("{groups: [{name: x}], quotas: [{group: x, max_gpus: 4}]}", 1);
    world_submit(world, (JobFacts){.group = "x", GPUS(2)}, HOUR);
    world_submit(world, (JobFacts){.group = "x", GPUS(4), .priority = PRIORITY_HIGH}, HOUR);
    g_assert_false(runs(world_submit(world, (JobFacts){.group = "x", GPUS(1)}, HOUR)));
    g_assert_true(runs(world_submit(world, (JobFacts){.user = "bob", GPUS(6)}, HOUR)));
}

static void test_a_reservation_holds_nothing_that_a_gang_will_give_back(void)
{
    g_autoptr(World) world = world_new("{}", 1);
    world_submit(world, (JobFacts){GPUS(2), .request.workers = 3}, FOR_EVER);
    world_submit(world, (JobFacts){GPUS(4), .request.each.cpu_milli = 32000}, FOR_EVER);
    g_assert_true(runs(world_submit(world, (JobFacts){0}, FOR_EVER)));
}

static void test_a_pinned_job_goes_first_and_a_blocked_one_not_at_all(void)
{
    g_autoptr(World) world = world_new("{}", 1);
    world_submit(world, (JobFacts){GPUS(8)}, HOUR);
    TestJob *held = world_submit(world, (JobFacts){GPUS(8), .pinned_ms = 9, .blocked = true}, HOUR);
    TestJob *urgent = world_submit(world, (JobFacts){GPUS(8), .priority = PRIORITY_URGENT}, HOUR);
    TestJob *pinned = world_submit(world, (JobFacts){GPUS(8), .pinned_ms = 1}, HOUR);
    TestJob *later = world_submit(world, (JobFacts){GPUS(8), .begin_ms = EPOCH + 9 * HOUR}, HOUR);
    world_run(world, 10 * HOUR);
    g_assert_cmpint(pinned->facts.started_ms, ==, EPOCH + HOUR);
    g_assert_cmpint(urgent->facts.started_ms, ==, EPOCH + 2 * HOUR);
    g_assert_cmpint(later->facts.started_ms, ==, EPOCH + 9 * HOUR);
    g_assert_cmpint(held->facts.started_ms, ==, 0);
}

static void test_a_window_holds_the_jobs_that_would_overlap_it(void)
{
    g_autoptr(World) world = world_new(
        "windows: [{name: w, start: '1970-01-02T02:00:00Z', end: '1970-01-02T03:00:00Z'}]", 1);
    TestJob *overlapping =
        world_submit(world, (JobFacts){GPUS(8), .request.time_limit_s = 9000}, HOUR);
    g_assert_true(
        runs(world_submit(world, (JobFacts){GPUS(8), .request.time_limit_s = 7200}, HOUR)));
    world_run(world, 3 * HOUR);
    g_assert_cmpint(overlapping->facts.started_ms, ==, EPOCH + 3 * HOUR);
}

static void test_without_backfill_the_first_job_stops_the_rest(void)
{
    g_autoptr(World) world = world_new("pools: [{name: default, order: fifo, backfill: no}]", 1);
    world_submit(world, (JobFacts){GPUS(1)}, HOUR);
    world_submit(world, (JobFacts){GPUS(8)}, HOUR);
    g_assert_false(runs(world_submit(world, (JobFacts){.request.time_limit_s = 1}, HOUR)));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/each-order-takes-its-turns", test_each_order_takes_its_turns);
    g_test_add_func("/past-usage-counts-and-then-fades", test_past_usage_counts_and_then_fades);
    g_test_add_func("/waiting-higher-jobs-hold-back-only-what-would-delay-them",
                    test_waiting_higher_jobs_hold_back_only_what_would_delay_them);
    g_test_add_func("/a-higher-job-at-its-groups-limit-holds-back-only-that-group",
                    test_a_higher_job_at_its_groups_limit_holds_back_only_that_group);
    g_test_add_func("/a-pinned-job-goes-first-and-a-blocked-one-not-at-all",
                    test_a_pinned_job_goes_first_and_a_blocked_one_not_at_all);
    g_test_add_func("/a-window-holds-the-jobs-that-would-overlap-it",
                    test_a_window_holds_the_jobs_that_would_overlap_it);
    g_test_add_func("/without-backfill-the-first-job-stops-the-rest",
                    test_without_backfill_the_first_job_stops_the_rest);
    g_test_add_func("/a-reservation-holds-nothing-that-a-gang-will-give-back",
                    test_a_reservation_holds_nothing_that_a_gang_will_give_back);
    return g_test_run();
}
