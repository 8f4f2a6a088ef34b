/* What reading an image's archive and reading its layers have in common. */
#pragma once

#include <archive.h>
#include <archive_entry.h>
#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define TAR_BLOCK_BYTES (1 << 18)

typedef struct archive Tar;
typedef struct archive_entry TarEntry;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Tar, archive_read_free)

/* A reader that undoes gzip, zstd, xz and bzip2, and knows no format yet. */
Tar *tar_new_decompressor(void);

/* Such a reader of a whole file, whose plain bytes archive_read_data() then gives. */
Tar *tar_open_raw(const char *path, GError **error);

/* Sets *entry to NULL at the end. */
bool tar_next(Tar *tar, TarEntry **entry, GError **error);

/* Refuses to fill the file's disk, which the server's database is on too. */
bool tar_check_room(int fd, int64_t bytes, GError **error);

/* Writes the entry's contents to an empty file, if there is room. */
bool tar_save(Tar *tar, TarEntry *entry, int fd, GError **error);

/* Reports the reader's last problem as ERROR_INVALID, and returns false. */
bool tar_fail(Tar *tar, GError **error);
