#include "server/images/blobs.h"

#include "base/error.h"
#include "base/fd.h"
#include "base/file.h"
#include "engine/image/digest.h"
#include "server/site/state_folder.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#define ROOT BLOBS_FOLDER "/docker/registry/v2/"
#define BLOBS ROOT "blobs/sha256"
#define REPOSITORY ROOT "repositories/" BLOBS_REPOSITORY
#define LAYER_LINKS REPOSITORY "/_layers/sha256"
#define MANIFEST_LINKS REPOSITORY "/_manifests/revisions/sha256"
#define UPLOADS REPOSITORY "/_uploads"

char *blob_path(const Server *server, const char *digest)
{
    const char *hex = digest_hex(digest);
    return state_path(server->state, BLOBS "/%.2s/%s/data", hex, hex);
}

static bool sync_up_to(const char *folder, const char *top, GError **error)
{
    g_autofree char *parent = g_path_get_dirname(folder);
    return folder_sync(folder, error) &&
           (g_str_equal(folder, top) || sync_up_to(parent, top, error));
}

bool blob_adopt(const Server *server, const char *file, const char *digest, GError **error)
{
    g_autofree char *path = blob_path(server, digest);
    g_autofree char *folder = g_path_get_dirname(path);
    if (access(path, F_OK) == 0) {
        return true;
    }
    if (!folder_make(folder, 0700, error)) {
        return false;
    }
    auto_fd int fd = open(file, O_RDONLY | O_CLOEXEC);
    if (fd < 0 || fsync(fd) < 0 || (link(file, path) < 0 && errno != EEXIST)) {
        return fail_errno(error, "cannot store %s", path);
    }
    return sync_up_to(folder, server->state->path, error);
}

bool blob_offer(const Server *server, const char *digest, bool as_manifest, GError **error)
{
    g_autofree char *folder = state_path(
        server->state, "%s/%s", as_manifest ? MANIFEST_LINKS : LAYER_LINKS, digest_hex(digest));
    g_autofree char *path = g_build_filename(folder, "link", NULL);
    return access(path, F_OK) == 0 ||
           (folder_make(folder, 0700, error) &&
            g_file_set_contents_full(path, digest, -1, G_FILE_SET_CONTENTS_CONSISTENT, 0600,
                                     error));
}

bool blobs_withdraw_all(const Server *server, GError **error)
{
    g_autofree char *folder = state_path(server->state, REPOSITORY);
    return tree_remove(folder, error);
}

static bool discard_others(const Server *server, const char *relative, GHashTable *kept,
                           GError **error)
{
    g_autofree char *folder = state_path(server->state, "%s", relative);
    g_autoptr(GDir) names = g_dir_open(folder, 0, NULL);
    for (const char *name; names && (name = g_dir_read_name(names));) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        if (!g_hash_table_contains(kept, name) && !tree_remove(path, error)) {
            return false;
        }
    }
    return true;
}

bool blobs_collect(const Server *server, GError **error)
{
    g_autoptr(Rows) rows =
        db_pool_query(server->readers, "SELECT DISTINCT digest FROM image_holdings", NULL, error);
    if (!rows) {
        return false;
    }
    g_autoptr(GHashTable) kept = g_hash_table_new(g_str_hash, g_str_equal);
    while (rows_next(rows)) {
        const char *digest = rows_text(rows, "digest");
        g_hash_table_add(kept, (char *)(digest_hex(digest) ?: digest));
    }
    g_autofree char *top = state_path(server->state, BLOBS);
    g_autoptr(GDir) prefixes = g_dir_open(top, 0, NULL);
    for (const char *prefix; prefixes && (prefix = g_dir_read_name(prefixes));) {
        g_autofree char *folder = g_build_filename(BLOBS, prefix, NULL);
        if (!discard_others(server, folder, kept, error)) {
            return false;
        }
    }
    return discard_others(server, LAYER_LINKS, kept, error) &&
           discard_others(server, MANIFEST_LINKS, kept, error) &&
           discard_others(server, UPLOADS, kept, error);
}
