#include "os/spawn.h"

#include "base/error.h"
#include "base/fd.h"
#include "unit/scratch.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

enum {
    PATIENCE_MS = 60000
};

static void test_a_program_that_is_absent_is_named(void)
{
    g_autoptr(GError) error = NULL;
    g_assert_null(
        spawn_capture((const char *[]){"/absent", NULL}, NULL, PATIENCE_MS, NULL, &error));
    g_assert_cmpstr(error->message, ==, "cannot run /absent: No such file or directory");
}

static void test_no_descriptor_is_inherited(void)
{
    auto_fd int low = open("/dev/zero", O_RDONLY);
    auto_fd int high = fcntl(low, F_DUPFD, 200);
    const char *argv[] = {"/bin/ls", "-l", "/proc/self/fd/", NULL};
    g_autofree char *listing = spawn_capture(argv, NULL, PATIENCE_MS, NULL, NULL);
    g_assert_cmpint(high, >=, 200);
    g_assert_nonnull(strstr(listing, "0 -> /dev/null"));
    g_assert_null(strstr(listing, "/dev/zero"));
}

/* A lease makes whoever opens the file wait, as a file server that has stopped would. */
static void test_an_exec_that_hangs_is_given_up(void)
{
    g_autoptr(Scratch) scratch = scratch_new();
    g_free(scratch_shell(scratch, "cp /bin/true program"));
    g_autofree char *program = scratch_path(scratch, "program");
    auto_fd int held = open(program, O_RDONLY | O_CLOEXEC);
    signal(SIGIO, SIG_IGN);
    if (fcntl(held, F_SETLEASE, F_WRLCK) < 0) {
        g_test_skip("the temporary folder has no leases");
        return;
    }
    g_autoptr(GError) error = NULL;
    g_assert_null(spawn_capture((const char *[]){program, NULL}, NULL, 100, NULL, &error));
    g_assert_error(error, BERTH_ERROR, ERROR_UNAVAILABLE);
    g_assert_true(g_str_has_prefix(error->message, "cannot run"));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/spawn/a-program-that-is-absent-is-named",
                    test_a_program_that_is_absent_is_named);
    g_test_add_func("/spawn/no-descriptor-is-inherited", test_no_descriptor_is_inherited);
    g_test_add_func("/spawn/an-exec-that-hangs-is-given-up", test_an_exec_that_hangs_is_given_up);
    return g_test_run();
}
