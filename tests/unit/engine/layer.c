#include "engine/local/image/layer.h"
#include "../scratch.h"
#include "base/error.h"
#include "engine/image/digest.h"

#include <archive.h>
#include <archive_entry.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define HARD_LINK 0

/* A list ends with a member that has no name. */
typedef struct {
    const char *name;
    mode_t mode;
    const char *text; /* The contents, or a link's target. */
} Member;

static void add_member(struct archive *tar, const Member *member)
{
    struct archive_entry *entry = archive_entry_new();
    archive_entry_set_pathname(entry, member->name);
    archive_entry_set_mode(entry, member->mode == HARD_LINK ? S_IFREG : member->mode);
    archive_entry_set_mtime(entry, 1000000, 0);
    size_t size = S_ISREG(member->mode) ? strlen(member->text) : 0;
    archive_entry_set_size(entry, (la_int64_t)size);
    archive_entry_set_symlink(entry, S_ISLNK(member->mode) ? member->text : NULL);
    archive_entry_set_hardlink(entry, member->mode == HARD_LINK ? member->text : NULL);
    g_assert_cmpint(archive_write_header(tar, entry), ==, ARCHIVE_OK);
    archive_write_data(tar, member->text, size);
    archive_entry_free(entry);
}

static void write_tar(const char *path, const Member *members, int filter)
{
    struct archive *tar = archive_write_new();
    archive_write_set_format_pax_restricted(tar);
    archive_write_add_filter(tar, filter);
    archive_write_set_bytes_in_last_block(tar, 1);
    g_assert_cmpint(archive_write_open_filename(tar, path), ==, ARCHIVE_OK);
    for (; members->name; members++) {
        add_member(tar, members);
    }
    archive_write_free(tar);
}

/* Unpacks into "tree". */
static bool unpack(const Scratch *scratch, const Member *members, int filter, GError **error)
{
    g_autofree char *blob = scratch_path(scratch, "blob");
    g_autofree char *tree = scratch_path(scratch, "tree/.");
    write_tar(blob, members, ARCHIVE_FILTER_NONE);
    g_autofree char *plain = NULL;
    gsize size = 0;
    g_assert_true(g_file_get_contents(blob, &plain, &size, NULL));
    g_autofree char *hex = g_compute_checksum_for_data(G_CHECKSUM_SHA256, (guchar *)plain, size);
    g_autofree char *diff_id = g_strconcat("sha256:", hex, NULL);
    write_tar(blob, members, filter);
    return layer_unpack(blob, diff_id, tree, &(int64_t){0}, error);
}

static struct stat status_of(const Scratch *scratch, const char *name)
{
    g_autofree char *path = g_build_filename(scratch, name, NULL);
    struct stat status = {0};
    g_assert_no_errno(lstat(path, &status));
    return status;
}

static void test_every_compression_gives_the_same_tree(void)
{
    static const int filters[] = {ARCHIVE_FILTER_NONE, ARCHIVE_FILTER_GZIP, ARCHIVE_FILTER_ZSTD};
    static const Member members[] = {
        {"./", S_IFDIR | 0755},
        {"./tmp/", S_IFDIR | 01777},
        {"usr/bin/tool", S_IFREG | 06755, "first"},
        {"/usr/bin/tool", S_IFREG | 06755, "program"},
        {"usr/bin/alias", HARD_LINK, "./usr/bin/tool"},
        {"bin", S_IFLNK | 0777, "/usr/bin"},
        {"bin/through-link", S_IFREG | 0644, "inside"},
        {"dev/disk", S_IFBLK | 0666},
        {0},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(filters); i++) {
        g_autoptr(Scratch) scratch = scratch_new();
        g_autoptr(GError) error = NULL;
        unpack(scratch, members, filters[i], &error);
        g_assert_no_error(error);
        scratch_expect(scratch, "tree/usr/bin/alias", "program");
        scratch_expect(scratch, "tree/usr/bin/through-link", "inside");
        g_assert_cmpint(status_of(scratch, "tree/usr/bin/tool").st_nlink, ==, 2);
        g_assert_cmpint(status_of(scratch, "tree/usr/bin/tool").st_mode, ==, S_IFREG | 0755);
        g_assert_cmpint(status_of(scratch, "tree/usr/bin/tool").st_mtime, ==, 1000000);
        g_assert_cmpint(status_of(scratch, "tree/tmp").st_mode, ==, S_IFDIR | 01777);
        g_assert_false(scratch_has(scratch, "tree/dev/disk"));
    }
}

static void test_a_whiteout_spares_its_own_layer(void)
{
    static const Member members[] = {
        {"etc/.wh.gone", S_IFREG, ""},        {"etc/early", S_IFREG | 0644, "kept"},
        {"etc/.wh.early", S_IFREG, ""},       {"etc/.wh.late", S_IFREG, ""},
        {"etc/late", S_IFREG | 0644, "kept"}, {0},
    };
    g_autoptr(Scratch) scratch = scratch_new();
    g_assert_true(unpack(scratch, members, ARCHIVE_FILTER_NONE, NULL));
    g_assert_true(S_ISCHR(status_of(scratch, "tree/etc/gone").st_mode));
    g_assert_false(scratch_has(scratch, "tree/etc/.wh.gone"));
    scratch_expect(scratch, "tree/etc/early", "kept");
    scratch_expect(scratch, "tree/etc/late", "kept");
}

