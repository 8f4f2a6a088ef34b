#include "archive/walk.h"

#include "base/error.h"
#include "base/fd.h"
#include "base/file.h"
#include "base/order.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>

/* Sorting keeps the names of every open folder in memory. */
enum {
    NAME_BYTES_HELD_MAX = 128 << 20,
    NAME_OVERHEAD_BYTES = 32,
};

typedef struct {
    WalkVisitor *visit;
    void *data;
    bool visits_all;
    size_t bytes_held;
} Walk;

static bool walk_entry(Walk walk, WalkEntry *entry, GError **error);

static bool read_names(Walk *walk, DIR *folder, const char *path, GPtrArray *names, GError **error)
{
    for (;;) {
        errno = 0;
        const struct dirent *found = readdir(folder);
        if (!found) {
            return errno == 0 || fail_errno(error, "cannot list %s", path);
        }
        if (g_str_equal(found->d_name, ".") || g_str_equal(found->d_name, "..")) {
            continue;
        }
        walk->bytes_held += strlen(found->d_name) + NAME_OVERHEAD_BYTES;
        if (walk->bytes_held > NAME_BYTES_HELD_MAX) {
            return fail(error, ERROR_TOO_LARGE, "%s holds too many files to pack", path);
        }
        g_ptr_array_add(names, g_strdup(found->d_name));
    }
}

static bool walk_folder(Walk walk, const WalkEntry *entry, GError **error)
{
    auto_fd int fd =
        openat(entry->folder_fd, entry->name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    g_autoptr(DIR) folder = fd < 0 ? NULL : fdopendir(fd);
    if (!folder) {
        return errno == ENOENT || fail_errno(error, "cannot open %s", entry->path);
    }
    int folder_fd = fd_steal(&fd);
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    if (!read_names(&walk, folder, entry->path, names, error)) {
        return false;
    }
    g_ptr_array_sort(names, by_text);
    for (guint i = 0; i < names->len; i++) {
        g_autofree char *path = g_strconcat(entry->path, "/", names->pdata[i], NULL);
        WalkEntry child = {folder_fd, names->pdata[i], path, entry->depth + 1};
        if (!walk_entry(walk, &child, error)) {
            return false;
        }
    }
    return true;
}

static bool walk_entry(Walk walk, WalkEntry *entry, GError **error)
{
    if (entry->depth >= ARCHIVE_DEPTH_MAX) {
        return fail(error, ERROR_TOO_LARGE, "%.200s lies more than %d folders deep", entry->path,
                    ARCHIVE_DEPTH_MAX);
    }
    if (fstatat(entry->folder_fd, entry->name, &entry->status, AT_SYMLINK_NOFOLLOW) < 0) {
        return (errno == ENOENT && entry->depth > 0) ||
               fail_errno(error, "cannot read %s", entry->path);
    }
    mode_t mode = entry->status.st_mode;
    if (!walk.visits_all && !S_ISREG(mode) && !S_ISDIR(mode) && !S_ISLNK(mode)) {
        return entry->depth > 0 ||
               fail(error, ERROR_INVALID, "%s is not a file, a folder or a link", entry->path);
    }
    WalkVerdict verdict = walk.visit(entry, walk.data, error);
    if (verdict == WALK_CONTINUE && S_ISDIR(mode)) {
        return walk_folder(walk, entry, error);
    }
    return verdict != WALK_FAILED;
}

bool tree_walk(int folder_fd, const char *name, const char *stored_name, WalkVisitor *visit,
               void *data, GError **error)
{
    WalkEntry top = {folder_fd, name, stored_name};
    return walk_entry((Walk){visit, data}, &top, error);
}

bool tree_walk_all(int folder_fd, const char *name, const char *stored_name, WalkVisitor *visit,
                   void *data, GError **error)
{
    WalkEntry top = {folder_fd, name, stored_name};
    return walk_entry((Walk){visit, data, .visits_all = true}, &top, error);
}
