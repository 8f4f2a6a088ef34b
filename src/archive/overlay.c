#include "archive/overlay.h"

#include "archive/whiteout.h"

#include <sys/xattr.h>

static ssize_t read_attribute(const WalkEntry *entry, const char *attribute, char *value,
                              size_t size)
{
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d/%s", entry->folder_fd, entry->name);
    return lgetxattr(path, attribute, value, size);
}

bool overlay_has_attribute(const WalkEntry *entry, const char *attribute)
{
    return read_attribute(entry, attribute, NULL, 0) >= 0;
}

bool overlay_is_opaque(const WalkEntry *entry)
{
    char value = 0;
    return S_ISDIR(entry->status.st_mode) &&
           read_attribute(entry, OPAQUE_ATTRIBUTE, &value, 1) == 1 && value == 'y';
}

bool overlay_is_whiteout(const WalkEntry *entry)
{
    return S_ISCHR(entry->status.st_mode) && entry->status.st_rdev == 0;
}

bool overlay_pack(Packer *packer, const WalkEntry *entry, GError **error)
{
    if (overlay_is_whiteout(entry)) {
        g_autofree char *folder = g_path_get_dirname(entry->path);
        g_autofree char *path = g_strconcat(folder, "/" WHITEOUT_PREFIX, entry->name, NULL);
        return packer_add_empty(packer, path, error);
    }
    g_autofree char *marker =
        overlay_is_opaque(entry) ? g_strconcat(entry->path, "/" OPAQUE_MARKER, NULL) : NULL;
    return packer_add(packer, entry, error) && (!marker || packer_add_empty(packer, marker, error));
}
