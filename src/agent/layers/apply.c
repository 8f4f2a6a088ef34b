#include "agent/layers/apply.h"

#include "agent/layers/uppers.h"
#include "archive/whiteout.h"
#include "base/error.h"
#include "base/fd.h"
#include "base/file.h"
#include "os/in_root.h"

#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    BLOCK_BYTES = 128 << 10
};

typedef struct archive Reader;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Reader, archive_read_free)
typedef struct archive_entry Header;

typedef struct {
    Reader *reader;
    int root;
    GArray *devices;    /* Of dev_t: the overlays that make the root. */
    GPtrArray *folders; /* Of Header. Their modes come last, since one may forbid writing. */
} Replay;

static bool is_of_root(const Replay *replay, const struct stat *status)
{
    for (guint i = 0; i < replay->devices->len; i++) {
        if (g_array_index(replay->devices, dev_t, i) == status->st_dev) {
            return true;
        }
    }
    errno = EXDEV;
    return false;
}

/* The functions from here to apply_entry() set errno when they fail. */
static int open_folder(const Replay *replay, const char *path)
{
    auto_fd int folder = open_in_root(replay->root, path, O_RDONLY | O_DIRECTORY);
    struct stat status;
    bool ours = folder >= 0 && fstat(folder, &status) == 0 && is_of_root(replay, &status);
    return ours ? fd_steal(&folder) : -1;
}

static bool clear_away(const Replay *replay, int folder, const char *name)
{
    struct stat status;
    if (fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) < 0) {
        return errno == ENOENT;
    }
    if (!S_ISDIR(status.st_mode)) {
        return unlinkat(folder, name, 0) == 0;
    }
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d/%s", folder, name);
    bool removed = is_of_root(replay, &status) && tree_remove(path, NULL);
    errno = EACCES;
    return removed;
}

static bool empty_folder(const Replay *replay, int folder)
{
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", folder);
    g_autoptr(GDir) names = g_dir_open(path, 0, NULL);
    bool emptied = names;
    for (const char *name; names && (name = g_dir_read_name(names));) {
        emptied &= clear_away(replay, folder, name);
    }
    errno = EACCES;
    return emptied;
}

/* A link to a folder will do, as where the image has merged /bin into /usr. */
static bool make_folder(Replay *replay, Header *header, int folder, const char *name)
{
    auto_fd int there =
        open_in_root(replay->root, archive_entry_pathname(header), O_PATH | O_DIRECTORY);
    struct stat status;
    bool is_link =
        fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) == 0 && S_ISLNK(status.st_mode);
    bool stands_for_images = there >= 0 && (!is_link || status.st_uid == 0);
    g_ptr_array_add(replay->folders, archive_entry_clone(header));
    return stands_for_images ||
           (clear_away(replay, folder, name) && mkdirat(folder, name, 0700) == 0);
}

static const struct timespec *times_of(Header *header, struct timespec times[static 2])
{
    times[0] = times[1] = (struct timespec){archive_entry_mtime(header)};
    return times;
}

/* A file that all may write can lie in a folder that they may not. */
static bool make_file(const Replay *replay, Header *header, int folder, const char *name)
{
    auto_fd int file =
        clear_away(replay, folder, name)
            ? openat(folder, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600)
            : open_in_mount(folder, name, O_WRONLY | O_TRUNC | O_NOFOLLOW | O_NONBLOCK);
    if (file < 0) {
        return false;
    }
    if (archive_read_data_into_fd(replay->reader, file) != ARCHIVE_OK) {
        errno = archive_errno(replay->reader) > 0 ? archive_errno(replay->reader) : EIO;
        return false;
    }
    fchmod(file, archive_entry_perm(header));
    futimens(file, times_of(header, (struct timespec[2]){0}));
    return true;
}

static bool make_hard_link(const Replay *replay, const char *original, int folder, const char *name)
{
    g_autofree char *parent = g_path_get_dirname(original);
    g_autofree char *own_name = g_path_get_basename(original);
    auto_fd int source = open_folder(replay, parent);
    return source >= 0 && clear_away(replay, folder, name) &&
           linkat(source, own_name, folder, name, 0) == 0;
}

