#include "agent/layers/gather.h"

#include "agent/layers/uppers.h"
#include "archive/overlay.h"
#include "archive/whiteout.h"

#include <string.h>

/* The file's contents are still in a lower layer. Only its mode or its times were changed. */
#define METACOPY_ATTRIBUTE "trusted.overlay.metacopy"

typedef struct Gathering Gathering;
struct Gathering {
    bool (*take)(Gathering *gathering, const WalkEntry *entry, GError **error);
    /* Root's folders above the current entry, which are taken only if something in them is. */
    WalkEntry awaiting[ARCHIVE_DEPTH_MAX];
    int taken_depth;

    Packer *packer;
    GChecksum *checksum;
    GHashTable *inodes;
    int64_t size_bytes;
};

static bool is_tenants(const WalkEntry *entry)
{
    mode_t mode = entry->status.st_mode;
    if (S_ISREG(mode)) {
        return (entry->status.st_uid != 0 || (mode & (S_IWGRP | S_IWOTH))) &&
               !overlay_has_attribute(entry, METACOPY_ATTRIBUTE);
    }
    return overlay_is_whiteout(entry) ||
           (entry->status.st_uid != 0 && (S_ISDIR(mode) || S_ISLNK(mode)));
}

static WalkVerdict visit(const WalkEntry *entry, void *data, GError **error)
{
    Gathering *gathering = data;
    /* A layer has no way to say that this is only a name. */
    if (g_str_has_prefix(entry->name, WHITEOUT_PREFIX)) {
        return WALK_SKIP;
    }
    /* The walk keeps a folder's strings for as long as it is inside. */
    gathering->awaiting[entry->depth] = *entry;
    gathering->taken_depth = MIN(gathering->taken_depth, MAX(entry->depth - 1, 0));
    if (entry->depth == 0 || !is_tenants(entry)) {
        return WALK_CONTINUE;
    }
    while (gathering->taken_depth < entry->depth) {
        if (!gathering->take(gathering, &gathering->awaiting[++gathering->taken_depth], error)) {
            return WALK_FAILED;
        }
    }
    return WALK_CONTINUE;
}

static bool gather(Gathering *gathering, const GArray *uppers, GError **error)
{
    for (guint i = 0; i < uppers->len; i++) {
        const Upper *upper = &g_array_index(uppers, Upper, i);
        if (!tree_walk_all(upper->folder, ".", upper->place, visit, gathering, error)) {
            return false;
        }
    }
    return true;
}

/* A folder's times change with every passing temporary file, so they do not count. */
static bool note(Gathering *gathering, const WalkEntry *entry, GError **error G_GNUC_UNUSED)
{
    const struct stat *status = &entry->status;
    bool is_folder = S_ISDIR(status->st_mode);
    const int64_t facts[] = {
        status->st_mode, overlay_is_opaque(entry), is_folder ? 0 : status->st_size,
        is_folder ? 0 : status->st_ctim.tv_sec, is_folder ? 0 : status->st_ctim.tv_nsec};
    g_checksum_update(gathering->checksum, (const guchar *)entry->path,
                      (gssize)strlen(entry->path) + 1);
    g_checksum_update(gathering->checksum, (const guchar *)facts, sizeof facts);
    if (S_ISREG(status->st_mode) &&
        (status->st_nlink == 1 ||
         g_hash_table_add(gathering->inodes, GSIZE_TO_POINTER(status->st_ino)))) {
        gathering->size_bytes += MIN(status->st_size, INT64_MAX / 2 - gathering->size_bytes);
    }
    return true;
}

char *gather_survey(const GArray *uppers, int64_t *size_bytes, GError **error)
{
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
    g_autoptr(GHashTable) inodes = g_hash_table_new(NULL, NULL);
    g_autofree Gathering *gathering = g_new0(Gathering, 1);
    gathering->take = note;
    gathering->checksum = checksum;
    gathering->inodes = inodes;
    if (!gather(gathering, uppers, error)) {
        return NULL;
    }
    *size_bytes = gathering->size_bytes;
    return g_strdup(g_checksum_get_string(checksum));
}

static bool pack(Gathering *gathering, const WalkEntry *entry, GError **error)
{
    return overlay_pack(gathering->packer, entry, error);
}

bool gather_pack(const GArray *uppers, int fd, GError **error)
{
    g_autoptr(Packer) packer = packer_new(&(PackTarget){.fd = fd, .as_layer = true}, error);
    g_autofree Gathering *gathering = g_new0(Gathering, 1);
    gathering->take = pack;
    gathering->packer = packer;
    return packer && gather(gathering, uppers, error) && packer_finish(packer, error);
}
