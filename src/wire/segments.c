/* The head is one file, and the tail is cut at fixed offsets into files of an eighth of its size.
 * So two folders with the same cap drop the same bytes, however the writes fell. A gap starts a
 * file of its own. */
#include "wire/segments.h"

#include "base/fd.h"
#include "base/order.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#define SUFFIX ".log"

enum {
    NAME_DIGITS = 18,
    NAME_SIZE = 32,
    TAIL_FILES = 8,
    FILE_BYTES_MIN = 4096,
    /* How far a reader looks in a folder that someone has filled with other things. */
    ENTRIES_MAX = 1024,
    READ_TRIES = 4,
};

/* The offsets at which the files start, in order. */
typedef struct {
    int64_t starts[SEGMENTS_MAX];
    size_t count;
} Listing;

struct SegmentWriter {
    int folder;
    SegmentCap cap;
    int64_t end;
    int file;         /* The newest, or -1 if the next byte starts another. */
    int64_t file_end; /* Where that has to stop. */
};

static const char *name_for(int64_t start, char name[static NAME_SIZE])
{
    snprintf(name, NAME_SIZE, "%0*" PRId64 SUFFIX, NAME_DIGITS, start);
    return name;
}

static bool is_segment_name(const char *name)
{
    return strspn(name, "0123456789") == NAME_DIGITS && strcmp(name + NAME_DIGITS, SUFFIX) == 0;
}

