#include "server/api/upload.h"

#include "base/error.h"
#include "base/fd.h"
#include "base/units.h"

#include <fcntl.h>
#include <sys/statvfs.h>
#include <unistd.h>

/* Kept free for the database and for logs. */
#define RESERVE_BYTES (256 * MIB)
#define CHECK_EVERY_BYTES (16 * MIB)

static bool check_room(const Upload *upload, int64_t coming_bytes, GError **error)
{
    struct statvfs disk;
    return fstatvfs(upload->fd, &disk) < 0 ||
           (int64_t)(disk.f_bavail * disk.f_frsize) >= coming_bytes + RESERVE_BYTES ||
           fail(error, ERROR_NO_SPACE,
                "the server's disk has no room for this upload; remove old jobs or images");
}

Upload *upload_begin(const StateFolder *state, int64_t expected_bytes, GError **error)
{
    Upload *upload = g_new0(Upload, 1);
    upload->path = state_path(state, "uploads/XXXXXX");
    upload->fd = g_mkstemp_full(upload->path, O_RDWR | O_CLOEXEC, 0600);
    upload->checksum = g_checksum_new(G_CHECKSUM_SHA256);
    if (upload->fd < 0) {
        error_set_errno(error, "cannot store the upload");
    } else if (check_room(upload, MAX(expected_bytes, 0), error)) {
        return upload;
    }
    upload_free(upload);
    return NULL;
}

bool upload_append(Upload *upload, const void *piece, size_t size, GError **error)
{
    int64_t checks_before = upload->size_bytes / CHECK_EVERY_BYTES;
    upload->size_bytes += (int64_t)size;
    if (upload->size_bytes / CHECK_EVERY_BYTES > checks_before && !check_room(upload, 0, error)) {
        return false;
    }
    g_checksum_update(upload->checksum, piece, (gssize)size);
    return fd_write_all(upload->fd, piece, size) || fail_errno(error, "cannot store the upload");
}

const char *upload_sha256(Upload *upload)
{
    return g_checksum_get_string(upload->checksum);
}

int upload_rewind(Upload *upload)
{
    lseek(upload->fd, 0, SEEK_SET);
    return upload->fd;
}

void upload_free(Upload *upload)
{
    if (upload->fd >= 0) {
        unlink(upload->path);
    }
    fd_close(&upload->fd);
    g_checksum_free(upload->checksum);
    g_free(upload->path);
    g_free(upload);
}
