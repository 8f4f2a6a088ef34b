#include "server/monitor/history.h"
#include "server/monitor/blocks.h"

#define EPOCH_MS (20000 * DAY_MS)
#define PERIOD_MS INT64_C(5000)

/* One period's reading, `at_ms` after the epoch. */
static void add(History *history, int64_t at_ms, double cpus)
{
    Reading reading = reading_none();
    reading.of[METRIC_CPUS] = reading.of[METRIC_PEAK_CPUS] = cpus;
    track_add(history_track(history, OWN_TRACK, true),
              (Span){EPOCH_MS + at_ms, EPOCH_MS + at_ms + PERIOD_MS}, &reading);
}

static void expect(History *history, int64_t from_ms, int64_t step_ms, const char *expected)
{
    Reading readings[4];
    track_resample(history_track(history, OWN_TRACK, false), EPOCH_MS + from_ms, step_ms,
                   G_N_ELEMENTS(readings), readings);
    g_autoptr(json_t) values = json_array();
    for (size_t i = 0; i < G_N_ELEMENTS(readings); i++) {
        g_assert_true(isnan(readings[i].of[METRIC_MEMORY]));
        json_array_append_new(values, json_amount(readings[i].of[METRIC_CPUS]));
    }
    g_autofree char *text = json_encode(values);
    g_assert_cmpstr(text, ==, expected);
}

static void test_each_range_has_its_step(void)
{
    static const int64_t steps_s[] = {5, 5, 120, 1200, 3600};
    for (size_t i = 0; history_ranges[i].name; i++) {
        g_assert_cmpint(history_step_ms(history_ranges[i].length_ms, PERIOD_MS), ==,
                        steps_s[i] * 1000);
    }
    g_assert_cmpint(history_step_ms(0, 100), ==, 1000);
    g_assert_cmpint(history_step_ms(365 * DAY_MS, PERIOD_MS), ==, 16 * HOUR_MS);
}

static void test_what_is_missing_is_neither_zero_nor_averaged_in(void)
{
    g_autoptr(History) history = history_new();
    add(history, 0, 2);
    add(history, 5000, 4);
    add(history, 10000, NAN);
    add(history, 15000, 0);
    add(history, 35000, 6);
    expect(history, 0, 5000, "[2,4,null,0]");
    expect(history, 0, 10000, "[3,0,null,6]");
    expect(history, 3000, 1000, "[2,2,4,4]");
    expect(history, -HOUR_MS, HOUR_MS, "[null,3,null,null]");
}

static void test_a_long_life_stays_small_and_true_in_every_range(void)
{
    const int64_t life_ms = 45 * DAY_MS;
    g_autoptr(History) history = history_new();
    for (int64_t at_ms = 0; at_ms < life_ms; at_ms += PERIOD_MS) {
        bool away = at_ms / HOUR_MS == 20 * 24;
        if (!away) {
            add(history, at_ms, at_ms == DAY_MS ? 1441 : (double)(at_ms / PERIOD_MS % 2 * 2));
        }
        if (at_ms % (7 * HOUR_MS) == 0) {
            history_thin(history, EPOCH_MS + at_ms);
        }
    }
    history_thin(history, EPOCH_MS + life_ms);
    const Track *track = history_track(history, OWN_TRACK, false);
    g_assert_cmpuint(track->points->len, <=, 2700);
    expect(history, life_ms - HOUR_MS, PERIOD_MS, "[0,2,0,2]");
    expect(history, life_ms - DAY_MS, 2 * MINUTE_MS, "[1,1,1,1]");
    expect(history, 20 * DAY_MS - HOUR_MS, HOUR_MS, "[1,null,1,1]");
    expect(history, DAY_MS - 2 * HOUR_MS, 2 * HOUR_MS, "[1,2.001,1,1]");
    int64_t covered_ms = 0;
    Reading whole = track_summarise(track, history_span(history), &covered_ms);
    g_assert_cmpfloat(whole.of[METRIC_PEAK_CPUS], ==, 1441);
    g_assert_cmpint(covered_ms, ==, life_ms - HOUR_MS);

    history_drop_until(history, EPOCH_MS + 15 * DAY_MS);
    g_assert_cmpint(history_span(history).start_ms, ==, EPOCH_MS + 15 * DAY_MS);
}

static void test_a_short_life_keeps_its_detail_however_old(void)
{
    g_autoptr(History) history = history_new();
    for (int i = 0; i < 4; i++) {
        add(history, i * PERIOD_MS, i);
    }
    history_thin(history, EPOCH_MS + 400 * DAY_MS);
    expect(history, 0, PERIOD_MS, "[0,1,2,3]");
}

static void test_a_clock_that_is_set_back_loses_nothing(void)
{
    g_autoptr(History) history = history_new();
    add(history, 10000, 2);
    add(history, 15000, 3);
    add(history, 0, 1);
    add(history, 10000, 4);
    history_thin(history, EPOCH_MS + 15000);
    expect(history, 0, PERIOD_MS, "[1,null,3,3]");
}

static GByteArray *encode_one(int64_t at_ms, double cpus)
{
    g_autoptr(History) history = history_new();
    add(history, at_ms, cpus);
    return blocks_encode(history);
}

static void test_damage_costs_only_its_own_block(void)
{
    g_autoptr(GByteArray) first = encode_one(0, 1);
    g_autoptr(GByteArray) second = encode_one(5000, 2);
    g_autoptr(GByteArray) third = encode_one(10000, 3);
    for (guint place = 0; place < 2 * second->len; place++) {
        bool cut = place < second->len;
        g_autoptr(GByteArray) file = g_byte_array_new();
        g_byte_array_append(file, first->data, first->len);
        g_byte_array_append(file, second->data, cut ? place : second->len);
        if (!cut) {
            file->data[first->len + place - second->len] ^= 0x81;
        }
        g_byte_array_append(file, third->data, third->len);
        g_byte_array_append(file, second->data, place / 2);
        g_autoptr(History) history = blocks_decode(file->data, file->len);
        expect(history, 0, PERIOD_MS, "[1,null,3,null]");
    }
}

/* Files of this release have to be read by every later one. */
static void test_format_1_is_read(void)
{
    static const char block[] = "BRD1\x19\0\0\0\xc4\xe5\x98\xd6"
                                "\x01\0\0\0\0"
                                "\x00\x80\xd3\x54\x92\x01\x00\x00\x88\x93\xd3\x54\x92\x01\x00\x00"
                                "\x00\x00\xc0\x3f";
    g_autoptr(History) history = blocks_decode(block, sizeof block - 1);
    expect(history, 0, PERIOD_MS, "[1.5,null,null,null]");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/each-range-has-its-step", test_each_range_has_its_step);
    g_test_add_func("/what-is-missing-is-neither-zero-nor-averaged-in",
                    test_what_is_missing_is_neither_zero_nor_averaged_in);
    g_test_add_func("/a-long-life-stays-small-and-true-in-every-range",
                    test_a_long_life_stays_small_and_true_in_every_range);
    g_test_add_func("/a-short-life-keeps-its-detail-however-old",
                    test_a_short_life_keeps_its_detail_however_old);
    g_test_add_func("/a-clock-that-is-set-back-loses-nothing",
                    test_a_clock_that_is_set_back_loses_nothing);
    g_test_add_func("/damage-costs-only-its-own-block", test_damage_costs_only_its_own_block);
    g_test_add_func("/format-1-is-read", test_format_1_is_read);
    return g_test_run();
}
