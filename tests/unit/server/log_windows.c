/* Logs by line number, against the plainest reading of the same bytes. */
#include "base/fd.h"
#include "base/file.h"
#include "server/logs/archive.h"
#include "server/logs/finder.h"
#include "wire/segments.h"

#include <string.h>

static void collect(int64_t number G_GNUC_UNUSED, LogLine line, void *lines)
{
    g_ptr_array_add(lines, line.dropped_bytes ? g_strdup("GAP") : shown_line_text(line));
}

static GPtrArray *read_plainly(int folder)
{
    GPtrArray *lines = g_ptr_array_new_with_free_func(g_free);
    for (int64_t offset = 0; offset < log_end(folder);) {
        int64_t wanted = offset;
        g_autoptr(GBytes) run = log_read(folder, &offset, G_MAXINT32, NULL);
        if (offset > wanted) {
            g_ptr_array_add(lines, g_strdup("GAP"));
        }
        const char *at = g_bytes_get_data(run, NULL), *end = at + g_bytes_get_size(run);
        while (at < end) {
            const char *stop = memchr(at, '\n', end - at) ?: end;
            LogLine line = line_last_drawing((LogLine){at, stop - at});
            g_ptr_array_add(lines, g_strndup(line.text, MIN(line.size, SHOWN_BYTES_MAX)));
            at = MIN(stop + 1, end);
        }
        offset += (int64_t)g_bytes_get_size(run);
    }
    return lines;
}

/* Lines that are mostly short, or else longer than a block; sometimes after a gap. */
static void append_at_random(SegmentWriter *writer, GRand *dice)
{
    int size = g_rand_int_range(dice, 1, 100000), rarity = g_rand_boolean(dice) ? 30 : 90000;
    g_autofree char *bytes = g_malloc(size);
    for (int i = 0; i < size; i++) {
        int roll = g_rand_int_range(dice, 0, rarity);
        bytes[i] = (char)(roll < 3 ? "\n\r\r"[roll] : 'a' + roll % 26);
    }
    int64_t gap = g_rand_int_range(dice, 0, 6) == 0 ? 1000 : 0;
    g_assert_true(segment_writer_append(writer, segment_writer_end(writer) + gap, bytes, size));
}

static void check_window(const char *path, const LogIndex *index, const GPtrArray *expected,
                         int64_t first, int64_t end)
{
    g_autoptr(GPtrArray) lines = g_ptr_array_new_with_free_func(g_free);
    g_assert_true(shown_lines_visit(path, index, first, end, collect, lines, NULL));
    g_assert_cmpint(lines->len, ==, MIN(end, index->lines) - first);
    for (guint i = 0; i < lines->len; i++) {
        g_assert_cmpstr(lines->pdata[i], ==, expected->pdata[first + i]);
    }
}

static void test_every_window_is_right_as_a_log_grows_past_its_cap(void)
{
    g_autofree char *path = g_dir_make_tmp(NULL, NULL);
    auto_fd int folder = log_open_path(path);
    SegmentWriter *writer = segment_writer_open(folder, (SegmentCap){150000, 600000});
    g_autoptr(LogIndexes) indexes = log_indexes_new();
    g_autoptr(GRand) dice = g_rand_new_with_seed(1);
    for (int round = 0; round < 40; round++) {
        append_at_random(writer, dice);
        g_autoptr(LogIndex) index = log_index(indexes, path, NULL);
        g_autoptr(GPtrArray) expected = read_plainly(folder);
        g_assert_cmpint(index->lines, ==, expected->len);
        check_window(path, index, expected, 0, G_MAXINT64);
        for (size_t i = 0; i < index->count * 3; i++) {
            int64_t near_edge = index->blocks[i / 3].first_line - 1 + (int64_t)(i % 3);
            check_window(path, index, expected, MAX(near_edge, 0), near_edge + 2);
        }
    }
    segment_writer_close(writer);
    g_assert_true(tree_remove(path, NULL));
}

static void test_a_long_line_is_cut_between_characters(void)
{
    g_autoptr(GString) line = g_string_new("");
    while (line->len < SHOWN_BYTES_MAX) {
        g_string_append(line, "损");
    }
    g_autofree char *cut = shown_line_text((LogLine){line->str, SHOWN_BYTES_MAX});
    g_assert_cmpmem(cut, strlen(cut), line->str, SHOWN_BYTES_MAX - 1);
    memset(line->str, 0xff, line->len);
    g_autofree char *mended = shown_line_text((LogLine){line->str, SHOWN_BYTES_MAX});
    g_assert_true(g_utf8_validate(mended, -1, NULL));
    g_assert_cmpint(strlen(mended), ==, SHOWN_BYTES_MAX - 1);
}

static void test_text_is_found_in_any_case_and_past_colours(void)
{
    static const struct {
        const char *text, *line;
        bool found;
    } cases[] = {
        {"Loss", "step 1, a long way into the line: LOSS 0.5", true},
        {"a.c", "abc", false},
        {"{", "[", false},
        {"error: x", "\033[1;31mERROR\033[0m: x", true},
        {"31m", "\033[31mred", false},
        {"red", "red\033[", true},
        {"ÉCHEC", "\xff un échec", true},
        {"ошибка", "ОШИБКА", true},
        {"损失 a", "训练损失 A", true},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Finder) finder = finder_new(cases[i].text);
        const LogLine line = {cases[i].line, strlen(cases[i].line)};
        g_assert_cmpint(finder_matches(finder, line), ==, cases[i].found);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/every-window-is-right-as-a-log-grows-past-its-cap",
                    test_every_window_is_right_as_a_log_grows_past_its_cap);
    g_test_add_func("/a-long-line-is-cut-between-characters",
                    test_a_long_line_is_cut_between_characters);
    g_test_add_func("/text-is-found-in-any-case-and-past-colours",
                    test_text_is_found_in_any_case_and_past_colours);
    return g_test_run();
}
