#include "base/file.h"

#include "base/error.h"
#include "base/fd.h"
#include "base/units.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Each level holds a descriptor and a stack frame. Deeper folders are moved up instead. */
enum {
    REMOVE_DEPTH_MAX = 64
};

char *file_read(const char *path, size_t max_bytes, size_t *size, GError **error)
{
    auto_fd int fd = open(path, O_RDONLY | O_CLOEXEC);
    g_autoptr(GString) text = g_string_new("");
    char buffer[16384];
    ssize_t count = -1;
    while (fd >= 0 && (count = read(fd, buffer, sizeof buffer)) > 0) {
        if (text->len + count > max_bytes) {
            g_autofree char *limit = size_format_rounded((int64_t)max_bytes);
            error_set(error, ERROR_TOO_LARGE, "%s is larger than the limit of %s", path, limit);
            return NULL;
        }
        g_string_append_len(text, buffer, count);
    }
    if (count < 0) {
        error_set_errno(error, "cannot read %s", path);
        return NULL;
    }
    if (size) {
        *size = text->len;
    }
    return g_string_free(g_steal_pointer(&text), false);
}

size_t byte_order_mark_size(const char *text)
{
    static const char mark[] = "\xef\xbb\xbf";
    return g_str_has_prefix(text, mark) ? strlen(mark) : 0;
}

bool file_write(const char *path, const void *data, size_t size, mode_t mode, GError **error)
{
    g_autofree char *temporary = g_strconcat(path, ".XXXXXX", NULL);
    auto_fd int fd = g_mkstemp_full(temporary, O_WRONLY | O_CLOEXEC, 0600);
    if (fd < 0) {
        return fail_errno(error, "cannot write %s", path);
    }
    if (!fd_write_all(fd, data, size) || fchmod(fd, mode) < 0 || fsync(fd) < 0 ||
        rename(temporary, path) < 0) {
        error_set_errno(error, "cannot write %s", path);
        unlink(temporary);
        return false;
    }
    g_autofree char *folder = g_path_get_dirname(path);
    return folder_sync(folder, error);
}

bool folder_make(const char *path, mode_t mode, GError **error)
{
    return g_mkdir_with_parents(path, (int)mode) == 0 ||
           fail_errno(error, "cannot make the folder %s", path);
}

bool folder_sync(const char *path, GError **error)
{
    auto_fd int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return (fd >= 0 && fsync(fd) == 0) || fail_errno(error, "cannot sync %s", path);
}

typedef struct {
    int top; /* The folder being removed, which takes in those that lie too deep. */
    dev_t device;
    bool moved_up;
} Removal;

static bool remove_entry(Removal *removal, int parent, const char *name, int depth);

static bool remove_contents(Removal *removal, int folder, int depth)
{
    g_autoptr(DIR) entries = fdopendir(openat(folder, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    if (!entries) {
        return false;
    }
    for (const struct dirent *entry; (entry = readdir(entries));) {
        if (!g_str_equal(entry->d_name, ".") && !g_str_equal(entry->d_name, "..") &&
            !remove_entry(removal, folder, entry->d_name, depth)) {
            return false;
        }
    }
    return true;
}

static int open_for_removal(int parent, const char *name, const struct stat *status)
{
    /* Package caches leave read-only folders, which only root can empty as they are. */
    if (faccessat(parent, name, R_OK | W_OK | X_OK, AT_EACCESS) < 0) {
        (void)!fchmodat(parent, name, (status->st_mode & 07777) | 0700, AT_SYMLINK_NOFOLLOW);
    }
    return openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

static bool remove_entry(Removal *removal, int parent, const char *name, int depth)
{
    struct stat status;
    if (fstatat(parent, name, &status, AT_SYMLINK_NOFOLLOW) < 0) {
        return errno == ENOENT;
    }
    if (!S_ISDIR(status.st_mode)) {
        return unlinkat(parent, name, 0) == 0 || errno == ENOENT;
    }
    if (status.st_dev != removal->device) {
        errno = EXDEV;
        return false;
    }
    auto_fd int folder = open_for_removal(parent, name, &status);
    if (depth == REMOVE_DEPTH_MAX) {
        g_autofree char *unused_name = g_uuid_string_random();
        removal->moved_up = true;
        return renameat(parent, name, removal->top, unused_name) == 0;
    }
    return folder >= 0 && remove_contents(removal, folder, depth + 1) &&
           unlinkat(parent, name, AT_REMOVEDIR) == 0;
}

bool tree_remove_in(int folder, const char *name)
{
    struct stat status;
    if (fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) < 0) {
        return errno == ENOENT;
    }
    if (!S_ISDIR(status.st_mode)) {
        return unlinkat(folder, name, 0) == 0;
    }
    auto_fd int top = open_for_removal(folder, name, &status);
    Removal removal = {.top = top, .device = status.st_dev};
    do {
        removal.moved_up = false;
        if (top < 0 || !remove_contents(&removal, top, 0)) {
            return false;
        }
    } while (removal.moved_up);
    return unlinkat(folder, name, AT_REMOVEDIR) == 0;
}

bool tree_remove(const char *path, GError **error)
{
    return tree_remove_in(AT_FDCWD, path) || fail_errno(error, "cannot remove %s", path);
}

bool path_is_within(const char *path, const char *folder)
{
    size_t length = g_str_equal(folder, "/") ? 0 : strlen(folder);
    return strncmp(path, folder, length) == 0 && (path[length] == '/' || path[length] == '\0');
}

char *path_own_name(const char *path)
{
    g_autofree char *name = g_path_get_basename(path);
    return g_strdup(g_str_equal(name, "..") || g_str_equal(name, "/") ? "." : name);
}
