#include "engine/local/image/layer.h"

#include "archive/overlay.h"
#include "archive/whiteout.h"
#include "base/error.h"
#include "base/fd.h"
#include "base/file.h"
#include "engine/image/layer_walk.h"
#include "os/in_root.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#define PERMISSION_BITS 01777

typedef struct {
    int root;
    int64_t size_bytes;
} Target;

/* A name in a folder of the layer. */
typedef struct {
    int folder;
    char *name;
} Place;

static void place_clear(Place *place)
{
    fd_close(&place->folder);
    g_free(place->name);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Place, place_clear)

static bool mark_opaque(int parent, const char *name)
{
    auto_fd int folder = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    return folder >= 0 && fsetxattr(folder, OPAQUE_ATTRIBUTE, "y", 1, 0) == 0;
}

bool layer_is_opaque(const char *folder)
{
    return getxattr(folder, OPAQUE_ATTRIBUTE, NULL, 0) > 0;
}

static bool is_whiteout(const struct stat *status)
{
    return S_ISCHR(status->st_mode);
}

/* A folder in place of a whiteout must go on hiding what the whiteout hid. */
static bool make_folder(int parent, const char *name)
{
    struct stat old;
    if (fstatat(parent, name, &old, AT_SYMLINK_NOFOLLOW) < 0) {
        return mkdirat(parent, name, 0755) == 0;
    }
    return S_ISDIR(old.st_mode) ||
           (unlinkat(parent, name, 0) == 0 && mkdirat(parent, name, 0755) == 0 &&
            (!is_whiteout(&old) || mark_opaque(parent, name)));
}

/* Archives need not list the folders that their files are in. */
static int open_or_make_folder(int root, const char *path)
{
    int found = open_in_root(root, path, O_PATH | O_DIRECTORY);
    if (found >= 0) {
        return found;
    }
    g_auto(GStrv) names = g_strsplit(path + 1, "/", -1);
    g_autoptr(GString) walked = g_string_new("");
    auto_fd int folder = open_in_root(root, "/", O_PATH | O_DIRECTORY);
    for (char **name = names; folder >= 0 && *name; name++) {
        struct stat old;
        bool missing = fstatat(folder, *name, &old, AT_SYMLINK_NOFOLLOW) < 0 || is_whiteout(&old);
        if (missing && !make_folder(folder, *name)) {
            return -1;
        }
        g_string_append_printf(walked, "/%s", *name);
        fd_close(&folder);
        folder = open_in_root(root, walked->str, O_PATH | O_DIRECTORY);
    }
    return fd_steal(&folder);
}

/* The layer's own root has the name ".". */
static bool find_place(int root, const char *path, Place *place, GError **error)
{
    g_autofree char *slashed = g_strconcat("/./", path, "/", NULL);
    g_autofree char *canonical = g_canonicalize_filename(slashed, NULL);
    g_autofree char *parent = g_path_get_dirname(canonical);
    place->name = g_str_equal(canonical, "/") ? g_strdup(".") : g_path_get_basename(canonical);
    place->folder = open_or_make_folder(root, parent);
    if (place->folder < 0 && (errno == ENOENT || errno == ENOTDIR || errno == ELOOP)) {
        return fail(error, ERROR_INVALID, "%s is not a folder within the layer", parent);
    }
    return place->folder >= 0 || fail_errno(error, "cannot make %s", parent);
}

/* A whiteout hides what lower layers have, never what its own layer brings. */
static bool make_whiteout(const Place *place, GError **error)
{
    if (g_str_equal(place->name, OPAQUE_MARKER)) {
        return mark_opaque(place->folder, ".") || fail_errno(error, "cannot make it opaque");
    }
    const char *hidden = place->name + strlen(WHITEOUT_PREFIX);
    if (!*hidden || g_str_equal(hidden, ".") || g_str_equal(hidden, "..")) {
        return fail(error, ERROR_INVALID, "the whiteout names no file");
    }
    struct stat own;
    bool made = fstatat(place->folder, hidden, &own, AT_SYMLINK_NOFOLLOW) < 0
                    ? mknodat(place->folder, hidden, S_IFCHR, 0) == 0
                    : !S_ISDIR(own.st_mode) || mark_opaque(place->folder, hidden);
    return made || fail_errno(error, "cannot make the whiteout");
}

/* When a layer names a path twice, the later entry wins. */
static bool make_way(const Place *place, GError **error)
{
    if (g_str_equal(place->name, ".")) {
        return fail(error, ERROR_INVALID, "the root must be a folder");
    }
    if (unlinkat(place->folder, place->name, 0) == 0 || errno == ENOENT) {
        return true;
    }
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d/%s", place->folder, place->name);
    return tree_remove(path, error);
}

