#include "agent/checkpoints/storage.h"

#include "agent/checkpoints/memory.h"
#include "base/error.h"
#include "base/fd.h"
#include "os/in_root.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

/* An agent in a pod has the node's files only for reading, but for this way in. */
#define ROOT_OF_INIT "/proc/1/root"

static int open_top(const json_t *terms, const char *path)
{
    const int flags = O_RDONLY | O_DIRECTORY | O_CLOEXEC;
    if (!json_get_bool(terms, "on_node")) {
        return open(path, flags);
    }
    auto_fd int root = open(ROOT_OF_INIT, O_PATH | O_DIRECTORY | O_CLOEXEC);
    return root < 0 ? -1 : open_in_root(root, path, flags);
}

int storage_open_job(const json_t *terms, int64_t job, bool or_make, GError **error)
{
    const char *path = json_get_text(terms, "storage") ?: "";
    g_autofree char *name = g_strdup_printf("%" PRId64, job);
    auto_fd int top = open_top(terms, path);
    bool reached = top >= 0 && (!or_make || (folder_make_in(top, name, 0755) && fsync(top) == 0));
    int folder = reached ? openat(top, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC) : -1;
    if (folder < 0) {
        error_set(error, ERROR_UNAVAILABLE, "cannot use %s/%s: %s", path, name, g_strerror(errno));
    }
    return folder;
}
