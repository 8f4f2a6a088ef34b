#include "agent/layers/uppers.h"

#include "agent/inspector.h"
#include "base/error.h"
#include "base/fd.h"
#include "base/file.h"
#include "engine/engine.h"
#include "os/in_root.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>

#define FOLDER_FLAGS (O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)

static void upper_clear(void *data)
{
    Upper *upper = data;
    g_free(upper->place);
    fd_close(&upper->folder);
}

static bool add_upper(GArray *uppers, const char *tree, int parent, const char *name,
                      GError **error)
{
    Upper upper = {g_build_filename(".", tree, NULL), -1};
    upper.folder = openat(parent, name, FOLDER_FLAGS);
    g_array_append_val(uppers, upper);
    return upper.folder >= 0 || fail_errno(error, "cannot open the writable layer %s", name);
}

/* The tenant can make a folder of that name, but not a mount. */
static bool has_own_window(const Container *container)
{
    auto_fd int plain = open_in_mount(container->root, LAYER_WINDOW, O_PATH | O_NOFOLLOW);
    return plain < 0 && errno == EXDEV;
}

/* The local engine has "upper" for the root, and "upper-TREE" for each tree of the host image. */
static bool find_through_window(const Container *container, GArray *uppers, GError **error)
{
    auto_fd int window = open_in_root(container->root, LAYER_WINDOW, FOLDER_FLAGS);
    g_autoptr(DIR) entries = window < 0 ? NULL : fdopendir(openat(window, ".", FOLDER_FLAGS));
    if (!entries || !add_upper(uppers, NULL, window, "upper", error)) {
        return entries ? false : fail_errno(error, "cannot open " LAYER_WINDOW);
    }
    for (const struct dirent *entry; (entry = readdir(entries));) {
        const char *name = entry->d_name;
        if (g_str_has_prefix(name, "upper-") && !strchr(name, '.') &&
            !add_upper(uppers, name + strlen("upper-"), window, name, error)) {
            return false;
        }
    }
    return true;
}

/* On Kubernetes the root's options name it, by its path on the node. */
static bool find_by_mount(const Container *container, GArray *uppers, GError **error)
{
    g_autofree char *mounts = container_read_about_process(container, "mounts");
    g_autoptr(GRegex) pattern = g_regex_new("^\\S+ / overlay \\S*\\bupperdir=([^,\\s]+)",
                                            G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(pattern, mounts ?: "", 0, &match)) {
        return fail(error, ERROR_CONFLICT,
                    "the node's container runtime does not use overlayfs, which environments need");
    }
    g_autofree char *escaped = g_match_info_fetch(match, 1);
    g_autofree char *path = g_strcompress(escaped);
    auto_fd int node = open(NODE_ROOT, O_PATH | O_DIRECTORY | O_CLOEXEC);
    auto_fd int folder = open_in_root(node, path, O_PATH | O_DIRECTORY);
    return folder >= 0 ? add_upper(uppers, NULL, folder, ".", error)
                       : fail_errno(error, "cannot open the writable layer %s", path);
}

GArray *uppers_find(const Container *container, GError **error)
{
    g_autoptr(GArray) uppers = g_array_new(false, false, sizeof(Upper));
    g_array_set_clear_func(uppers, upper_clear);
    bool found =
        (has_own_window(container) ? find_through_window : find_by_mount)(container, uppers, error);
    return found ? g_steal_pointer(&uppers) : NULL;
}