static bool list(int folder, Listing *listing)
{
    auto_fd int fd = openat(folder, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR *entries = fd < 0 ? NULL : fdopendir(fd);
    if (!entries) {
        return false;
    }
    fd_steal(&fd);
    listing->count = 0;
    const struct dirent *entry;
    for (int i = 0; i < ENTRIES_MAX && listing->count < SEGMENTS_MAX && (entry = readdir(entries));
         i++) {
        if (is_segment_name(entry->d_name)) {
            listing->starts[listing->count++] = strtoll(entry->d_name, NULL, 10);
        }
    }
    closedir(entries);
    qsort(listing->starts, listing->count, sizeof *listing->starts, by_number);
    return true;
}

/* Opens a segment and finds its end. Anything but a regular file counts as missing: ENOENT. */
static int open_segment(int folder, int64_t start, int flags, int64_t *end)
{
    char name[NAME_SIZE];
    struct stat status;
    auto_fd int fd =
        openat(folder, name_for(start, name), flags | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0 && errno != ELOOP && errno != ENXIO && errno != EISDIR) {
        return -1;
    }
    if (fd < 0 || fstat(fd, &status) < 0 || !S_ISREG(status.st_mode)) {
        errno = ENOENT;
        return -1;
    }
    *end = start + MIN(status.st_size, SEGMENTS_OFFSET_MAX - start);
    return fd_steal(&fd);
}

static int64_t tail_file_bytes(SegmentCap cap)
{
    return MAX(cap.tail_bytes / TAIL_FILES, FILE_BYTES_MIN);
}

/* The first fixed cut after `offset`. */
static int64_t next_cut(SegmentCap cap, int64_t offset)
{
    if (offset < cap.head_bytes) {
        return cap.head_bytes;
    }
    int64_t size = tail_file_bytes(cap);
    return offset - (offset - cap.head_bytes) % size + size;
}

int64_t segments_kept_bytes_max(SegmentCap cap)
{
    return cap.head_bytes + cap.tail_bytes + 2 * tail_file_bytes(cap);
}

/* Opens the newest segment and says where it lies. Both offsets stay as they are if there is none,
 * which is ENOENT. */
static int open_newest(int folder, int flags, int64_t *start, int64_t *end)
{
    Listing listing;
    if (!list(folder, &listing)) {
        return -1;
    }
    for (size_t i = listing.count; i-- > 0;) {
        int fd = open_segment(folder, listing.starts[i], flags, end);
        if (fd >= 0 || errno != ENOENT) {
            *start = listing.starts[i];
            return fd;
        }
    }
    errno = ENOENT;
    return -1;
}

static int64_t clamp_cap(int64_t bytes)
{
    return MIN(MAX(bytes, 0), SEGMENTS_OFFSET_MAX);
}

SegmentWriter *segment_writer_open(int folder_fd, SegmentCap cap)
{
    int64_t start = 0, end = 0;
    auto_fd int file = open_newest(folder_fd, O_WRONLY | O_APPEND, &start, &end);
    if (file < 0 && errno != ENOENT) {
        return NULL;
    }
    auto_fd int folder = fcntl(folder_fd, F_DUPFD_CLOEXEC, 0);
    SegmentWriter *writer = folder < 0 ? NULL : malloc(sizeof *writer);
    if (!writer) {
        return NULL;
    }
    cap = (SegmentCap){clamp_cap(cap.head_bytes), clamp_cap(cap.tail_bytes)};
    *writer = (SegmentWriter){fd_steal(&folder), cap, end, fd_steal(&file), next_cut(cap, start)};
    return writer;
}

/* Deletes the files that lie wholly between the head and the tail, and makes room for one more. */
static void drop_middle(const SegmentWriter *writer, int64_t offset)
{
    Listing listing;
    if (!list(writer->folder, &listing)) {
        return;
    }
    size_t left = listing.count;
    for (size_t i = 0; i < listing.count; i++) {
        int64_t start = listing.starts[i];
        bool in_middle = start >= writer->cap.head_bytes &&
                         next_cut(writer->cap, start) <= offset - writer->cap.tail_bytes;
        /* The newest stays for now, because it is what says where the stream ends. */
        bool is_newest = i + 1 == listing.count;
        char name[NAME_SIZE];
        if (!is_newest && (in_middle || (i > 0 && left == SEGMENTS_MAX))) {
            unlinkat(writer->folder, name_for(start, name), 0);
            left--;
        }
    }
}

static ssize_t write_some(int fd, const void *bytes, size_t size)
{
    ssize_t count;
    do {
        count = write(fd, bytes, size);
    } while (count < 0 && errno == EINTR);
    return count;
}

/* A file that could not take a single byte is removed, so a full disk leaves no litter. */
static ssize_t write_to_new_file(SegmentWriter *writer, int64_t offset, const void *bytes,
                                 size_t size)
{
    char name[NAME_SIZE];
    drop_middle(writer, offset);
    auto_fd int file = openat(writer->folder, name_for(offset, name),
                              O_WRONLY | O_APPEND | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (file < 0) {
        return -1;
    }
    int64_t file_end = next_cut(writer->cap, offset);
    ssize_t count = write_some(file, bytes, MIN((int64_t)size, file_end - offset));
    if (count < 0) {
        int saved = errno;
        unlinkat(writer->folder, name, 0);
        errno = saved;
        return -1;
    }
    fd_close(&writer->file);
    writer->file = fd_steal(&file);
    writer->file_end = file_end;
    return count;
}

bool segment_writer_append(SegmentWriter *writer, int64_t offset, const void *bytes, size_t size)
{
    if (offset < 0 || offset > SEGMENTS_OFFSET_MAX ||
        size > (uint64_t)(SEGMENTS_OFFSET_MAX - offset)) {
        errno = EFBIG;
        return false;
    }
    int64_t stop = offset + (int64_t)size;
    for (int64_t at = MAX(offset, writer->end); at < stop; at = writer->end) {
        const char *next = (const char *)bytes + (at - offset);
        bool carries_on = writer->file >= 0 && at == writer->end && at < writer->file_end;
        ssize_t count = carries_on
                            ? write_some(writer->file, next, MIN(stop, writer->file_end) - at)
                            : write_to_new_file(writer, at, next, stop - at);
        if (count < 0) {
            return false;
        }
        writer->end = at + count;
    }
    return true;
}

int64_t segment_writer_end(const SegmentWriter *writer)
{
    return writer->end;
}

void segment_writer_close(SegmentWriter *writer)
{
    if (writer) {
        fd_close(&writer->file);
        fd_close(&writer->folder);
        free(writer);
    }
}

/* The index of the first file that can hold bytes at or after `offset`. */
static size_t first_reaching(const Listing *listing, int64_t offset)
{
    size_t i = 0;
    while (i + 1 < listing->count && listing->starts[i + 1] <= offset) {
        i++;
    }
    return i;
}

bool segments_sync(int folder_fd, int64_t from)
{
    Listing listing;
    if (!list(folder_fd, &listing)) {
        return false;
    }
    bool has_new_name = false;
    for (size_t i = first_reaching(&listing, from); i < listing.count; i++) {
        int64_t end;
        auto_fd int fd = open_segment(folder_fd, listing.starts[i], O_RDONLY, &end);
        if (fd < 0 ? errno != ENOENT : fdatasync(fd) < 0) {
            return false;
        }
        has_new_name |= listing.starts[i] >= from;
    }
    return !has_new_name || fsync(folder_fd) == 0;
}

/* Sets *stale if a listed file had gone by the time it was opened. */
static ssize_t read_listed(int folder, int64_t offset, void *buffer, size_t size, int64_t *start,
                           bool *stale)
{
    Listing listing;
    if (!list(folder, &listing)) {
        return -1;
    }
    for (size_t i = first_reaching(&listing, offset); i < listing.count; i++) {
        int64_t end, from = MAX(offset, listing.starts[i]);
        auto_fd int fd = open_segment(folder, listing.starts[i], O_RDONLY, &end);
        if (fd < 0 && errno != ENOENT) {
            return -1;
        }
        *stale |= fd < 0;
        if (fd >= 0 && from < end) {
            *start = from;
            return pread(fd, buffer, MIN(size, (uint64_t)(end - from)), from - listing.starts[i]);
        }
    }
    return 0;
}

ssize_t segments_read(int folder_fd, int64_t offset, void *buffer, size_t size, int64_t *start)
{
    for (int tries = 1;; tries++) {
        bool stale = false;
        *start = offset;
        ssize_t count = read_listed(folder_fd, offset, buffer, size, start, &stale);
        /* A listing can miss a file that is made meanwhile and yet show the next, so a gap is
         * believed only at second sight. */
        bool doubtful = count > 0 ? *start > offset && tries == 1 : count == 0 && stale;
        if (!doubtful || tries == READ_TRIES) {
            return count;
        }
    }
}

int64_t segments_end(int folder_fd)
{
    int64_t start = 0, end = 0;
    auto_fd int fd = open_newest(folder_fd, O_RDONLY, &start, &end);
    return fd >= 0 || errno == ENOENT ? end : -1;
}

ssize_t segments_list(int folder_fd, SegmentSpan spans[static SEGMENTS_MAX])
{
    Listing listing;
    if (!list(folder_fd, &listing)) {
        return -1;
    }
    ssize_t count = 0;
    for (size_t i = 0; i < listing.count; i++) {
        spans[count].start = listing.starts[i];
        auto_fd int fd = open_segment(folder_fd, listing.starts[i], O_RDONLY, &spans[count].end);
        if (fd < 0 && errno != ENOENT) {
            return -1;
        }
        count += fd >= 0;
    }
    return count;
}

int segment_open(int folder_fd, int64_t start)
{
    return open_segment(folder_fd, start, O_RDONLY, &(int64_t){0});
}
