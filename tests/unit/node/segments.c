#include "wire/segments.h"
#include "base/fd.h"
#include "base/file.h"
#include "base/units.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

static const SegmentCap small_cap = {16 * KIB, 48 * KIB};

typedef struct {
    char *path;
    int folder;
    SegmentWriter *writer;
} Fixture;

static void set_up(Fixture *fixture, G_GNUC_UNUSED const void *unused)
{
    fixture->path = g_dir_make_tmp("berth-segments-XXXXXX", NULL);
    fixture->folder = open(fixture->path, O_RDONLY | O_DIRECTORY);
    fixture->writer = segment_writer_open(fixture->folder, small_cap);
    g_assert_nonnull(fixture->writer);
}

static void tear_down(Fixture *fixture, G_GNUC_UNUSED const void *unused)
{
    segment_writer_close(fixture->writer);
    fd_close(&fixture->folder);
    g_assert_true(tree_remove(fixture->path, NULL));
    g_free(fixture->path);
}

static char byte_at(int64_t offset)
{
    return (char)(offset % 251);
}

static bool append(SegmentWriter *writer, int64_t from, int64_t to)
{
    g_autofree char *bytes = g_malloc(to - from);
    for (int64_t offset = from; offset < to; offset++) {
        bytes[offset - from] = byte_at(offset);
    }
    return segment_writer_append(writer, from, bytes, to - from);
}

/* Checks every kept byte, and lists the ranges that they make, as "0-10 20-30". */
static char *kept_ranges(int folder)
{
    GString *ranges = g_string_new("");
    char bytes[5000];
    int64_t offset = 0, start;
    for (ssize_t count; (count = segments_read(folder, offset, bytes, sizeof bytes, &start));) {
        g_assert_cmpint(count, >, 0);
        for (ssize_t i = 0; i < count; i++) {
            g_assert_cmpint(bytes[i], ==, byte_at(start + i));
        }
        if (ranges->len > 0 && start > offset) {
            g_string_append_printf(ranges, "%ld ", (long)offset);
        }
        if (ranges->len == 0 || start > offset) {
            g_string_append_printf(ranges, "%ld-", (long)start);
        }
        offset = start + count;
    }
    g_string_append_printf(ranges, "%ld", (long)offset);
    return g_string_free(ranges, false);
}

static void assert_kept(const Fixture *fixture, const char *expected)
{
    g_autofree char *ranges = kept_ranges(fixture->folder);
    g_assert_cmpstr(ranges, ==, expected);
}

static int count_files(const Fixture *fixture)
{
    g_autoptr(GDir) entries = g_dir_open(fixture->path, 0, NULL);
    int count = 0;
    while (g_dir_read_name(entries)) {
        count++;
    }
    return count;
}

static void test_repeats_are_ignored(Fixture *fixture, G_GNUC_UNUSED const void *unused)
{
    g_assert_cmpint(segments_end(fixture->folder), ==, 0);
    g_assert_true(append(fixture->writer, 0, 100));
    g_assert_true(append(fixture->writer, 20, 60));
    g_assert_true(append(fixture->writer, 50, 30000));
    assert_kept(fixture, "0-30000");
    g_assert_cmpint(segment_writer_end(fixture->writer), ==, 30000);
    g_assert_cmpint(segments_end(fixture->folder), ==, 30000);
    g_assert_true(segments_sync(fixture->folder, 0));
}

static void test_a_jump_leaves_a_gap(Fixture *fixture, G_GNUC_UNUSED const void *unused)
{
    g_assert_true(append(fixture->writer, 0, 100));
    g_assert_true(append(fixture->writer, 500, 600));
    assert_kept(fixture, "0-100 500-600");
}

