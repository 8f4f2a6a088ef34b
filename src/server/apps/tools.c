#include "server/apps/tools.h"

#include "base/error.h"
#include "base/file.h"
#include "server/site/state_folder.h"

#include <sys/stat.h>

char *tools_path(const Server *server)
{
    const char *given = server->config->tools;
    return given ? g_canonicalize_filename(given, NULL)
                 : g_build_filename(server->state->data_path, "tools", NULL);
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
    bool is_nodes_own = server->config->kubernetes && tools_mount_kind(server) == MOUNT_OF_NODE;
    if (is_nodes_own || g_file_test(path, G_FILE_TEST_IS_DIR)) {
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
