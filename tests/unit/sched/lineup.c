#include "sched/lineup.h"
#include "world.h"

#define GROUPS "groups: [{name: a, weight: 2}, {name: b}]\n"

static GPtrArray *line_up(const World *world, guint count)
{
    g_autoptr(Scheduler) copy = scheduler_copy_whole(world->scheduler, world->now_ms);
    return scheduler_line_up(copy, count, world->now_ms);
}

static const Waiter *waiter_at(const GPtrArray *lineups, guint index)
{
    return &g_array_index(((const Lineup *)lineups->pdata[0])->waiters, Waiter, index);
}

static const TestJob *job_at(const World *world, const GPtrArray *lineups, guint index)
{
    return world->jobs->pdata[waiter_at(lineups, index)->job - 1];
}

/* Jobs that each fill the one node, from owners of unequal weight and past. */
static World *busy_world(const char *order, guint count, bool with_limits)
{
    static const char *const users[] = {"ada", "ada", "ada", "bob", "cy", "bob", "ada"};
    g_autofree char *policy = g_strdup_printf(GROUPS "pools: [{name: default, order: %s}]", order);
    World *world = world_new(policy, 1);
    world_submit(world, (JobFacts){.user = "cy", .group = "b", GPUS(8)}, 5 * HOUR);
    world_run(world, 6 * HOUR);
    for (guint i = 0; i <= count; i++) {
        const char *user = users[i % G_N_ELEMENTS(users)];
        int64_t limit_s = 300 * (1 + (int64_t)i % 3);
        JobFacts job = {.user = user,
                        .group = *user == 'c' ? "b" : "a",
                        GPUS(8),
                        .request.time_limit_s = with_limits ? limit_s : 0,
                        .priority = i % 5 == 4 ? PRIORITY_HIGH : PRIORITY_NORMAL,
                        .pinned_ms = i == 7 ? world->now_ms : 0};
        world_submit(world, job, (limit_s + world->policy->grace_s) * 1000);
        world_run(world, 1000);
    }
    return world;
}

static void test_jobs_start_in_the_listed_order_at_the_expected_times(void)
{
    static const struct {
        const char *order;
        bool with_limits;
    } cases[] = {
        {"fair-share", true}, {"round-robin", true}, {"round-robin", false},
        {"fifo", true},       {"fifo", false},
    };
    const guint count = 20;
    for (size_t c = 0; c < G_N_ELEMENTS(cases); c++) {
        g_autoptr(World) world = busy_world(cases[c].order, count, cases[c].with_limits);
        g_autoptr(GPtrArray) lineups = line_up(world, count);
        g_assert_cmpint(waiter_at(lineups, 0)->job, ==, 9);
        world_run(world, 24 * HOUR);
        int64_t previous_ms = 0;
        for (guint i = 0; i < count; i++) {
            int64_t started_ms = job_at(world, lineups, i)->facts.started_ms;
            g_assert_cmpint(started_ms, >, previous_ms);
            g_assert_cmpint(waiter_at(lineups, i)->expected_ms, ==,
                            cases[c].with_limits ? started_ms : 0);
            previous_ms = started_ms;
        }
    }
}

static void test_without_limits_the_order_is_that_in_which_room_is_given_out(void)
{
    g_autoptr(World) world = world_new(GROUPS "quotas: [{user: cy, guaranteed_gpus: 1}]", 2);
    TestJob *blocker = world_submit(
        world, (JobFacts){GPUS(8), .request.workers = 2, .request.preemptible = true}, FOR_EVER);
    for (int i = 0; i < 12; i++) {
        world_submit(world, (JobFacts){.user = "bob", .group = i < 6 ? "b" : "a", GPUS(1)}, HOUR);
    }
    g_autoptr(GPtrArray) lineups = line_up(world, 12);
    scheduler_forget_job(world->scheduler, blocker->facts.id, world->now_ms);
    g_autoptr(GPtrArray) decisions =
        scheduler_decide(world->scheduler, world->now_ms, &(int64_t){0});
    g_assert_cmpint(decisions->len, ==, 12);
    for (guint i = 0; i < decisions->len; i++) {
        g_assert_cmpint(waiter_at(lineups, i)->job, ==, ((Decision *)decisions->pdata[i])->job);
    }
}

static void test_a_reservation_leads_and_jobs_out_of_line_trail(void)
{
    g_autoptr(World) world = world_new("{}", 1);
    world_submit(world, (JobFacts){GPUS(4), .request.time_limit_s = 3600}, HOUR);
    world_submit(world, (JobFacts){GPUS(1), .blocked = true}, HOUR);
    world_submit(world, (JobFacts){GPUS(1), .begin_ms = world->now_ms + 9 * HOUR}, HOUR);
    world_submit(world, (JobFacts){GPUS(8), .request.time_limit_s = 3600}, HOUR);
    world_submit(world, (JobFacts){.user = "bob", GPUS(1)}, HOUR);
    static const int64_t order[] = {4, 5, 3, 2};
    g_autoptr(GPtrArray) lineups = line_up(world, 10);
    for (guint i = 0; i < G_N_ELEMENTS(order); i++) {
        g_assert_cmpint(waiter_at(lineups, i)->job, ==, order[i]);
        g_assert_cmpint(waiter_at(lineups, i)->in_line, ==, i < 2);
    }
    g_assert_true(g_str_has_prefix(waiter_at(lineups, 1)->reason, "waits behind job 4"));
    g_assert_cmpint(waiter_at(lineups, 2)->expected_ms, ==, world->now_ms + 9 * HOUR);

    g_autoptr(GPtrArray) front = line_up(world, 1);
    const Lineup *lineup = front->pdata[0];
    g_assert_cmpint(lineup->waiters->len, ==, 1);
    g_assert_cmpint(lineup->total, ==, 4);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/jobs-start-in-the-listed-order-at-the-expected-times",
                    test_jobs_start_in_the_listed_order_at_the_expected_times);
    g_test_add_func("/without-limits-the-order-is-that-in-which-room-is-given-out",
                    test_without_limits_the_order_is_that_in_which_room_is_given_out);
    g_test_add_func("/a-reservation-leads-and-jobs-out-of-line-trail",
                    test_a_reservation_leads_and_jobs_out_of_line_trail);
    return g_test_run();
}
