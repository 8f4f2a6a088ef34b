#include "engine/local/oci/rootfs.h"

#include "base/error.h"
#include "base/fd.h"
#include "engine/local/oci/disk.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

/* A mount's options must fit in one page and cannot hold every character. So folders are named by
 * descriptor, from within /proc's list of those. */
static bool append_folder(GString *options, const char *before, const char *path, GArray *fds)
{
    int fd = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    g_array_append_val(fds, fd);
    g_string_append_printf(options, "%s%d", before, fd);
    return fd >= 0;
}

static bool make_folder(const char *path, mode_t mode)
{
    return mkdir(path, mode) == 0 || errno == EEXIST;
}

static bool mount_overlay(char *const *lowers, const char *upper, const char *target, bool kept,
                          GError **error)
{
    g_autoptr(GArray) fds = g_array_new(false, false, sizeof(int));
    g_array_set_clear_func(fds, (GDestroyNotify)fd_close);
    /* Without `volatile`, unmounting syncs the whole disk. The rest keeps the layer plain, so that
     * it can be saved. */
    g_autoptr(GString) options = g_string_new(kept ? "" : "volatile,");
    g_string_append(options, "index=off,metacopy=off,redirect_dir=off");
    g_autofree char *work = g_strconcat(upper, ".work", NULL);
    if (!make_folder(upper, 0755) || !make_folder(work, 0700) ||
        !append_folder(options, ",upperdir=", upper, fds) ||
        !append_folder(options, ",workdir=", work, fds)) {
        return fail_errno(error, "cannot make the writable layer %s", upper);
    }
    for (char *const *lower = lowers; *lower; lower++) {
        if (!append_folder(options, lower == lowers ? ",lowerdir=" : ":", *lower, fds)) {
            return fail_errno(error, "cannot open the layer %s", *lower);
        }
    }
    return (chdir("/proc/self/fd") == 0 &&
            mount("overlay", target, "overlay", MS_NOSUID | MS_NODEV, options->str) == 0) ||
           fail_errno(error,
                      "cannot mount an overlay on %s, which must be on a local file system such as "
                      "ext4 or XFS",
                      upper);
}

char *rootfs_layer_folder(const ContainerSpec *spec, const char *folder)
{
    return spec->kept_layer
               ? g_strdup(spec->kept_layer)
               : g_build_filename(folder, spec->disk_bytes ? "disk" : "", "layer", NULL);
}

bool rootfs_mount(const Image *image, const ContainerSpec *spec, const char *folder,
                  const char *target, GError **error)
{
    g_autofree char *disk = g_build_filename(folder, "disk", NULL);
    /* See bind_options() in config.c. */
    unsigned long flags = spec->builds ? 0 : MS_NOSUID | MS_NODEV;
    if (spec->disk_bytes && !disk_mount(disk, spec->disk_bytes, flags, error)) {
        return fail_within(error, "cannot limit its disk: ");
    }
    g_autofree char *layer = rootfs_layer_folder(spec, folder);
    g_autofree char *upper = g_build_filename(layer, "upper", NULL);
    if (!make_folder(layer, 0700)) {
        return fail_errno(error, "cannot make %s", layer);
    }
    g_autofree char *scratch = g_build_filename(layer, ROOTFS_SCRATCH, NULL);
    if (spec->builds && (!make_folder(scratch, 0755) || chown(scratch, spec->uid, spec->gid) < 0)) {
        return fail_errno(error, "cannot make %s", scratch);
    }
    if (!mount_overlay(image->layers, upper, target, spec->kept_layer, error)) {
        return false;
    }
    for (char **tree = image->trees; tree && *tree; tree++) {
        g_autofree char *tree_upper = g_strconcat(upper, "-", *tree + 1, NULL);
        g_autofree char *tree_target = g_build_filename(target, *tree, NULL);
        if (!mount_overlay((char *[]){*tree, NULL}, tree_upper, tree_target, spec->kept_layer,
                           error)) {
            return false;
        }
    }
    /* The agent makes a /tmp, but a link in its place would keep shares from being mounted there.
     */
    g_autofree char *tmp = g_build_filename(target, "tmp", NULL);
    unlink(tmp);
    return true;
}
