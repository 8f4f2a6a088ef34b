#include "../scratch.h"
#include "archive/pack.h"
#include "archive/unpack.h"
#include "base/error.h"
#include "base/fd.h"

#include <archive.h>
#include <archive_entry.h>
#include <fcntl.h>
#include <locale.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum {
    ACCEPTED = -1,
    HARD_LINK = 0,
};

typedef struct {
    mode_t kind;
    const char *path;
    const char *text; /* A file's contents, or a link's target. */
} Member;

static int open_archive(const Scratch *scratch, int flags)
{
    auto_fd int top = scratch_open(scratch);
    int fd = openat(top, "archive", flags | O_CLOEXEC, 0600);
    g_assert_cmpint(fd, >=, 0);
    return fd;
}

/* Writes what no honest packer would. */
static void forge(const Scratch *scratch, const Member *members)
{
    auto_fd int fd = open_archive(scratch, O_WRONLY | O_CREAT | O_TRUNC);
    struct archive *archive = archive_write_new();
    archive_write_set_format_gnutar(archive);
    archive_write_open_fd(archive, fd);
    for (const Member *member = members; member->path; member++) {
        struct archive_entry *header = archive_entry_new();
        size_t size = S_ISREG(member->kind) ? strlen(member->text) : 0;
        archive_entry_set_pathname(header, member->path);
        archive_entry_set_mode(header, member->kind | 06755);
        archive_entry_set_size(header, (la_int64_t)size);
        archive_entry_set_symlink(header, S_ISLNK(member->kind) ? member->text : NULL);
        archive_entry_set_hardlink(header, member->kind == HARD_LINK ? member->text : NULL);
        g_assert_cmpint(archive_write_header(archive, header), ==, ARCHIVE_OK);
        archive_write_data(archive, member->text, size);
        archive_entry_free(header);
    }
    archive_write_free(archive);
}

static void pack(const Scratch *scratch, const char *name)
{
    auto_fd int fd = open_archive(scratch, O_WRONLY | O_CREAT | O_TRUNC);
    g_autoptr(GError) error = NULL;
    auto_fd int top = scratch_open(scratch);
    archive_pack(top, name, ".", fd, &error);
    g_assert_no_error(error);
}

