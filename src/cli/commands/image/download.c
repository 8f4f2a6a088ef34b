#include "base/fd.h"
#include "cli/api.h"
#include "cli/commands/image/verbs.h"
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

bool image_download(Cli *cli, const char *path, const char *file, GError **error)
{
    if (g_str_equal(file, "-")) {
        return isatty(STDOUT_FILENO) ? fail_usage(error, "an archive is not for a terminal")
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

static bool download(Cli *cli, GError **error)
{
    g_autofree char *path = api_path("/images/%s/archive", arguments_operand(cli->arguments, 0));
    return image_download(cli, path, arguments_operand(cli->arguments, 1), error);
}

const Command image_download_verb = {
    .name = "download",
    .summary = "Save an image as an archive",
    .operands = "IMAGE FILE",
    .description = "It is both a docker and an OCI archive. A FILE of - is stdout.",
    .synonyms = "save export",
    .examples = EXAMPLES({"Keep a copy", "berth image download trainer:v2 trainer.tar"},
                         {"Hand it to docker", "berth image download trainer:v2 - | docker load"}),
    .run = download,
};
