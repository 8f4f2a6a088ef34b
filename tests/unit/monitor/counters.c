/* The agent's reading of the kernel's files, on samples in the forms that its documents give. */
#include "agent/sampling/counters.h"
#include "../scratch.h"
#include "agent/sampling/cgroup_usage.h"

#define PRESSURE                                                                                   \
    "some avg10=1.50 avg60=0.20 avg300=0.05 total=2500000\n"                                       \
    "full avg10=0.00 avg60=0.00 avg300=0.00 total=7\n"

static void test_cgroup_v2(void)
{
    g_autoptr(Scratch) root = scratch_new();
    scratch_write(root, "pods/a/cpu.stat", "usage_usec 1500000\nuser_usec 1000000\n");
    scratch_write(root, "pods/a/io.pressure", PRESSURE);
    scratch_write(root, "pods/a/memory.current", "10000\n");
    scratch_write(root, "pods/a/memory.stat",
                  "anon 2000\nfile 7500\nshmem 500\ninactive_anon 2500\ninactive_file 4000\n"
                  "active_file 3000\nslab_reclaimable 400\nslab 500\n");
    CgroupUsage usage = cgroup_usage_read("0::/pods/a\n", root);
    g_assert_cmpfloat(usage.cpu_s, ==, 1.5);
    g_assert_cmpfloat(usage.io_stall_s, ==, 2.5);
    g_assert_cmpfloat(usage.working_bytes, ==, 2600);
    /* Linux has had memory.peak only since 5.19. */
    g_assert_true(isnan(usage.high_water_bytes));
    g_assert_cmpfloat(cgroup_usage_peak(&(CgroupUsage){0}, &usage), ==, 2600);

    scratch_write(root, "pods/a/memory.peak", "12000\n");
    g_assert_cmpfloat(cgroup_usage_read("0::/pods/a\n", root).high_water_bytes, ==, 12000);
    g_assert_true(isnan(cgroup_usage_read("0::/pods/gone\n", root).working_bytes));
}

static void test_a_shared_cgroup_is_not_the_workers(void)
{
    g_autoptr(Scratch) root = scratch_new();
    scratch_write(root, "memory/w/memory.usage_in_bytes", "900\n");
    scratch_write(root, "memory/w/memory.stat",
                  "inactive_file 1\ntotal_inactive_file 200\ntotal_active_file 100\n");
    scratch_write(root, "cpu,cpuacct/cpuacct.usage", "99000000000\n");
    scratch_write(root, "cpu,cpuacct/w/cpuacct.usage", "3000000000\n");
    scratch_write(root, "unified/io.pressure", PRESSURE);
    CgroupUsage usage = cgroup_usage_read("4:memory:/w\n2:cpu,cpuacct:/\n0::/\n", root);
    g_assert_cmpfloat(usage.working_bytes, ==, 600);
    g_assert_true(isnan(usage.cpu_s) && isnan(usage.io_stall_s));
    g_assert_cmpfloat(cgroup_usage_read("4:memory:/w\n2:cpu,cpuacct:/w\n", root).cpu_s, ==, 3);
}

static void test_a_spike_between_looks_counts_but_the_cache_does_not(void)
{
    static const struct {
        double cache_before, mark_before, working, cache, mark, expected;
    } cases[] = {
        {10, 50, 20, 10, 90, 80},
        {10, 50, 20, 70, 90, 20}, /* The cache grew. */
        {70, 80, 20, 0, 90, 20},  /* It has been dropped since. */
        {10, 90, 20, 10, 90, 20}, /* The mark is old. */
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        const CgroupUsage before = {0, 0, 0, cases[i].cache_before, cases[i].mark_before};
        const CgroupUsage after = {0, 0, cases[i].working, cases[i].cache, cases[i].mark};
        g_assert_cmpfloat(cgroup_usage_peak(&before, &after), ==, cases[i].expected);
    }
}

static bool is_physical(const char *name)
{
    return g_strv_contains((const char *[]){"eth0", "ib0", "nvme0n1", NULL}, name);
}

static void test_the_nodes_files(void)
{
    CpuTimes cpu =
        parse_cpu_times("cpu  100 20 30 5000 400 1 49 77 0 0\ncpu0 1\ncpu1 1\nintr 5\n", 100);
    g_assert_cmpfloat(cpu.busy_s, ==, 2);
    g_assert_cmpfloat(cpu.io_wait_s, ==, 2);
    Traffic network = parse_network("Inter-|   Receive  |  Transmit\n face |bytes packets|bytes\n"
                                    "    lo: 999 1 0 0 0 0 0 0 999 1 0 0 0 0 0 0\n"
                                    "  eth0:1000 1 0 0 0 0 0 0 20 1 0 0 0 0 0 0\n"
                                    "   ib0: 500 1 0 0 0 0 0 0 3 1 0 0 0 0 0 0\n",
                                    is_physical);
    g_assert_true(network.in == 1500 && network.out == 23);
    Traffic disk = parse_disks(" 259       0 nvme0n1 9 9 2 9 9 9 4 9 0 9 9\n"
                               " 259       1 nvme0n1p1 9 9 2 9 9 9 4 9 0 9 9\n",
                               is_physical);
    g_assert_true(disk.in == 1024 && disk.out == 2048);
    g_assert_true(isnan(parse_network("    lo: 1 1\n", is_physical).in));
    g_assert_true(isnan(parse_disks(NULL, is_physical).in) && isnan(parse_stall_s(NULL)));
    g_assert_true(isnan(parse_keyed("MemTotal:\n12\n", "MemTotal:")));
}

static void test_a_counter_that_is_new_or_reset_gives_no_rate(void)
{
    Counters before = {1000, reading_none()}, after = {3000, reading_none()};
    before.totals.of[METRIC_CPUS] = 10;
    after.totals.of[METRIC_CPUS] = 13;
    before.totals.of[METRIC_NETWORK_IN] = 500;
    after.totals.of[METRIC_NETWORK_IN] = 20;
    after.totals.of[METRIC_DISK_READ] = after.totals.of[METRIC_MEMORY] = 7;
    Reading reading = counters_compare(&before, &after);
    g_autoptr(json_t) json = reading_to_json(&reading);
    g_autofree char *text = json_encode(json);
    g_assert_cmpstr(text, ==, "{\"cpus\":1.5,\"memory_bytes\":7}");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/cgroup-v2", test_cgroup_v2);
    g_test_add_func("/a-shared-cgroup-is-not-the-workers", test_a_shared_cgroup_is_not_the_workers);
    g_test_add_func("/a-spike-between-looks-counts-but-the-cache-does-not",
                    test_a_spike_between_looks_counts_but_the_cache_does_not);
    g_test_add_func("/the-nodes-files", test_the_nodes_files);
    g_test_add_func("/a-counter-that-is-new-or-reset-gives-no-rate",
                    test_a_counter_that_is_new_or_reset_gives_no_rate);
    return g_test_run();
}
