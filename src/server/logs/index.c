#include "server/logs/index.h"

#include "base/error.h"
#include "base/fd.h"
#include "base/lock.h"
#include "server/logs/archive.h"
#include "wire/segments.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

enum {
    /* The index of a log at the usual cap takes 45 KiB. */
    KEPT_MAX = 128
};

struct BlockReader {
    int folder, file;
    int64_t file_start;
    char bytes[LOG_BLOCK_BYTES];
};

BlockReader *block_reader_new(const char *folder)
{
    BlockReader *reader = g_new(BlockReader, 1);
    reader->folder = log_open_path(folder);
    reader->file = -1;
    reader->file_start = -1;
    return reader;
}

void block_reader_free(BlockReader *reader)
{
    fd_close(&reader->file);
    fd_close(&reader->folder);
    g_free(reader);
}

bool block_read(BlockReader *reader, const LogBlock *block, const char **bytes, GError **error)
{
    if (reader->folder >= 0 && reader->file_start != block->file_start) {
        fd_close(&reader->file);
        reader->file = segment_open(reader->folder, block->file_start);
        reader->file_start = block->file_start;
        if (reader->file < 0 && errno != ENOENT) {
            return fail_errno(error, "cannot open the log");
        }
    }
    ssize_t count = reader->file < 0 ? 0
                                     : pread(reader->file, reader->bytes, block->size,
                                             block->offset - block->file_start);
    if (count < 0) {
        return fail_errno(error, "cannot read the log");
    }
    *bytes = count == block->size ? reader->bytes : NULL;
    return true;
}

void log_index_unref(LogIndex *index)
{
    g_atomic_rc_box_release(index);
}

static void count_lines(LogBlock *block, const char *bytes)
{
    const char *end = bytes + block->size;
    for (const char *at = bytes; (at = memchr(at, '\n', end - at)); at++) {
        block->newlines++;
    }
    block->ends_line = end[-1] == '\n';
}

typedef struct {
    BlockReader *reader;
    const LogBlock *known, *known_end; /* What is left of an earlier index. */
    GArray *blocks;
} Survey;

/* Files only grow, so a block of the same place and size has the same contents. */
static bool add_block(Survey *survey, LogBlock block, GError **error)
{
    while (survey->known < survey->known_end && survey->known->offset < block.offset) {
        survey->known++;
    }
    if (survey->known < survey->known_end && survey->known->offset == block.offset &&
        survey->known->size == block.size) {
        g_array_append_vals(survey->blocks, survey->known, 1);
        return true;
    }
    const char *bytes = NULL;
    if (!block_read(survey->reader, &block, &bytes, error)) {
        return false;
    }
    if (bytes) {
        count_lines(&block, bytes);
        g_array_append_val(survey->blocks, block);
    }
    return true;
}

static bool add_blocks(Survey *survey, GError **error)
{
    SegmentSpan files[SEGMENTS_MAX];
    int folder = survey->reader->folder;
    ssize_t count = folder < 0 ? 0 : segments_list(folder, files);
    if (count < 0) {
        return fail_errno(error, "cannot list the log");
    }
    for (const SegmentSpan *file = files; file < files + count; file++) {
        for (int64_t at = file->start; at < file->end; at += LOG_BLOCK_BYTES) {
            const LogBlock block = {file->start, at,
                                    .size = (int)MIN(file->end - at, LOG_BLOCK_BYTES)};
            if (!add_block(survey, block, error)) {
                return false;
            }
        }
    }
    return true;
}

static LogIndex *number_lines(const GArray *blocks)
{
    LogIndex *index = g_atomic_rc_box_alloc0(sizeof(LogIndex) + blocks->len * sizeof(LogBlock));
    int64_t end = 0, line = 0;
    bool in_line = false;
    for (; index->count < blocks->len; index->count++) {
        LogBlock *block = &index->blocks[index->count];
        *block = g_array_index(blocks, LogBlock, index->count);
        block->gap_bytes = MAX(block->offset - end, 0);
        block->first_line = line + (block->gap_bytes ? in_line + 1 : 0);
        line = block->first_line + block->newlines;
        in_line = !block->ends_line;
        end = block->offset + block->size;
    }
    index->lines = line + in_line;
    return index;
}

static LogIndex *make_index(const char *folder, const LogIndex *earlier, GError **error)
{
    g_autoptr(BlockReader) reader = block_reader_new(folder);
    g_autoptr(GArray) blocks = g_array_new(false, false, sizeof(LogBlock));
    Survey survey = {reader, .blocks = blocks};
    if (earlier) {
        survey.known = earlier->blocks;
        survey.known_end = earlier->blocks + earlier->count;
    }
    return add_blocks(&survey, error) ? number_lines(blocks) : NULL;
}

typedef struct {
    char *folder;
    LogIndex *index;
} Kept;

struct LogIndexes {
    GMutex lock; /* Guards the queue. */
    GQueue kept; /* The latest first. */
};

static void kept_free(void *data)
{
    Kept *kept = data;
    g_free(kept->folder);
    log_index_unref(kept->index);
    g_free(kept);
}

static int compare_folder(const void *kept, const void *folder)
{
    return strcmp(((const Kept *)kept)->folder, folder);
}

static LogIndex *recall(LogIndexes *indexes, const char *folder)
{
    LOCK(&indexes->lock);
    const GList *found = g_queue_find_custom(&indexes->kept, folder, compare_folder);
    return found ? g_atomic_rc_box_acquire(((Kept *)found->data)->index) : NULL;
}

static void keep(LogIndexes *indexes, const char *folder, LogIndex *index)
{
    LOCK(&indexes->lock);
    GList *replaced = g_queue_find_custom(&indexes->kept, folder, compare_folder);
    if (!replaced && indexes->kept.length == KEPT_MAX) {
        replaced = indexes->kept.tail;
    }
    if (replaced) {
        kept_free(replaced->data);
        g_queue_delete_link(&indexes->kept, replaced);
    }
    const Kept kept = {g_strdup(folder), g_atomic_rc_box_acquire(index)};
    g_queue_push_head(&indexes->kept, g_memdup2(&kept, sizeof kept));
}

LogIndex *log_index(LogIndexes *indexes, const char *folder, GError **error)
{
    g_autoptr(LogIndex) earlier = recall(indexes, folder);
    LogIndex *index = make_index(folder, earlier, error);
    if (index) {
        keep(indexes, folder, index);
    }
    return index;
}

LogIndexes *log_indexes_new(void)
{
    LogIndexes *indexes = g_new0(LogIndexes, 1);
    g_mutex_init(&indexes->lock);
    return indexes;
}

void log_indexes_free(LogIndexes *indexes)
{
    g_queue_clear_full(&indexes->kept, kept_free);
    g_mutex_clear(&indexes->lock);
    g_free(indexes);
}
