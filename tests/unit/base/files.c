#include "base/fd.h"
#include "base/file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

static void test_removal_takes_any_depth_and_follows_no_link(void)
{
    g_autofree char *top = g_dir_make_tmp("berth-XXXXXX", NULL);
    g_autofree char *kept = g_build_filename(top, "kept", NULL);
    g_autofree char *doomed = g_build_filename(top, "doomed", NULL);
    g_assert_true(file_write(kept, "x", 1, 0600, NULL) && folder_make(doomed, 0700, NULL));
    auto_fd int folder = open(doomed, O_RDONLY | O_CLOEXEC);
    for (int depth = 0; depth < 3000; depth++) {
        g_assert_no_errno(mkdirat(folder, "deeper", 0700));
        g_assert_no_errno(symlinkat(top, folder, "link"));
        auto_fd int parent = folder;
        folder = openat(parent, "deeper", O_RDONLY | O_CLOEXEC);
        g_assert_no_errno(fchmod(parent, 0500));
    }

    g_autoptr(GError) error = NULL;
    tree_remove(doomed, &error);
    g_assert_no_error(error);
    g_assert_false(g_file_test(doomed, G_FILE_TEST_EXISTS));
    g_assert_true(g_file_test(kept, G_FILE_TEST_EXISTS));
    g_assert_true(tree_remove(doomed, NULL) && tree_remove(top, NULL));
}

static void test_within_means_by_whole_names(void)
{
    g_assert_true(path_is_within("/data", "/data"));
    g_assert_true(path_is_within("/data/set", "/data"));
    g_assert_true(path_is_within("/data", "/"));
    g_assert_false(path_is_within("/database", "/data"));
    g_assert_false(path_is_within("/data", "/data/set"));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/removal-takes-any-depth-and-follows-no-link",
                    test_removal_takes_any_depth_and_follows_no_link);
    g_test_add_func("/within-means-by-whole-names", test_within_means_by_whole_names);
    return g_test_run();
}
