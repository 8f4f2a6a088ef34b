#include "server/monitor/shelf.h"

#include "base/error.h"
#include "base/fd.h"
#include "base/file.h"
#include "base/order.h"
#include "base/units.h"
#include "server/monitor/blocks.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

/* Several times what a node with 256 cards comes to. */
#define FILE_BYTES_MAX (256 * MIB)
#define STAT_BLOCK_BYTES 512

static History *read_file(const char *path, GError **error)
{
    size_t size = 0;
    g_autofree char *bytes = file_read(path, FILE_BYTES_MAX, &size, error);
    return bytes ? blocks_decode(bytes, size) : NULL;
}

History *shelf_read(const char *path)
{
    return read_file(path, NULL) ?: history_new();
}

static int open_to_append(const char *path)
{
    const int flags = O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC;
    int fd = open(path, flags, 0600);
    if (fd >= 0 || errno != ENOENT) {
        return fd;
    }
    g_autofree char *folder = g_path_get_dirname(path);
    return folder_make(folder, 0700, NULL) ? open(path, flags, 0600) : -1;
}

bool shelf_append(const char *path, const GByteArray *blocks, int64_t *size_bytes, GError **error)
{
    auto_fd int fd = open_to_append(path);
    off_t size = fd < 0 ? -1 : lseek(fd, 0, SEEK_END);
    if (size >= 0 && fd_write_all(fd, blocks->data, blocks->len)) {
        *size_bytes = size + blocks->len;
        return true;
    }
    error_set_errno(error, "cannot write %s", path);
    /* The same points will be offered again. */
    if (size >= 0 && ftruncate(fd, size) < 0) {
        g_debug("%s may have some points twice", path);
    }
    return false;
}

static bool replace(const char *path, const History *history, int64_t *size_bytes, GError **error)
{
    g_autoptr(GByteArray) blocks = blocks_encode(history);
    if (!file_write(path, blocks->data, blocks->len, 0600, error)) {
        return false;
    }
    *size_bytes = blocks->len;
    return true;
}

bool shelf_thin(const char *path, int64_t until_ms, int64_t now_ms, int64_t *size_bytes,
                GError **error)
{
    g_autoptr(History) history = read_file(path, error);
    if (!history) {
        return false;
    }
    history_drop_until(history, until_ms);
    history_thin(history, now_ms);
    return replace(path, history, size_bytes, error);
}

typedef struct {
    char *path;
    int64_t bytes, written_ms;
} Subject;

static void subject_clear(void *subject)
{
    g_free(((Subject *)subject)->path);
}

/* Most jobs' files are far smaller than the blocks that they take. */
static void measure(Subject *subject)
{
    subject->bytes = subject->written_ms = 0;
    g_autoptr(DIR) parts = opendir(subject->path);
    for (const struct dirent *part; parts && (part = readdir(parts));) {
        struct stat status;
        if (!g_str_equal(part->d_name, "..") &&
            fstatat(dirfd(parts), part->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0) {
            subject->bytes += MAX(status.st_blocks * STAT_BLOCK_BYTES, status.st_size);
            subject->written_ms = MAX(subject->written_ms, status.st_mtime * INT64_C(1000));
        }
    }
}

static int by_last_write(const void *a, const void *b)
{
    return compare_numbers(((const Subject *)a)->written_ms, ((const Subject *)b)->written_ms);
}

static GArray *list_subjects(const char *folder, int64_t *total_bytes)
{
    GArray *subjects = g_array_new(false, false, sizeof(Subject));
    g_array_set_clear_func(subjects, subject_clear);
    g_autoptr(GDir) names = g_dir_open(folder, 0, NULL);
    for (const char *name; names && (name = g_dir_read_name(names));) {
        Subject subject = {g_build_filename(folder, name, NULL)};
        measure(&subject);
        *total_bytes += subject.bytes;
        g_array_append_val(subjects, subject);
    }
    g_array_sort(subjects, by_last_write);
    return subjects;
}

static void drop_older_half(const char *path, int64_t now_ms)
{
    g_autoptr(History) history = shelf_read(path);
    history_thin(history, now_ms);
    const Track *own = history_track(history, OWN_TRACK, false);
    if (own && own->points->len > 1) {
        Point middle = g_array_index(own->points, Point, own->points->len / 2 - 1);
        history_drop_until(history, middle.span.end_ms);
        replace(path, history, &(int64_t){0}, NULL);
    }
}

static void shorten(const Subject *subject, int64_t now_ms)
{
    /* Listed first, since replacing a file could bring its name round again. */
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GDir) parts = g_dir_open(subject->path, 0, NULL);
    for (const char *name; parts && (name = g_dir_read_name(parts));) {
        g_ptr_array_add(paths, g_build_filename(subject->path, name, NULL));
    }
    for (guint i = 0; i < paths->len; i++) {
        drop_older_half(paths->pdata[i], now_ms);
    }
}

int64_t shelf_keep_within(const char *folder, int64_t cap_bytes, int64_t active_ms, int64_t now_ms)
{
    int64_t total_bytes = 0;
    g_autoptr(GArray) subjects = list_subjects(folder, &total_bytes);
    int64_t goal_bytes = total_bytes > cap_bytes ? cap_bytes / 10 * 9 : cap_bytes;
    for (guint i = 0; i < subjects->len && total_bytes > goal_bytes; i++) {
        Subject *subject = &g_array_index(subjects, Subject, i);
        if (subject->written_ms < active_ms) {
            tree_remove(subject->path, NULL);
        } else {
            shorten(subject, now_ms);
        }
        total_bytes -= subject->bytes;
        measure(subject);
        total_bytes += subject->bytes;
    }
    return total_bytes;
}
