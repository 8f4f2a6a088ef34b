#include "server/monitor/scene.h"

/* The message has ' for ". */
static void hear(Scene *scene, const char *node, const char *message)
{
    g_autofree char *text = g_strdelimit(g_strdup(message), "'", '"');
    g_autoptr(json_t) json = json_loads(text, 0, NULL);
    g_assert_nonnull(json);
    g_hash_table_insert(scene->samples, g_strdup(node), node_sample_new(json, NULL));
}

/* Job 7, in its second attempt, with a worker on "a" that has two cards and one on "b" with one. */
static Job *gang_new(void)
{
    Job *job = job_new();
    job->id = 7;
    job->attempt = 2;
    job->request = (Request){.workers = 2, .each.gpu_milli = 1000};
    job->placement = placement_new(2);
    job->placement->workers[0] = (WorkerPlace){g_strdup("a"), g_strsplit("a0 a1", " ", -1)};
    job->placement->workers[1] = (WorkerPlace){g_strdup("b"), g_strsplit("b-gpu0", " ", -1)};
    return job;
}

static void expect_total(const Scene *scene, const Job *job, const char *expected)
{
    Reading total = scene_job_total(scene, job);
    g_autoptr(json_t) json = reading_to_json(&total);
    g_autofree char *text = json_encode(json);
    g_assert_cmpstr(g_strdelimit(text, "\"", '\''), ==, expected);
}

static void test_an_agent_speaks_only_for_its_own_workers(void)
{
    g_autoptr(Scene) scene = scene_new(true);
    g_autoptr(Job) job = gang_new();
    hear(scene, "a", "{'workers': {'7-2-0': {'cpus': 1}, '7-2-1': {'cpus': 50}}}");
    expect_total(scene, job, "{}");
    hear(scene, "b", "{'workers': {'7-1-1': {'cpus': 50}}}");
    expect_total(scene, job, "{'cpus':1}");
    hear(scene, "b", "{'workers': {'7-2-1': {'cpus': 2}}}");
    expect_total(scene, job, "{'cpus':3}");
    hear(scene, "b", "{'workers': {'7-2-1': {'memory_bytes': 5}}}");
    expect_total(scene, job, "{'memory_bytes':5}");
}

static void test_only_what_is_a_jobs_own_counts(void)
{
    g_autoptr(Scene) scene = scene_new(true);
    g_autoptr(Job) job = gang_new();
    hear(scene, "a",
         "{'workers': {'7-2-0': {'disk_used_bytes': 5}}, 'cards': ["
         "{'id': 'a0', 'gpu_utilisation': 90}, {'id': 'a1', 'gpu_utilisation': 60},"
         "{'id': 'a2', 'gpu_utilisation': 1}]}");
    hear(scene, "b",
         "{'workers': {'7-2-1': {}}, 'cards': [{'id': 'x', 'index': 3, 'gpu_utilisation': 0}]}");
    expect_total(scene, job, "{'gpu_utilisation':75}");
    g_autoptr(json_t) devices = json_pack("[s]", "3");
    job_set_devices(job, 1, devices);
    expect_total(scene, job, "{'gpu_utilisation':50}");
    job->request.each.gpu_milli = 500;
    job->request.disk_bytes = 100;
    expect_total(scene, job, "{'disk_used_bytes':5}");
}

static void test_nonsense_is_missing(void)
{
    g_autoptr(Scene) scene = scene_new(true);
    g_autoptr(Job) job = gang_new();
    hear(scene, "a",
         "{'node': 3, 'cards': [1, {'id': 2}, {'id': 'a0', 'cpus': 9, 'gpu_fan': '5'}], 'workers':"
         "{'x': 1, '7-2-0': {'cpus': -1, 'io_wait': 1e300, 'gpu_power': 9, 'memory_bytes': 4}}}");
    hear(scene, "b", "{'cards': {}, 'workers': []}");
    expect_total(scene, job, "{'memory_bytes':4}");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/an-agent-speaks-only-for-its-own-workers",
                    test_an_agent_speaks_only_for_its_own_workers);
    g_test_add_func("/only-what-is-a-jobs-own-counts", test_only_what_is_a_jobs_own_counts);
    g_test_add_func("/nonsense-is-missing", test_nonsense_is_missing);
    return g_test_run();
}
