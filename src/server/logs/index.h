/* Where a stored log's lines are, so that any of them can be read by number.
 *
 * Lines are numbered from 0 over what is kept, and a gap takes one number. So those after a gap are
 * numbered anew as more is dropped. An index describes one moment and never changes. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

enum {
    LOG_BLOCK_BYTES = 64 << 10
};

/* A piece of one of the log's files. */
typedef struct {
    int64_t file_start, offset;
    int64_t gap_bytes;  /* That were dropped just before it. */
    int64_t first_line; /* The one that its first byte is in. */
    int size, newlines;
    bool ends_line;
} LogBlock;

typedef struct {
    int64_t lines;
    size_t count;
    LogBlock blocks[];
} LogIndex;

void log_index_unref(LogIndex *index);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(LogIndex, log_index_unref)

/* Keeps the indexes that were last asked for, so that only new output is ever read to make the
 * next. Safe from any thread. */
typedef struct LogIndexes LogIndexes;

LogIndexes *log_indexes_new(void);
void log_indexes_free(LogIndexes *indexes);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(LogIndexes, log_indexes_free)

/* Of the log in `folder` as it is now. One that does not exist has no lines. */
LogIndex *log_index(LogIndexes *indexes, const char *folder, GError **error);

/* Reads blocks, keeping the last file open. */
typedef struct BlockReader BlockReader;

BlockReader *block_reader_new(const char *folder);
void block_reader_free(BlockReader *reader);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(BlockReader, block_reader_free)

/* Sets *bytes, until the next call; to NULL if the block has been dropped meanwhile. */
bool block_read(BlockReader *reader, const LogBlock *block, const char **bytes, GError **error);