static bool apply_entry(Replay *replay, Header *header)
{
    g_autofree char *path = g_canonicalize_filename(archive_entry_pathname(header), "/");
    g_autofree char *parent = g_path_get_dirname(path);
    const char *name = strrchr(path, '/') + 1;
    auto_fd int folder = open_folder(replay, parent);
    if (folder < 0) {
        return false;
    }
    if (g_str_equal(name, OPAQUE_MARKER)) {
        return empty_folder(replay, folder);
    }
    if (g_str_has_prefix(name, WHITEOUT_PREFIX)) {
        return clear_away(replay, folder, name + strlen(WHITEOUT_PREFIX));
    }
    if (archive_entry_hardlink(header)) {
        return make_hard_link(replay, archive_entry_hardlink(header), folder, name);
    }
    if (archive_entry_filetype(header) == AE_IFLNK) {
        return clear_away(replay, folder, name) &&
               symlinkat(archive_entry_symlink(header) ?: "", folder, name) == 0;
    }
    return archive_entry_filetype(header) == AE_IFDIR ? make_folder(replay, header, folder, name)
                                                      : make_file(replay, header, folder, name);
}

/* Those that are not the tenant's refuse this, and stay as the image has them. */
static void finish_folders(const Replay *replay)
{
    for (guint i = replay->folders->len; i-- > 0;) {
        Header *header = replay->folders->pdata[i];
        auto_fd int folder = open_folder(replay, archive_entry_pathname(header));
        fchmod(folder, archive_entry_perm(header));
        futimens(folder, times_of(header, (struct timespec[2]){0}));
    }
}

static bool is_refusal(int number)
{
    return number == EACCES || number == EPERM || number == EROFS || number == EXDEV ||
           number == EBUSY || number == ENOENT || number == ENOTDIR || number == EISDIR ||
           number == ELOOP;
}

static bool apply_entries(Replay *replay, Skipped *skipped, GError **error)
{
    Header *header = NULL;
    int result;
    while ((result = archive_read_next_header(replay->reader, &header)) == ARCHIVE_OK ||
           result == ARCHIVE_WARN) {
        if (apply_entry(replay, header)) {
            continue;
        }
        const char *path = archive_entry_pathname(header) + strlen(".");
        if (!is_refusal(errno)) {
            return fail_errno(error, "cannot write %.200s", path);
        }
        skipped->first = skipped->first ?: g_strndup(path, 200);
        skipped->count++;
    }
    /* libarchive also reports the end if the input stops between entries, with no end mark. */
    bool marked =
        archive_filter_bytes(replay->reader, 0) > archive_read_header_position(replay->reader);
    return (result == ARCHIVE_EOF && marked) ||
           fail(error, ERROR_INVALID, "the saved layer is damaged or was cut short");
}

bool layer_apply(int archive_fd, int root, const GArray *uppers, Skipped *skipped, GError **error)
{
    g_autoptr(Reader) reader = archive_read_new();
    g_autoptr(GArray) devices = g_array_new(false, false, sizeof(dev_t));
    g_autoptr(GPtrArray) folders =
        g_ptr_array_new_with_free_func((GDestroyNotify)archive_entry_free);
    for (guint i = 0; i < uppers->len; i++) {
        struct stat status;
        if (fstatat(root, g_array_index(uppers, Upper, i).place, &status, AT_SYMLINK_NOFOLLOW) ==
            0) {
            g_array_append_val(devices, status.st_dev);
        }
    }
    archive_read_support_format_tar(reader);
    Replay replay = {reader, root, devices, folders};
    if (archive_read_open_fd(reader, archive_fd, BLOCK_BYTES) != ARCHIVE_OK) {
        return fail(error, ERROR_INVALID, "the saved layer is damaged or was cut short");
    }
    bool applied = apply_entries(&replay, skipped, error);
    finish_folders(&replay);
    return applied;
}
