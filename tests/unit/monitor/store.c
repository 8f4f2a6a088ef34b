#include "server/monitor/store.h"
#include "../scratch.h"
#include "base/clock.h"
#include "base/units.h"
#include "server/monitor/blocks.h"
#include "server/monitor/shelf.h"

#include <utime.h>

#define PERIOD_MS INT64_C(5000)

static Reading one_cpu(void)
{
    Reading reading = reading_none();
    reading.of[METRIC_CPUS] = 1;
    return reading;
}

static guint count_points(History *history)
{
    g_autoptr(History) owned = history;
    return history_track(owned, OWN_TRACK, true)->points->len;
}

/* A file of that many periods, which end and were written at `end_ms`. */
static char *shelve(const Scratch *folder, const char *name, int periods, int64_t end_ms)
{
    g_autoptr(History) history = history_new();
    Reading reading = one_cpu();
    for (int64_t at_ms = end_ms - periods * PERIOD_MS; at_ms < end_ms; at_ms += PERIOD_MS) {
        track_add(history_track(history, OWN_TRACK, true), (Span){at_ms, at_ms + PERIOD_MS},
                  &reading);
    }
    g_autoptr(GByteArray) blocks = blocks_encode(history);
    char *path = g_build_filename(folder, name, NULL);
    g_autofree char *subject = g_path_get_dirname(path);
    const struct utimbuf times = {end_ms / 1000, end_ms / 1000};
    g_assert_true(shelf_append(path, blocks, &(int64_t){0}, NULL));
    g_assert_true(utime(path, &times) == 0 && utime(subject, &times) == 0);
    return path;
}

static int64_t round_now_ms(void)
{
    return clock_now_ms() / PERIOD_MS * PERIOD_MS;
}

static void test_the_cap_takes_the_quietest_first_and_then_the_older_halves(void)
{
    g_autoptr(Scratch) folder = scratch_new();
    int64_t now_ms = round_now_ms(), active_ms = now_ms - MINUTE_MS;
    g_autofree char *old = shelve(folder, "job-2/0", 700, now_ms - 2 * DAY_MS);
    g_autofree char *recent = shelve(folder, "job-1/0", 700, now_ms - DAY_MS);
    g_autofree char *running = shelve(folder, "job-3/0", 700, now_ms);
    int64_t all_bytes = shelf_keep_within(folder, GIB, active_ms, now_ms);
    g_assert_cmpuint(count_points(shelf_read(old)), ==, 700);

    g_assert_cmpint(shelf_keep_within(folder, all_bytes - 1, active_ms, now_ms), <, all_bytes);
    g_assert_false(scratch_has(folder, "job-2"));
    g_assert_cmpuint(count_points(shelf_read(recent)), ==, 700);

    g_assert_cmpint(shelf_keep_within(folder, KIB, active_ms, now_ms), <, all_bytes / 3);
    g_assert_false(scratch_has(folder, "job-1"));
    g_autoptr(History) left = shelf_read(running);
    g_assert_cmpint(history_span(left).start_ms, ==, now_ms - 350 * PERIOD_MS);
    g_assert_cmpint(history_span(left).end_ms, ==, now_ms);
}

static void add_period(ReadingStore *store, const char *name, bool lasts, int64_t start_ms)
{
    Reading reading = one_cpu();
    store_add(store, name, lasts, OWN_TRACK, (Span){start_ms, start_ms + PERIOD_MS}, &reading);
}

static void test_a_point_is_read_once_wherever_it_is(void)
{
    g_autoptr(Scratch) folder = scratch_new();
    int64_t now_ms = round_now_ms();
    ReadingStore *store = store_start(folder, GIB, 1);
    for (guint count = 1; count <= 30; count++) {
        add_period(store, "job-1/0", true, now_ms + count * PERIOD_MS);
        add_period(store, "job-12/0", true, now_ms + count * PERIOD_MS);
        for (int look = 0; look < 20; look++) {
            g_assert_cmpuint(count_points(store_read(store, "job-12/0")), ==, count);
        }
    }
    store_forget(store, "job-1");
    store_stop(store);
    g_assert_false(scratch_has(folder, "job-1"));
    store = store_start(folder, GIB, HOUR_MS);
    g_assert_cmpuint(count_points(store_read(store, "job-12/0")), ==, 30);
    store_stop(store);
}

static void test_a_file_that_has_grown_is_thinned_and_only_a_jobs_outlasts_a_month(void)
{
    g_autoptr(Scratch) folder = scratch_new();
    int64_t now_ms = round_now_ms(), then_ms = now_ms - 40 * DAY_MS;
    g_autofree char *node = shelve(folder, "node-a/all", 5000, then_ms);
    g_autofree char *job = shelve(folder, "job-1/0", 5000, then_ms);
    ReadingStore *store = store_start(folder, GIB, 10);
    while (count_points(shelf_read(job)) >= 5000 || count_points(shelf_read(node)) >= 5000) {
        add_period(store, "node-a/all", false, now_ms += PERIOD_MS);
        add_period(store, "job-1/0", true, now_ms);
        g_usleep(5000);
    }
    store_stop(store);
    g_autoptr(History) of_node = shelf_read(node);
    g_autoptr(History) of_job = shelf_read(job);
    g_assert_cmpint(history_span(of_node).start_ms, >, then_ms);
    g_assert_cmpint(history_span(of_job).start_ms, ==, then_ms - 5000 * PERIOD_MS);
}

static void test_what_waits_is_bounded(void)
{
    g_autoptr(Scratch) folder = scratch_new();
    ReadingStore *store = store_start(folder, GIB, HOUR_MS);
    for (int i = 1; i <= 1000; i++) {
        add_period(store, "site/all", false, i * PERIOD_MS);
    }
    g_autoptr(History) history = store_read(store, "site/all");
    g_assert_cmpint(history_span(history).start_ms, >, 900 * PERIOD_MS);
    g_assert_cmpint(history_span(history).end_ms, ==, 1001 * PERIOD_MS);
    store_stop(store);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/the-cap-takes-the-quietest-first-and-then-the-older-halves",
                    test_the_cap_takes_the_quietest_first_and_then_the_older_halves);
    g_test_add_func("/a-point-is-read-once-wherever-it-is",
                    test_a_point_is_read_once_wherever_it_is);
    g_test_add_func("/a-file-that-has-grown-is-thinned-and-only-a-jobs-outlasts-a-month",
                    test_a_file_that_has_grown_is_thinned_and_only_a_jobs_outlasts_a_month);
    g_test_add_func("/what-waits-is-bounded", test_what_waits_is_bounded);
    return g_test_run();
}
