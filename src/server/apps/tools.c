#include "server/apps/tools.h"

#include "archive/pack.h"
#include "archive/unpack.h"
#include "base/error.h"
#include "base/fd.h"
#include "base/file.h"
#include "engine/image/scratch.h"
#include "server/site/state_folder.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

char *tools_path(const Server *server)
{
    const char *given = server->config->tools;
    return given ? g_canonicalize_filename(given, NULL)
                 : g_build_filename(server->state->data_path, "tools", NULL);
}

static bool is_nodes_own(const Server *server)
{
    return server->config->kubernetes && tools_mount_kind(server) == MOUNT_OF_NODE;
}

bool tools_prepare(const Server *server, GError **error)
{
    g_autofree char *path = tools_path(server);
    if (path_is_within(server->state->path, path) ||
        path_is_within(server->state->data_path, path)) {
        return fail(
            error, ERROR_INVALID,
            "tools: every job could read the server's state in %s; give a folder of its own", path);
    }
    if (is_nodes_own(server) || g_file_test(path, G_FILE_TEST_IS_DIR)) {
        return true;
    }
    return folder_make(path, 0755, error) &&
           (chmod(path, 0755) == 0 || fail_errno(error, "cannot open %s to all users", path));
}

MountKind tools_mount_kind(const Server *server)
{
    g_autofree char *path = tools_path(server);
    return path_is_within(path, server->state->data_path) ? MOUNT_DATA_FOLDER : MOUNT_OF_NODE;
}

bool tools_export(const Server *server, const char *archive, GError **error)
{
    g_autofree char *path = tools_path(server);
    g_autoptr(GDir) names = g_dir_open(path, 0, NULL);
    if (!names || !g_dir_read_name(names)) {
        return true;
    }
    auto_fd int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    auto_fd int fd = folder < 0 ? -1 : open(archive, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    return fd >= 0 ? archive_pack(folder, ".", ".", fd, error)
                   : fail_errno(error, "cannot pack %s", path);
}

/* All tools have their starters in `bin`, so that is merged. */
static bool move_over(const char *from, const char *to, GError **error)
{
    g_autoptr(GDir) names = g_dir_open(from, 0, error);
    for (const char *name; names && (name = g_dir_read_name(names));) {
        g_autofree char *source = g_build_filename(from, name, NULL);
        g_autofree char *target = g_build_filename(to, name, NULL);
        bool merges = g_str_equal(name, "bin") && g_file_test(target, G_FILE_TEST_IS_DIR) &&
                      !g_file_test(source, G_FILE_TEST_IS_SYMLINK);
        bool moved =
            merges ? move_over(source, target, error)
                   : tree_remove(target, error) && (rename(source, target) == 0 ||
                                                    fail_errno(error, "cannot replace %s", target));
        if (!moved) {
            return false;
        }
    }
    return names;
}

bool tools_import(const Server *server, const char *archive, GError **error)
{
    g_autofree char *path = tools_path(server);
    if (is_nodes_own(server) && !g_file_test(path, G_FILE_TEST_IS_DIR)) {
        return fail(error, ERROR_CONFLICT,
                    "only the nodes have %s; unpack the bundle's tools.tar there by hand", path);
    }
    g_autoptr(ImageScratch) scratch = image_scratch_new(path, error);
    if (!scratch) {
        return false;
    }
    auto_fd int folder = open(scratch, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    auto_fd int fd = folder < 0 ? -1 : open(archive, O_RDONLY | O_CLOEXEC);
    return fd >= 0 ? archive_unpack(fd, folder, &(UnpackLimits){0}, error) &&
                         move_over(scratch, path, error)
                   : fail_errno(error, "cannot read the tools");
}
