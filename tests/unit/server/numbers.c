#include "base/clock.h"
#include "base/file.h"
#include "server/progress/number_line.h"
#include "server/progress/numbers_file.h"

#include <inttypes.h>
#include <string.h>

static int64_t given_time(int64_t offset G_GNUC_UNUSED, void *time_ms)
{
    return *(int64_t *)time_ms;
}

static Numbers *begin(int worker_count)
{
    Numbers *numbers = numbers_new();
    numbers_begin_attempt(numbers, 1, worker_count);
    return numbers;
}

static void append(Numbers *numbers, int rank, Source source, int64_t time_s, const char *text)
{
    numbers_read(numbers,
                 &(Excerpt){rank, source, numbers_cursor(numbers, rank, source)->offset, text,
                            strlen(text), true, given_time, &(int64_t){time_s * 1000}});
}

/* Takes over `json`. Single quotes in `expected` stand for double ones. */
static void assert_json(json_t *json, const char *expected)
{
    g_autoptr(json_t) owned = json ?: json_null();
    g_autofree char *text = json_encode(owned);
    g_assert_cmpstr(g_strdelimit(text, "\"", '\''), ==, expected);
}

static void assert_latest(const Numbers *numbers, const char *expected)
{
    g_autoptr(json_t) all = numbers_to_json(numbers, true);
    assert_json(
        all ? json_pack("[OO]", json_object_get(all, "step"), json_object_get(all, "values"))
            : NULL,
        expected);
}

static void test_lines_are_told_from_other_output(void)
{
    static const struct {
        Source source;
        const char *text, *expected;
    } cases[] = {
        {SOURCE_LOG, "berth: step=3 loss=0.5\n", "[3,{'loss':0.5}]"},
        {SOURCE_LOG, "\r 12%|#  | 1/9 [00:01<00:08]berth: step=1e3, lr=-2e-3\r",
         "[1000,{'lr':-0.002}]"},
        {SOURCE_LOG, "[1,0]<stdout>:\033[32mberth: val/损失=1.5\033[0m\r\n",
         "[null,{'val/损失':1.5}]"},
        {SOURCE_LOG, "berth: step=-1 a=nan b=0,43 c=3ms d=0x10 e=train f=\n", "[null,{'a':null}]"},
        {SOURCE_LOG, "berth: retrying with timeout=5\nloss=1\nmyberth: a=1\n", "null"},
        {SOURCE_LOG, "  print(\"berth: a=1 b=2\")\n++ echo berth: a=1\n", "null"},
        {SOURCE_LOG, "berth: loss=0.5\nberth: loss=0.4", "[null,{'loss':0.5}]"},
        {SOURCE_FILE, "\xEF\xBB\xBFstep=1 a=2.5\r\nberth: b=0.5\r\n", "[1,{'a':2.5,'b':0.5}]"},
        {SOURCE_FILE, "{\"step\": 2, \"a\": NaN, \"NaN\": -Infinity, \"c\": \"0.5\"}",
         "[2,{'a':null,'NaN':null,'c':0.5}]"},
        {SOURCE_FILE, "{\"a\": null, \"b\": true, \"c\": [1], \"\\u001b\": 1, \"\": 1}\n", "null"},
        {SOURCE_FILE, "{\"a\": 0.5}\n\xff=1\nstep,loss\n{\"a\": 0.2", "[null,{'a':0.5}]"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Numbers) numbers = begin(1);
        append(numbers, 0, cases[i].source, 0, cases[i].text);
        assert_latest(numbers, cases[i].expected);
    }
}

static void test_each_line_counts_once_however_it_is_cut_or_repeated(void)
{
    g_autofree char *padding = g_strnfill(NUMBER_LINE_BYTES_MAX + 10, ' ');
    g_autofree char *log = g_strconcat("berth: step=1 a=0.5\r\n", padding,
                                       "berth: a=9\nx\rberth: step=2 a=1.5\n", NULL);
    const size_t size = strlen(log);
    for (size_t piece = 1; piece < size; piece += piece / 2 + 1) {
        g_autoptr(Numbers) numbers = begin(1);
        for (size_t end = 0; end < size;) {
            end = MIN(end + piece, size);
            int64_t from = MAX(numbers_cursor(numbers, 0, SOURCE_LOG)->offset - 7, 0);
            numbers_read(numbers, &(Excerpt){0, SOURCE_LOG, from, log + from, end - from, false,
                                             given_time, &(int64_t){0}});
        }
        assert_json(numbers_curves_to_json(numbers, 9),
                    "[{'name':'a','steps':[1,2],'times':[0,0],'values':[0.5,1.5]}]");
    }
}