/* Unpacks into "out", and gives the error's code. Only checking must come to the same result. */
static int unpack(const Scratch *scratch, UnpackLimits limits)
{
    auto_fd int top = scratch_open(scratch);
    mkdirat(top, "out", 0755);
    auto_fd int out = openat(top, "out", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    int codes[2];
    for (int checking = 0; checking < 2; checking++) {
        auto_fd int fd = open_archive(scratch, O_RDONLY);
        g_autoptr(GError) error = NULL;
        bool done = archive_unpack(fd, checking ? -1 : out, &limits, &error);
        codes[checking] = done ? ACCEPTED : (int)error_code(error);
    }
    g_assert_cmpint(codes[0], ==, codes[1]);
    return codes[0];
}

static void assert_shell(const Scratch *scratch, const char *script, const char *expected)
{
    g_autofree char *output = scratch_shell(scratch, script);
    g_assert_cmpstr(output, ==, expected);
}

#define LISTING "find . -mindepth 1 -printf '%p %y %m %Ts %l\\n' | LC_ALL=C sort"

static void test_a_tree_survives(const void *locale)
{
    g_assert_nonnull(setlocale(LC_CTYPE, locale));
    g_autoptr(Scratch) scratch = scratch_new();
    g_autofree char *long_name = g_strdup_printf("in/%0200d/%0200d", 1, 2);
    const char *paths[] = {"in/sub/run.sh", "in/データ.txt", "in/e\xcc\x81", "in/caf\xe9",
                           long_name};
    for (size_t i = 0; i < G_N_ELEMENTS(paths); i++) {
        scratch_write(scratch, paths[i], paths[i]);
    }
    g_autofree char *before = scratch_shell(
        scratch, "cd in; mkdir -m 750 empty; chmod 711 sub/run.sh; ln -s /nowhere link; "
                 "touch -h -d 2001-02-03 * sub/*; " LISTING);
    pack(scratch, "in");
    g_assert_cmpint(unpack(scratch, (UnpackLimits){0}), ==, ACCEPTED);
    assert_shell(scratch, "diff -r --no-dereference in out; cd out; " LISTING, before);
}

static void test_what_gnu_tar_writes_is_read(const void *format)
{
    g_assert_nonnull(setlocale(LC_CTYPE, "C.UTF-8"));
    g_autoptr(Scratch) scratch = scratch_new();
    scratch_write(scratch, "in/a/é", "one");
    scratch_write(scratch, "in/caf\xe9", "two");
    g_autofree char *script = g_strdup_printf("ln in/a/é in/again; truncate -s 1M in/holes; "
                                              "tar -C in --format=%s --sparse -czf archive .",
                                              (const char *)format);
    assert_shell(scratch, script, "");
    g_assert_cmpint(unpack(scratch, (UnpackLimits){0}), ==, ACCEPTED);
    assert_shell(scratch, "diff -r in out; stat -c %h out/again", "2\n");
}

static void test_the_same_files_give_the_same_bytes(void)
{
    g_autoptr(Scratch) scratch = scratch_new();
    assert_shell(scratch, "mkdir a b; touch a/1 a/2 a/3 b/3 b/1 b/2; touch -d 2001-02-03 ?/* a b",
                 "");
    pack(scratch, "a");
    assert_shell(scratch, "mv archive first; mkfifo b/pipe; touch -r a b", "");
    pack(scratch, "b");
    assert_shell(scratch, "cmp first archive; tar -tf archive", "./\n./1\n./2\n./3\n");
}

static void test_nothing_is_written_outside(void)
{
    static const Member cases[][4] = {
        {{S_IFREG, "../victim/file", "x"}},
        {{S_IFREG, "a/../../victim/file", "x"}},
        {{S_IFREG, "/dev/null/file", "x"}},
        {{S_IFLNK, "a", "../victim"}, {S_IFREG, "a/file", "x"}},
        {{S_IFLNK, "a", "../victim"}, {S_IFDIR, "a"}},
        {{HARD_LINK, "a", "../victim/file"}},
        {{S_IFLNK, "a", "../victim"}, {HARD_LINK, "b", "a/file"}},
        {{S_IFDIR, "a"}, {S_IFLNK, "a", "../victim"}},
        {{S_IFLNK, ".", "../victim"}},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Scratch) scratch = scratch_new();
        scratch_write(scratch, "victim/file", "safe ");
        forge(scratch, cases[i]);
        g_assert_cmpint(unpack(scratch, (UnpackLimits){0}), ==, ERROR_INVALID);
        assert_shell(scratch, "cat victim/*; stat -c %h victim/file", "safe 1\n");
    }
}

static void test_a_link_is_replaced_not_written_through(void)
{
    g_autoptr(Scratch) scratch = scratch_new();
    scratch_write(scratch, "victim", "safe ");
    assert_shell(scratch, "mkdir out; ln -s ../victim out/file", "");
    forge(scratch, (Member[]){{S_IFREG, "file", "new "}, {S_IFIFO, "pipe"}, {0}});
    g_assert_cmpint(unpack(scratch, (UnpackLimits){0}), ==, ACCEPTED);
    assert_shell(scratch, "cat victim out/file; stat -c '%n %a' out/*", "safe new out/file 755\n");
}

static void test_limits_hold(void)
{
    static const struct {
        UnpackLimits limits;
        int expected;
    } cases[] = {
        {{.bytes_max = 6, .entries_max = 2}, ACCEPTED},
        {{.bytes_max = 5}, ERROR_TOO_LARGE},
        {{.entries_max = 1}, ERROR_TOO_LARGE},
    };
    g_autoptr(Scratch) scratch = scratch_new();
    forge(scratch, (Member[]){{S_IFREG, "a", "123"}, {S_IFREG, "b", "456"}, {0}});
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_assert_cmpint(unpack(scratch, cases[i].limits), ==, cases[i].expected);
    }
}

static void test_depth_is_capped(void)
{
    g_autoptr(Scratch) scratch = scratch_new();
    g_autoptr(GString) path = g_string_new("file");
    for (int i = 0; i < ARCHIVE_DEPTH_MAX; i++) {
        g_string_prepend(path, "d/");
    }
    forge(scratch, (Member[]){{S_IFREG, path->str, "x"}, {0}});
    g_assert_cmpint(unpack(scratch, (UnpackLimits){0}), ==, ERROR_INVALID);

    scratch_write(scratch, path->str, "x");
    auto_fd int fd = open_archive(scratch, O_WRONLY | O_TRUNC);
    g_autoptr(GError) error = NULL;
    auto_fd int top = scratch_open(scratch);
    archive_pack(top, "d", "d", fd, &error);
    g_assert_error(error, BERTH_ERROR, ERROR_TOO_LARGE);
    g_assert_cmpint(unpack(scratch, (UnpackLimits){0}), ==, ERROR_INVALID);
}

