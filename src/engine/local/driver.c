#include "engine/local/driver.h"

#include "base/error.h"

#include <fcntl.h>

int sandbox_open_output(const Sandbox *sandbox, GError **error)
{
    g_autofree char *path = g_build_filename(sandbox->folder, "output", NULL);
    int fd = open(path, O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    if (fd < 0) {
        error_set_errno(error, "cannot write %s", path);
    }
    return fd;
}