static bool make_hard_link(int root, const char *target, const Place *place, GError **error)
{
    g_auto(Place) original = {.folder = -1};
    if (!find_place(root, target, &original, error) || !make_way(place, error)) {
        return false;
    }
    if (linkat(original.folder, original.name, place->folder, place->name, 0) == 0) {
        return true;
    }
    return errno == ENOENT || errno == EPERM
               ? fail(error, ERROR_INVALID, "it links to %s, which is no file of its layer", target)
               : fail_errno(error, "cannot link it to %s", target);
}

static bool make_file(Tar *tar, TarEntry *entry, const Place *place, GError **error)
{
    auto_fd int fd =
        openat(place->folder, place->name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    return fd >= 0 ? tar_save(tar, entry, fd, error) : fail_errno(error, "cannot make it");
}

/* Python checks its compiled files against the times of their sources, so those are kept. */
static bool set_attributes(TarEntry *entry, const Place *place, GError **error)
{
    struct timespec time = {archive_entry_mtime(entry), archive_entry_mtime_nsec(entry)};
    const struct timespec times[] = {time, time};
    mode_t mode = archive_entry_perm(entry) & PERMISSION_BITS;
    bool link = archive_entry_filetype(entry) == AE_IFLNK;
    if ((geteuid() == 0 && fchownat(place->folder, place->name, archive_entry_uid(entry),
                                    archive_entry_gid(entry), AT_SYMLINK_NOFOLLOW) < 0) ||
        (!link && fchmodat(place->folder, place->name, mode, 0) < 0) ||
        utimensat(place->folder, place->name, times, AT_SYMLINK_NOFOLLOW) < 0) {
        return fail_errno(error, "cannot set its owner, mode and time");
    }
    return true;
}

static bool make_node(Tar *tar, TarEntry *entry, const Place *place, GError **error)
{
    if (archive_entry_filetype(entry) == AE_IFDIR) {
        return make_folder(place->folder, place->name) || fail_errno(error, "cannot make it");
    }
    if (!make_way(place, error)) {
        return false;
    }
    if (archive_entry_filetype(entry) == AE_IFREG) {
        return make_file(tar, entry, place, error);
    }
    const char *target = archive_entry_symlink(entry);
    int result = archive_entry_filetype(entry) == AE_IFLNK
                     ? symlinkat(target ? target : "", place->folder, place->name)
                     : mkfifoat(place->folder, place->name, 0600);
    return result == 0 || fail_errno(error, "cannot make it");
}

static bool unpack_entry(Tar *tar, TarEntry *entry, void *data, GError **error)
{
    Target *target = data;
    int root = target->root;
    g_auto(Place) place = {.folder = -1};
    if (!find_place(root, archive_entry_pathname(entry), &place, error)) {
        return false;
    }
    if (g_str_has_prefix(place.name, WHITEOUT_PREFIX)) {
        return make_whiteout(&place, error);
    }
    if (archive_entry_hardlink(entry)) {
        return make_hard_link(root, archive_entry_hardlink(entry), &place, error);
    }
    mode_t type = archive_entry_filetype(entry);
    if (type != AE_IFREG && type != AE_IFDIR && type != AE_IFLNK && type != AE_IFIFO) {
        return true;
    }
    target->size_bytes += type == AE_IFREG ? archive_entry_size(entry) : 0;
    return make_node(tar, entry, &place, error) && set_attributes(entry, &place, error);
}

bool layer_unpack(const char *blob, const char *diff_id, const char *folder, int64_t *size_bytes,
                  GError **error)
{
    auto_fd int root = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (root < 0) {
        return fail_errno(error, "cannot open %s", folder);
    }
    Target target = {root};
    if (!layer_walk(blob, diff_id, unpack_entry, &target, error)) {
        return false;
    }
    *size_bytes = target.size_bytes;
    return true;
}

static WalkVerdict pack_entry(const WalkEntry *entry, void *packer, GError **error)
{
    bool packed = S_ISFIFO(entry->status.st_mode) || overlay_pack(packer, entry, error);
    return packed ? WALK_CONTINUE : WALK_FAILED;
}

bool layer_pack(const char *folder, const char *blob, GError **error)
{
    auto_fd int root = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    auto_fd int fd = open(blob, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (root < 0 || fd < 0) {
        return fail_errno(error, "cannot pack %s", folder);
    }
    g_autoptr(Packer) packer = packer_new(&(PackTarget){.fd = fd, .as_layer = true}, error);
    return packer && tree_walk_all(root, ".", ".", pack_entry, packer, error) &&
           packer_finish(packer, error);
}