/* 16 KiB of head, and a tail in files of 6 KiB. */
static void test_the_cut_is_the_same_however_it_is_written(Fixture *fixture, const void *step)
{
    const int64_t end = MIB;
    for (int64_t offset = 0; offset < end; offset += GPOINTER_TO_INT(step)) {
        segment_writer_close(fixture->writer);
        fixture->writer = segment_writer_open(fixture->folder, small_cap);
        g_assert_cmpint(segment_writer_end(fixture->writer), ==, offset);
        g_assert_true(append(fixture->writer, offset, MIN(offset + GPOINTER_TO_INT(step), end)));
    }
    assert_kept(fixture, "0-16384 993280-1048576");
    g_assert_cmpint(16384 + end - 993280, <=, segments_kept_bytes_max(small_cap));
    g_assert_cmpint(count_files(fixture), ==, 10);
}

static void test_many_gaps_make_few_files(Fixture *fixture, G_GNUC_UNUSED const void *unused)
{
    for (int64_t offset = 0; offset < 2000; offset += 2) {
        g_assert_true(append(fixture->writer, offset, offset + 1));
    }
    g_autofree char *ranges = kept_ranges(fixture->folder);
    g_assert_cmpint(count_files(fixture), <=, 64);
    g_assert_true(g_str_has_prefix(ranges, "0-1 "));
    g_assert_true(g_str_has_suffix(ranges, " 1996-1997 1998-1999"));
}

static void test_a_full_disk_leaves_a_gap(Fixture *fixture, G_GNUC_UNUSED const void *unused)
{
    struct rlimit usual;
    g_assert_true(append(fixture->writer, 0, 100));
    signal(SIGXFSZ, SIG_IGN);
    getrlimit(RLIMIT_FSIZE, &usual);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){0, usual.rlim_max});
    bool appended = append(fixture->writer, 100, 200) || append(fixture->writer, 200, 300);
    setrlimit(RLIMIT_FSIZE, &usual);

    g_assert_false(appended);
    g_assert_cmpint(count_files(fixture), ==, 1);
    g_assert_true(append(fixture->writer, 300, 400));
    assert_kept(fixture, "0-100 300-400");
}

static void test_only_plain_files_are_read(Fixture *fixture, G_GNUC_UNUSED const void *unused)
{
    g_assert_true(append(fixture->writer, 0, 100));
    g_assert_true(append(fixture->writer, 900, 1000));
    g_assert_no_errno(
        symlinkat("000000000000000000.log", fixture->folder, "000000000000000200.log"));
    g_assert_no_errno(mkfifoat(fixture->folder, "000000000000000400.log", 0600));
    g_assert_no_errno(mkdirat(fixture->folder, "000000000000002000.log", 0700));
    assert_kept(fixture, "0-100 900-1000");
    g_assert_cmpint(segments_end(fixture->folder), ==, 1000);
}

static void test_absurd_offsets_are_refused(Fixture *fixture, G_GNUC_UNUSED const void *unused)
{
    g_assert_false(segment_writer_append(fixture->writer, -1, "x", 1));
    g_assert_false(segment_writer_append(fixture->writer, SEGMENTS_OFFSET_MAX, "x", 1));
    g_assert_false(segment_writer_append(fixture->writer, INT64_MAX, "x", 1));
    g_assert_cmpint(count_files(fixture), ==, 0);
}

static void add(const char *name, void (*test)(Fixture *, const void *), int number)
{
    g_autofree char *path = g_strconcat("/segments/", name, NULL);
    g_test_add(path, Fixture, GINT_TO_POINTER(number), set_up, test, tear_down);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    add("repeats-are-ignored", test_repeats_are_ignored, 0);
    add("a-jump-leaves-a-gap", test_a_jump_leaves_a_gap, 0);
    add("small-writes-keep-head-and-tail", test_the_cut_is_the_same_however_it_is_written, 1024);
    add("odd-writes-keep-head-and-tail", test_the_cut_is_the_same_however_it_is_written, 7777);
    add("one-write-keeps-head-and-tail", test_the_cut_is_the_same_however_it_is_written, MIB);
    add("many-gaps-make-few-files", test_many_gaps_make_few_files, 0);
    add("a-full-disk-leaves-a-gap", test_a_full_disk_leaves_a_gap, 0);
    add("only-plain-files-are-read", test_only_plain_files_are_read, 0);
    add("absurd-offsets-are-refused", test_absurd_offsets_are_refused, 0);
    return g_test_run();
}
