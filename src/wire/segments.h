/* A worker's output on disk: one stream of bytes, kept in a folder as files that are named by the
 * offset at which they start. Past a cap, the head and the tail stay and the middle is deleted.
 *
 * The launcher's spool and the server's log share this format and the cap, so the spool drops only
 * what the log would have dropped. Needs only libc; failures set errno. Readers may run beside the
 * one writer, and do not trust the folder's contents. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* No byte lies at or beyond this offset. */
#define SEGMENTS_OFFSET_MAX INT64_C(999999999999999999)

/* Files in a folder. Only a stream full of gaps comes near this. */
#define SEGMENTS_MAX 64

typedef struct SegmentWriter SegmentWriter;

typedef struct {
    int64_t head_bytes;
    int64_t tail_bytes;
} SegmentCap;

/* The tail is dropped a file at a time, so a folder holds somewhat more than its cap. */
int64_t segments_kept_bytes_max(SegmentCap cap);

/* Carries on after what the folder holds. Keeps a descriptor of its own. */
SegmentWriter *segment_writer_open(int folder_fd, SegmentCap cap);

/* Ignores the bytes that it already has. An offset past the end leaves a gap. */
bool segment_writer_append(SegmentWriter *writer, int64_t offset, const void *bytes, size_t size);

/* The offset after the last byte. */
int64_t segment_writer_end(const SegmentWriter *writer);

void segment_writer_close(SegmentWriter *writer);

/* Makes the bytes from offset `from` on durable, with their names. May run beside the writer. */
bool segments_sync(int folder_fd, int64_t from);

/* Reads the first kept bytes at or after `offset`, and sets *start to where they are. Returns
 * their count, which may be short; 0 at the end; or -1. */
ssize_t segments_read(int folder_fd, int64_t offset, void *buffer, size_t size, int64_t *start);

/* The offset after the last byte, or -1. */
int64_t segments_end(int folder_fd);

/* For a reader that goes file by file: the offsets that one holds. */
typedef struct {
    int64_t start, end;
} SegmentSpan;

/* The files in order. Returns their count, or -1. */
ssize_t segments_list(int folder_fd, SegmentSpan spans[static SEGMENTS_MAX]);

/* Opens one for reading. It is ENOENT if it has been dropped. */
int segment_open(int folder_fd, int64_t start);
