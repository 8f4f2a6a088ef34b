#include "sched/admit.h"
#include "sched/explain.h"
#include "world.h"

static void test_a_guarantee_is_named_with_its_holders_and_the_ways_round_it(void)
{
    g_autoptr(World) world = world_new(
        "pools: [{name: train, nodes: [n0, n1]}, {name: dev, nodes: n2, gpu_indexes: [0, 1]},"
        "        {name: default, groups: speech}]\n"
        "groups: [{name: vision}, {name: speech}]\n"
        "quotas: [{group: vision, pool: train, guaranteed_gpus: 6},"
        "         {group: speech, pool: train, guaranteed_gpus: 10}]",
        3);
    JobFacts job = {
        .group = "vision", .request.pool = "train", GPUS(4), .request.time_limit_s = 7200};
    world_submit(world, job, FOR_EVER);
    world_submit(world, (JobFacts){.group = "vision", .request.pool = "train", GPUS(2)}, FOR_EVER);
    job.request.each.cpu_milli = 4000;
    g_autofree char *said = world_explain(world, world_submit(world, job, HOUR));
    g_assert_cmpstr(said, ==,
                    "waits for 4 GPUs in pool \"train\": group \"vision\" is using 6 of its "
                    "guaranteed 6, and the rest is in use or guaranteed to others | 1 2 | "
                    "120 after 1 | --preemptible; --pool dev --gpus 2");
}

static void test_waiting_for_room_and_behind_a_reservation(void)
{
    g_autoptr(World) world = world_new("{}", 1);
    JobFacts job = {GPUS(5), .request.each.cpu_milli = 1000, .request.time_limit_s = 3600};
    world_submit(world, job, HOUR);
    job.request.each.gpu_milli = 8000;
    g_autofree char *big = world_explain(world, world_submit(world, job, HOUR));
    g_assert_cmpstr(big, ==, "waits for 8 GPUs, with 3 free | 1 | 60 after 1 | --gpus 3");
    g_autofree char *small = world_explain(world, world_submit(world, (JobFacts){GPUS(1)}, HOUR));
    g_assert_cmpstr(small, ==,
                    "waits behind job 2, which is ahead of it and needs the room | 2 | "
                    "120 after 2 | --time 1h");
}

static void test_gpus_are_kept_where_only_the_default_cpus_and_memory_are_short(void)
{
    g_autoptr(World) world = world_new("{}", 1);
    world_submit(world, (JobFacts){.request.each = {.cpu_milli = 1000, .memory_bytes = 288 * GIB}},
                 FOR_EVER);
    g_autofree char *said = world_explain(world, world_submit(world, (JobFacts){GPUS(8)}, HOUR));
    g_assert_cmpstr(said, ==,
                    "waits for 64 CPUs, with 63 free | 1 | -1 after 0 | "
                    "--cpus 63 --memory 224G; --gpus 7 --cpus 56 --memory 224G");
}

static void test_no_start_is_promised_behind_a_job_without_a_limit(void)
{
    g_autoptr(World) world = world_new("quotas: [{user: ada, max_gpus: 2}]", 1);
    world_submit(world, (JobFacts){GPUS(2)}, FOR_EVER);
    g_autofree char *said = world_explain(world, world_submit(world, (JobFacts){GPUS(1)}, HOUR));
    g_assert_cmpstr(said, ==,
                    "waits for 1 GPU: user \"ada\" is using 2 of its 2 | 1 | -1 after 0 | ");
}

static void test_what_can_never_run_is_refused_with_the_largest_that_could(void)
{
    static const struct {
        const char *policy;
        JobFacts job;
        const char *key, *message, *largest;
    } cases[] = {
        {"quotas: [{user: ada, max_memory: 64}]",
         {GPUS(1)},
         "memory",
         "a job with 16M of memory can never run: user \"ada\" has a limit of 64B of memory",
         NULL},
        {"{}",
         {GPUS(9)},
         "gpus",
         "a job with 9 GPUs can never run: the largest node has 8",
         "--gpus 8"},
        {"{}",
         {GPUS(8), .request.workers = 3},
         "gpus",
         "a job with 3 workers of 8 GPUs can never run: the nodes have 16 in all, and the largest "
         "has 8",
         "--workers 2"},
        {"{}",
         {GPUS(9), .request.each.memory_bytes = TIB},
         "gpus",
         "a job with 9 GPUs can never run: the largest node has 8",
         "--gpus 8 --memory 512G"},
        {"{}",
         {.request.gpu_memory_bytes = 40 * GIB},
         "gpu_memory",
         "this job can never run: the largest card has 32G",
         "--gpu-memory 32G"},
        {"{}",
         {GPUS(1), .request.gpu_model = "h100"},
         "gpu_model",
         "this job can never run: no card is a h100; see \"berth node ls\"",
         NULL},
        {"quotas: [{user: ada, max_job_gpus: 2}]",
         {GPUS(4)},
         "gpus",
         "a job with 4 GPUs can never run: user \"ada\" may ask for at most 2 GPUs in one job",
         "--gpus 2"},
        {"quotas: [{user: bob, guaranteed_gpus: 12}]",
         {GPUS(8)},
         "gpus",
         "a job with 8 GPUs can never run: of the 16 GPUs that the site has, guarantees take 12 "
         "(it "
         "could with --preemptible)",
         "--gpus 4"},
        {"pools: [{name: default, max_time: 2h}]",
         {.request.time_limit_s = 9000},
         "time",
         "this job can never run: pool \"default\" allows at most 2h",
         "--time 2h"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(World) world = world_new(cases[i].policy, 2);
        g_autoptr(GError) error = NULL;
        JobFacts job = cases[i].job;
        job.user = "ada";
        Refusal refusal = {0};
        g_assert_false(scheduler_admit(world->scheduler, &job, false, NULL, &refusal, &error));
        g_autofree char *largest = refusal.largest;
        g_assert_cmpstr(error->message, ==, cases[i].message);
        g_assert_cmpstr(refusal.key, ==, cases[i].key);
        g_assert_cmpstr(largest, ==, cases[i].largest);
        g_assert_cmpint(scheduler_admit(world->scheduler, &job, true, NULL, &refusal, NULL), ==,
                        largest != NULL);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/a-guarantee-is-named-with-its-holders-and-the-ways-round-it",
                    test_a_guarantee_is_named_with_its_holders_and_the_ways_round_it);
    g_test_add_func("/waiting-for-room-and-behind-a-reservation",
                    test_waiting_for_room_and_behind_a_reservation);
    g_test_add_func("/gpus-are-kept-where-only-the-default-cpus-and-memory-are-short",
                    test_gpus_are_kept_where_only_the_default_cpus_and_memory_are_short);
    g_test_add_func("/no-start-is-promised-behind-a-job-without-a-limit",
                    test_no_start_is_promised_behind_a_job_without_a_limit);
    g_test_add_func("/what-can-never-run-is-refused-with-the-largest-that-could",
                    test_what_can_never_run_is_refused_with_the_largest_that_could);
    return g_test_run();
}
