#include "server/api/upload.h"

#include "base/error.h"
#include "base/fd.h"
#include "base/units.h"

#include <fcntl.h>
#include <unistd.h>

/* Kept free for the database and for logs. */
#define RESERVE_BYTES (256 * MIB)
#define CHECK_EVERY_BYTES (16 * MIB)

bool upload_check_room(const StateFolder *state, int64_t coming_bytes, GError **error)
{
    int64_t free_bytes = state_free_bytes(state);
    return free_bytes < 0 || free_bytes - RESERVE_BYTES >= coming_bytes ||
           fail(error, ERROR_NO_SPACE,
                "the server's disk has no room for this upload; remove old jobs or images");
}

bool upload_check_progress(const StateFolder *state, int64_t received_bytes, size_t piece_bytes,
                           GError **error)
{
    return received_bytes % CHECK_EVERY_BYTES >= (int64_t)piece_bytes ||
           upload_check_room(state, 0, error);
}

Upload *upload_begin(const StateFolder *state, int64_t expected_bytes, GError **error)
{
    Upload *upload = g_new0(Upload, 1);
    upload->state = state;
    upload->path = state_path(state, "uploads/XXXXXX");
    upload->fd = g_mkstemp_full(upload->path, O_RDWR | O_CLOEXEC, 0600);
    upload->checksum = g_checksum_new(G_CHECKSUM_SHA256);
    if (upload->fd < 0) {
        error_set_errno(error, "cannot store the upload");
    } else if (upload_check_room(state, MAX(expected_bytes, 0), error)) {
        return upload;
    }
    upload_free(upload);
    return NULL;
}

bool upload_append(Upload *upload, const void *piece, size_t size, GError **error)
{
    upload->size_bytes += (int64_t)size;
    if (!upload_check_progress(upload->state, upload->size_bytes, size, error)) {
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
