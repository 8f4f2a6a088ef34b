#include "cli/download.h"

#include "base/fd.h"
#include "cli/api.h"
#include "cli/progress.h"
#include "cli/signals.h"

#include <fcntl.h>
#include <unistd.h>

static bool receive(Cli *cli, const char *path, int fd, GError **error)
{
    g_autoptr(Progress) progress = progress_new("Downloading", -1);
    const HttpStream stream = {fd, -1, progress_update, progress};
    const HttpCall call = {"GET", path, .download = &stream, .patience_s = API_SLOW_S};
    g_autoptr(HttpResponse) response = api_send(cli, &call, error);
    return response != NULL;
}

static void give_up(int number, void *partial)
{
    unlink(partial);
    signal_die(number);
}

bool download_to_file(Cli *cli, const char *path, const char *file, GError **error)
{
    if (g_str_equal(file, "-")) {
        return isatty(STDOUT_FILENO)
                   ? fail_usage(error, "a file is not for a terminal; name one, or pipe it")
                   : receive(cli, path, STDOUT_FILENO, error);
    }
    if (g_file_test(file, G_FILE_TEST_EXISTS) && !g_file_test(file, G_FILE_TEST_IS_REGULAR)) {
        return fail(error, ERROR_INVALID, "%s is not a file; give a file's name, or - for stdout",
                    file);
    }
    g_autofree char *partial = g_strconcat(file, ".XXXXXX", NULL);
    auto_fd int fd = g_mkstemp_full(partial, O_WRONLY | O_CLOEXEC, 0666);
    if (fd < 0) {
        return fail_errno(error, "cannot write %s", file);
    }
    g_autoptr(SignalWatch) watch G_GNUC_UNUSED =
        signal_watch_new((const int[]){SIGINT, SIGTERM, SIGHUP, 0}, give_up, partial);
    bool saved = receive(cli, path, fd, error) && ((fsync(fd) == 0 && rename(partial, file) == 0) ||
                                                   fail_errno(error, "cannot write %s", file));
    if (!saved) {
        unlink(partial);
    }
    return saved;
}
