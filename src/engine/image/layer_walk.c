#include "engine/image/layer_walk.h"

#include "base/error.h"
#include "base/fd.h"
#include "engine/image/digest.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

enum {
    ENTRIES_MAX = 5000000,
    RECORD_BYTES = 512,
};

/* The digest is of the plain tar, so one reader decompresses and a second parses what it gives. */
typedef struct {
    Tar *decompressor;
    Hasher *hasher;
    char *block;
    LayerVisitor *visit;
    void *data;
    int copy_fd;        /* Takes the plain tar, unless it is -1. */
    int64_t size_bytes; /* Given so far. */
    GError *copy_failure;
} Stream;

static bool copy_block(const Stream *stream, size_t count, GError **error)
{
    return tar_check_room(stream->copy_fd, (int64_t)count, error) &&
           (fd_write_all(stream->copy_fd, stream->block, count) ||
            fail_errno(error, "cannot write it"));
}

static la_ssize_t read_stream(Tar *tar, void *data, const void **block)
{
    Stream *stream = data;
    la_ssize_t count = archive_read_data(stream->decompressor, stream->block, TAR_BLOCK_BYTES);
    if (count < 0) {
        archive_copy_error(tar, stream->decompressor);
        return count;
    }
    hasher_add(stream->hasher, stream->block, count);
    if (stream->copy_failure ||
        (stream->copy_fd >= 0 && !copy_block(stream, count, &stream->copy_failure))) {
        return ARCHIVE_FATAL;
    }
    /* `umoci insert` ends a layer at its last file's last byte, and libarchive insists on whole
     * records. A layer that really was cut short still fails its digest. */
    if (count == 0 && stream->size_bytes % RECORD_BYTES != 0) {
        count = RECORD_BYTES - stream->size_bytes % RECORD_BYTES;
        memset(stream->block, 0, count);
    }
    stream->size_bytes += count;
    *block = stream->block;
    return count;
}

static bool check_path(const char *path, GError **error)
{
    g_autofree char *slashed = g_strconcat("/", path, "/", NULL);
    return !strstr(slashed, "/../") ||
           fail(error, ERROR_INVALID, "the path leads out of the image");
}

static bool visit_entries(Tar *tar, const Stream *stream, GError **error)
{
    for (int count = 0; count < ENTRIES_MAX; count++) {
        TarEntry *entry = NULL;
        if (!tar_next(tar, &entry, error)) {
            return false;
        }
        if (!entry) {
            return true;
        }
        if (!check_path(archive_entry_pathname(entry), error) ||
            !check_path(archive_entry_hardlink(entry) ?: "", error) ||
            (stream->visit && !stream->visit(tar, entry, stream->data, error))) {
            g_autofree char *name = g_utf8_make_valid(archive_entry_pathname(entry), -1);
            return fail_within(error, "%s: ", name);
        }
    }
    return fail(error, ERROR_TOO_LARGE, "it has more than %d files", ENTRIES_MAX);
}

static bool read_whole(Stream *stream, GError **error)
{
    g_autoptr(Tar) tar = archive_read_new();
    archive_read_support_format_tar(tar);
    if (archive_read_open(tar, stream, NULL, read_stream, NULL) != ARCHIVE_OK) {
        return tar_fail(tar, error);
    }
    if (!visit_entries(tar, stream, error)) {
        return false;
    }
    /* The padding after the last entry counts too. */
    const void *block = NULL;
    for (la_ssize_t count; (count = read_stream(tar, stream, &block)) != 0;) {
        if (count < 0) {
            return tar_fail(tar, error);
        }
    }
    return true;
}

/* Returns the plain tar's digest. */
static char *read_layer(const char *blob, const char *diff_id, Stream stream, GError **error)
{
    g_autoptr(Tar) decompressor = tar_open_raw(blob, error);
    if (!decompressor) {
        return NULL;
    }
    g_autoptr(Hasher) hasher = hasher_new();
    g_autofree char *block = g_malloc(TAR_BLOCK_BYTES);
    stream.decompressor = decompressor;
    stream.hasher = hasher;
    stream.block = block;
    bool whole = read_whole(&stream, error);
    /* libarchive would blame the layer for it. */
    if (stream.copy_failure) {
        g_clear_error(error);
        g_propagate_error(error, stream.copy_failure);
        return NULL;
    }
    g_autofree char *digest = whole ? hasher_digest(hasher) : NULL;
    return digest && digest_check(digest, diff_id, error) ? g_steal_pointer(&digest) : NULL;
}

bool layer_walk(const char *blob, const char *diff_id, LayerVisitor *visit, void *data,
                GError **error)
{
    g_autofree char *digest =
        read_layer(blob, diff_id, (Stream){.visit = visit, .data = data, .copy_fd = -1}, error);
    return digest;
}

char *layer_copy(const char *blob, const char *diff_id, const char *target, GError **error)
{
    auto_fd int fd = open(target, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0) {
        error_set_errno(error, "cannot write %s", target);
        return NULL;
    }
    g_autofree char *digest = read_layer(blob, diff_id, (Stream){.copy_fd = fd}, error);
    return digest && (fsync(fd) == 0 || fail_errno(error, "cannot store %s", target))
               ? g_steal_pointer(&digest)
               : NULL;
}