static void test_a_cut_archive_is_refused_and_leaves_no_part_of_a_file(void)
{
    /* Nothing; within a header; within the contents; and between entries. */
    static const off_t sizes[] = {0, 100, 514, 1024};
    g_autoptr(Scratch) scratch = scratch_new();
    for (size_t i = 0; i < G_N_ELEMENTS(sizes); i++) {
        forge(scratch, (Member[]){{S_IFREG, "a", "12345"}, {S_IFREG, "b", "6"}, {0}});
        auto_fd int fd = open_archive(scratch, O_WRONLY);
        g_assert_no_errno(ftruncate(fd, sizes[i]));
        g_assert_cmpint(unpack(scratch, (UnpackLimits){0}), ==, ERROR_INVALID);
        assert_shell(scratch, "ls -A out", sizes[i] == 1024 ? "a\n" : "");
    }
}

static void test_an_empty_archive_is_whole(void)
{
    g_autoptr(Scratch) scratch = scratch_new();
    forge(scratch, (Member[]){{0}});
    g_assert_cmpint(unpack(scratch, (UnpackLimits){0}), ==, ACCEPTED);
}

static void test_a_download_lands_only_under_the_name_asked_for(void)
{
    g_autoptr(Scratch) scratch = scratch_new();
    forge(scratch, (Member[]){{S_IFREG, "results/a", "1"}, {S_IFREG, ".ssh/key", "2"}, {0}});
    auto_fd int fd = open_archive(scratch, O_RDONLY);
    auto_fd int top = scratch_open(scratch);
    g_assert_true(archive_unpack_as(fd, top, "copy", 077, NULL));
    assert_shell(scratch, "ls -A; stat -c '%n %a' copy/*",
                 "archive\ncopy\ncopy/a 700\ncopy/key 700\n");
}

static WalkVerdict swap_for_link_and_add(const WalkEntry *entry, void *packer, GError **error)
{
    if (g_str_equal(entry->name, "swapped")) {
        g_assert_no_errno(renameat(entry->folder_fd, "swapped", entry->folder_fd, "../gone"));
        g_assert_no_errno(symlinkat("../private", entry->folder_fd, "swapped"));
    }
    return packer_add(packer, entry, error) ? WALK_CONTINUE : WALK_FAILED;
}

static void test_a_link_that_appears_meanwhile_is_not_followed(void)
{
    static const char *const cases[][2] = {{"in/swapped", "private"},
                                           {"in/swapped/file", "private/file"}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Scratch) scratch = scratch_new();
        scratch_write(scratch, cases[i][0], "public");
        scratch_write(scratch, cases[i][1], "private");
        auto_fd int fd = open_archive(scratch, O_WRONLY | O_CREAT);
        g_autoptr(Packer) packer = packer_new(&(PackTarget){.fd = fd}, NULL);
        auto_fd int top = scratch_open(scratch);
        g_assert_false(tree_walk(top, "in", ".", swap_for_link_and_add, packer, NULL));
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_data_func("/archive/a-tree-survives/c", "C", test_a_tree_survives);
    g_test_add_data_func("/archive/a-tree-survives/utf-8", "C.UTF-8", test_a_tree_survives);
    g_test_add_data_func("/archive/gnu-tar/gnu", "gnu", test_what_gnu_tar_writes_is_read);
    g_test_add_data_func("/archive/gnu-tar/pax", "pax", test_what_gnu_tar_writes_is_read);
    g_test_add_func("/archive/same-bytes", test_the_same_files_give_the_same_bytes);
    g_test_add_func("/archive/nothing-outside", test_nothing_is_written_outside);
    g_test_add_func("/archive/link-replaced", test_a_link_is_replaced_not_written_through);
    g_test_add_func("/archive/limits", test_limits_hold);
    g_test_add_func("/archive/depth", test_depth_is_capped);
    g_test_add_func("/archive/cut", test_a_cut_archive_is_refused_and_leaves_no_part_of_a_file);
    g_test_add_func("/archive/empty", test_an_empty_archive_is_whole);
    g_test_add_func("/archive/renamed", test_a_download_lands_only_under_the_name_asked_for);
    g_test_add_func("/archive/link-appears", test_a_link_that_appears_meanwhile_is_not_followed);
    return g_test_run();
}