static void test_the_lowest_rank_and_the_latest_attempt_have_the_curve(void)
{
    g_autoptr(Numbers) numbers = begin(2);
    append(numbers, 1, SOURCE_FILE, 1, "step=1 a=9\n");
    append(numbers, 0, SOURCE_FILE, 2, "step=1 a=0.1\nstep=2 a=0.2\nstep=3 a=0.3\n");
    append(numbers, 1, SOURCE_FILE, 3, "step=4 a=9\nb=0.5\n");
    numbers_begin_attempt(numbers, 2, 2);
    append(numbers, 1, SOURCE_FILE, 4, "step=2 a=2.5\n");
    assert_latest(numbers, "[2,{'a':2.5,'b':0.5}]");
    assert_json(numbers_curves_to_json(numbers, 9),
                "[{'name':'a','steps':[1,2],'times':[2,4],'values':[0.1,2.5]},"
                "{'name':'b','steps':[3],'times':[3],'values':[0.5]}]");
}

static int64_t expected_end_s(const Numbers *numbers)
{
    g_autoptr(json_t) json = numbers_to_json(numbers, true);
    int64_t end_ms = 0;
    clock_parse(json_get_text(json, "expected_end_at") ?: "", &end_ms);
    return end_ms / 1000;
}

static void test_the_estimate_follows_the_recent_rate_of_the_attempt(void)
{
    g_autoptr(Numbers) numbers = begin(1);
    append(numbers, 0, SOURCE_FILE, 0, "total_steps=10000 step=0\n");
    g_assert_cmpint(expected_end_s(numbers), ==, 0);
    /* A step a second for an hour, and then one every ten. */
    for (int64_t step = 1, now_s = 1; step <= 3700; now_s += step++ < 3600 ? 1 : 10) {
        g_autofree char *line = g_strdup_printf("step=%" PRId64 "\n", step);
        append(numbers, 0, SOURCE_FILE, now_s, line);
        g_assert_true(step > 3600 || expected_end_s(numbers) == 10000);
    }
    g_assert_cmpint(expected_end_s(numbers), ==, 4600 + 6300 * 10);
    numbers_begin_attempt(numbers, 2, 1);
    g_assert_cmpint(expected_end_s(numbers), ==, 0);
    append(numbers, 0, SOURCE_FILE, 9000, "step=2000\nstep=4000\n");
    append(numbers, 0, SOURCE_FILE, 9010, "step=4020\n");
    g_assert_cmpint(expected_end_s(numbers), ==, 9010 + 5980 / 2);
}

static void test_a_long_run_stays_small_and_is_saved_whole(void)
{
    g_autoptr(Numbers) numbers = begin(1);
    for (int step = 1; step <= 65536; step++) {
        g_autofree char *line = g_strdup_printf("step=%d a=%d n%d=1\n", step, step, step);
        append(numbers, 0, SOURCE_FILE, step, line);
    }
    const Curve *curve = numbers->curves->pdata[0];
    g_assert_cmpint(numbers->curves->len, ==, NUMBER_NAMES_MAX);
    g_assert_cmpint(curve->points->len, ==, CURVE_POINTS_MAX);
    assert_json(curve_to_json(curve, 2), "{'name':'a','steps':[32768,65536],'times':[32768,65536],"
                                         "'values':[16384.5,49152.5]}");

    g_autofree char *folder = g_dir_make_tmp("numbers-XXXXXX", NULL);
    g_autoptr(GBytes) encoded = numbers_encode(numbers);
    g_assert_true(numbers_save(folder, encoded, NULL));
    g_autoptr(Numbers) loaded = numbers_load(folder, NULL);
    g_autoptr(GBytes) again = numbers_encode(loaded);
    g_assert_true(g_bytes_equal(encoded, again));

    g_autoptr(GBytes) cut = g_bytes_new_from_bytes(encoded, 0, g_bytes_get_size(encoded) / 2);
    g_assert_true(numbers_save(folder, cut, NULL));
    g_assert_null(numbers_load(folder, NULL));
    g_assert_true(tree_remove(folder, NULL));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/lines-are-told-from-other-output", test_lines_are_told_from_other_output);
    g_test_add_func("/each-line-counts-once-however-it-is-cut-or-repeated",
                    test_each_line_counts_once_however_it_is_cut_or_repeated);
    g_test_add_func("/the-lowest-rank-and-the-latest-attempt-have-the-curve",
                    test_the_lowest_rank_and_the_latest_attempt_have_the_curve);
    g_test_add_func("/the-estimate-follows-the-recent-rate-of-the-attempt",
                    test_the_estimate_follows_the_recent_rate_of_the_attempt);
    g_test_add_func("/a-long-run-stays-small-and-is-saved-whole",
                    test_a_long_run_stays_small_and_is_saved_whole);
    return g_test_run();
}
