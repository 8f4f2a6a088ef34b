#include "engine/image/tar.h"

#include "base/error.h"
#include "base/fd.h"
#include "base/units.h"

#include <sys/statvfs.h>
#include <unistd.h>

#define DISK_RESERVE_BYTES (256 * MIB)

Tar *tar_new_decompressor(void)
{
    Tar *tar = archive_read_new();
    archive_read_support_filter_gzip(tar);
    archive_read_support_filter_zstd(tar);
    archive_read_support_filter_xz(tar);
    archive_read_support_filter_bzip2(tar);
    return tar;
}

bool tar_fail(Tar *tar, GError **error)
{
    const char *problem = archive_error_string(tar);
    return fail(error, ERROR_INVALID, "not a whole tar archive: %s", problem ? problem : "damaged");
}

Tar *tar_open_raw(const char *path, GError **error)
{
    g_autoptr(Tar) tar = tar_new_decompressor();
    archive_read_support_format_raw(tar);
    TarEntry *whole = NULL;
    if (archive_read_open_filename(tar, path, TAR_BLOCK_BYTES) != ARCHIVE_OK ||
        archive_read_next_header(tar, &whole) != ARCHIVE_OK) {
        tar_fail(tar, error);
        return NULL;
    }
    return g_steal_pointer(&tar);
}

bool tar_next(Tar *tar, TarEntry **entry, GError **error)
{
    int result = archive_read_next_header(tar, entry);
    if (result == ARCHIVE_EOF) {
        *entry = NULL;
        return true;
    }
    /* A name that our locale cannot spell is a warning, and keeps its bytes. */
    return ((result == ARCHIVE_OK || result == ARCHIVE_WARN) && archive_entry_pathname(*entry)) ||
           tar_fail(tar, error);
}

bool tar_check_room(int fd, int64_t bytes, GError **error)
{
    struct statvfs disk;
    return fstatvfs(fd, &disk) < 0 ||
           (int64_t)(disk.f_bavail * disk.f_frsize) - DISK_RESERVE_BYTES >= bytes ||
           fail(error, ERROR_NO_SPACE,
                "the server's disk has no room for the image; remove images that are unused");
}

bool tar_save(Tar *tar, TarEntry *entry, int fd, GError **error)
{
    int64_t size = archive_entry_size(entry);
    if (!tar_check_room(fd, size, error)) {
        return false;
    }
    const void *data = NULL;
    size_t count = 0;
    la_int64_t offset = 0;
    int64_t written = 0;
    int result = ARCHIVE_OK;
    while ((result = archive_read_data_block(tar, &data, &count, &offset)) == ARCHIVE_OK) {
        if ((offset != written && lseek(fd, offset, SEEK_SET) < 0) ||
            !fd_write_all(fd, data, count)) {
            return fail_errno(error, "cannot write it");
        }
        written = offset + (int64_t)count;
    }
    if (result != ARCHIVE_EOF) {
        return tar_fail(tar, error);
    }
    /* A sparse file may end in a hole. */
    return written == size || ftruncate(fd, size) == 0 || fail_errno(error, "cannot write it");
}