static void test_nothing_leads_out_of_the_layer(void)
{
    g_autoptr(Scratch) scratch = scratch_new();
    scratch_write(scratch, "outside/file", "untouched");
    g_autofree char *outside = scratch_path(scratch, "outside");
    const Member cases[][3] = {
        {{"../outside/file", S_IFREG | 0644, "x"}},
        {{"a/../../outside/file", S_IFREG | 0644, "x"}},
        {{"absolute", S_IFLNK | 0777, outside}, {"absolute/file", S_IFREG | 0644, "x"}},
        {{"relative", S_IFLNK | 0777, "../outside"}, {"relative/file", S_IFREG | 0644, "x"}},
        {{"hard", HARD_LINK, "../outside/file"}},
        {{"way", S_IFLNK | 0777, outside}, {"hard", HARD_LINK, "way/file"}},
        {{".wh...", S_IFREG, ""}},
        {{".", S_IFLNK | 0777, outside}},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GError) error = NULL;
        g_assert_false(unpack(scratch, cases[i], ARCHIVE_FILTER_NONE, &error));
        g_assert_error(error, BERTH_ERROR, ERROR_INVALID);
        scratch_expect(scratch, "outside/file", "untouched");
        g_assert_cmpint(status_of(scratch, "outside/file").st_nlink, ==, 1);
    }
}

static void test_a_file_replaces_a_link_and_does_not_follow_it(void)
{
    g_autoptr(Scratch) scratch = scratch_new();
    scratch_write(scratch, "outside", "untouched");
    const Member members[] = {
        {"name", S_IFLNK | 0777, "../outside"}, {"name", S_IFREG | 0644, "new"}, {0}};
    g_assert_true(unpack(scratch, members, ARCHIVE_FILTER_NONE, NULL));
    scratch_expect(scratch, "outside", "untouched");
    scratch_expect(scratch, "tree/name", "new");
}

static void test_a_layer_must_match_its_digest(void)
{
    g_autoptr(Scratch) scratch = scratch_new();
    g_autofree char *blob = scratch_path(scratch, "blob");
    g_autofree char *tree = scratch_path(scratch, "tree/.");
    write_tar(blob, (Member[]){{"file", S_IFREG | 0644, "x"}, {0}}, ARCHIVE_FILTER_GZIP);
    g_autofree char *other = digest_of("other", strlen("other"));
    g_autoptr(GError) error = NULL;
    g_assert_false(layer_unpack(blob, other, tree, &(int64_t){0}, &error));
    g_assert_error(error, BERTH_ERROR, ERROR_INVALID);
    g_assert_nonnull(strstr(error->message, "damaged"));
}

static void test_a_layer_may_be_empty(void)
{
    g_autoptr(Scratch) scratch = scratch_new();
    g_autoptr(GError) error = NULL;
    unpack(scratch, (Member[]){{0}}, ARCHIVE_FILTER_GZIP, &error);
    g_assert_no_error(error);
}

static void test_the_last_entry_need_not_be_padded(void)
{
    g_autoptr(Scratch) scratch = scratch_new();
    g_autofree char *blob = scratch_path(scratch, "blob");
    g_autofree char *tree = scratch_path(scratch, "tree/.");
    write_tar(blob, (Member[]){{"file", S_IFREG | 0644, "whole"}, {0}}, ARCHIVE_FILTER_NONE);
    g_autofree char *plain = NULL;
    g_assert_true(g_file_get_contents(blob, &plain, NULL, NULL));
    off_t size = 512 + (off_t)strlen("whole");
    g_autofree char *diff_id = digest_of(plain, size);

    g_autoptr(GError) error = NULL;
    g_assert_no_errno(truncate(blob, size));
    layer_unpack(blob, diff_id, tree, &(int64_t){0}, &error);
    g_assert_no_error(error);
    scratch_expect(scratch, "tree/file", "whole");

    g_assert_no_errno(truncate(blob, size - 1));
    g_assert_false(layer_unpack(blob, diff_id, tree, &(int64_t){0}, &error));
    g_assert_error(error, BERTH_ERROR, ERROR_INVALID);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/layer/compressions", test_every_compression_gives_the_same_tree);
    g_test_add_func("/layer/whiteouts", test_a_whiteout_spares_its_own_layer);
    g_test_add_func("/layer/escapes", test_nothing_leads_out_of_the_layer);
    g_test_add_func("/layer/replaced-link", test_a_file_replaces_a_link_and_does_not_follow_it);
    g_test_add_func("/layer/digest", test_a_layer_must_match_its_digest);
    g_test_add_func("/layer/empty", test_a_layer_may_be_empty);
    g_test_add_func("/layer/unpadded", test_the_last_entry_need_not_be_padded);
    return g_test_run();
}
