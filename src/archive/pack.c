#include "archive/pack.h"

#include "base/error.h"
#include "base/fd.h"

#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <unistd.h>

enum {
    BLOCK_BYTES = 64 << 10
};

typedef struct archive_entry Header;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Header, archive_entry_free)

struct Packer {
    struct archive *archive;
    PackTarget target;
    int write_errno;
    bool abandoned;
    char block[BLOCK_BYTES];
};

static la_ssize_t on_write(struct archive *archive G_GNUC_UNUSED, void *data, const void *bytes,
                           size_t size)
{
    Packer *packer = data;
    if (packer->abandoned) {
        return -1;
    }
    if (!fd_write_all(packer->target.fd, bytes, size)) {
        packer->write_errno = errno;
        return -1;
    }
    if (packer->target.checksum) {
        g_checksum_update(packer->target.checksum, bytes, (gssize)size);
    }
    return (la_ssize_t)size;
}

static bool fail_to_write(Packer *packer, GError **error)
{
    errno = packer->write_errno;
    return errno ? fail_errno(error, "cannot write the archive")
                 : fail(error, ERROR_INTERNAL, "cannot write the archive: %s",
                        archive_error_string(packer->archive));
}

Packer *packer_new(const PackTarget *target, GError **error)
{
    g_autoptr(Packer) packer = g_new0(Packer, 1);
    packer->target = *target;
    packer->archive = archive_write_new();
    /* Unlike pax, GNU's format takes names as bytes, whatever the locale. */
    archive_write_set_format_gnutar(packer->archive);
    archive_write_set_bytes_per_block(packer->archive, BLOCK_BYTES);
    archive_write_set_bytes_in_last_block(packer->archive, 1);
    if (target->gzip) {
        archive_write_add_filter_gzip(packer->archive);
        archive_write_set_options(packer->archive, "gzip:!timestamp,gzip:compression-level=1");
    }
    if (archive_write_open(packer->archive, packer, NULL, on_write, NULL) != ARCHIVE_OK) {
        fail_to_write(packer, error);
        return NULL;
    }
    return g_steal_pointer(&packer);
}

static bool add_header(Packer *packer, const char *path, const struct stat *status,
                       const char *link, GError **error)
{
    g_autoptr(Header) header = archive_entry_new();
    archive_entry_copy_pathname(header, path);
    archive_entry_set_mode(header, status->st_mode & (S_IFMT | 0777));
    archive_entry_set_mtime(header, MAX(status->st_mtime, 0), 0);
    archive_entry_set_size(header, S_ISREG(status->st_mode) ? status->st_size : 0);
    if (link) {
        archive_entry_copy_symlink(header, link);
    }
    return archive_write_header(packer->archive, header) >= ARCHIVE_WARN ||
           fail_to_write(packer, error);
}

static bool fail_changed(const WalkEntry *entry, GError **error)
{
    return fail(error, ERROR_CONFLICT, "%s changed while it was read; try again", entry->path);
}

static bool add_file(Packer *packer, const WalkEntry *entry, GError **error)
{
    /* By now the name may stand for a link, or for a pipe that would block. */
    auto_fd int fd = openat(entry->folder_fd, entry->name,
                            O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) < 0) {
        return errno == ENOENT || fail_errno(error, "cannot read %s", entry->path);
    }
    if (!S_ISREG(status.st_mode)) {
        return fail_changed(entry, error);
    }
    if (!add_header(packer, entry->path, &status, NULL, error)) {
        return false;
    }
    for (off_t left = status.st_size; left > 0;) {
        ssize_t got = read(fd, packer->block, MIN(left, BLOCK_BYTES));
        if (got <= 0) {
            return got == 0 ? fail_changed(entry, error)
                            : fail_errno(error, "cannot read %s", entry->path);
        }
        if (archive_write_data(packer->archive, packer->block, got) != got) {
            return fail_to_write(packer, error);
        }
        left -= got;
    }
    return true;
}

static bool add_link(Packer *packer, const WalkEntry *entry, GError **error)
{
    char target[PATH_MAX + 1] = "";
    if (readlinkat(entry->folder_fd, entry->name, target, PATH_MAX) < 0) {
        return errno == ENOENT || fail_errno(error, "cannot read the link %s", entry->path);
    }
    return add_header(packer, entry->path, &entry->status, target, error);
}

bool packer_add(Packer *packer, const WalkEntry *entry, GError **error)
{
    if (S_ISDIR(entry->status.st_mode)) {
        return add_header(packer, entry->path, &entry->status, NULL, error);
    }
    return (S_ISLNK(entry->status.st_mode) ? add_link : add_file)(packer, entry, error);
}

bool packer_finish(Packer *packer, GError **error)
{
    return archive_write_close(packer->archive) == ARCHIVE_OK || fail_to_write(packer, error);
}

void packer_free(Packer *packer)
{
    /* Closing would fill up a broken entry with zeros and add the end mark. */
    packer->abandoned = true;
    archive_write_free(packer->archive);
    g_free(packer);
}

static WalkVerdict add_everything(const WalkEntry *entry, void *packer, GError **error)
{
    return packer_add(packer, entry, error) ? WALK_CONTINUE : WALK_FAILED;
}

bool archive_pack(int folder_fd, const char *name, const char *stored_name, int archive_fd,
                  GError **error)
{
    g_autoptr(Packer) packer = packer_new(&(PackTarget){.fd = archive_fd}, error);
    return packer && tree_walk(folder_fd, name, stored_name, add_everything, packer, error) &&
           packer_finish(packer, error);
}
