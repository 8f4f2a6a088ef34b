#include "server/logs/shown_lines.h"

#include <string.h>

typedef struct {
    int64_t first, end;
    LineVisitor *visit;
    void *data;

    /* The line that is being read. It can be of any length, so only its last drawing is kept. */
    int64_t number;
    bool begun;
    bool redraws; /* What comes next replaces the drawing. */
    size_t size;
    char drawing[SHOWN_BYTES_MAX];
} Scan;

static void draw(Scan *scan, const char *text, size_t size)
{
    size_t drawn = size;
    while (drawn > 0 && text[drawn - 1] == '\r') {
        drawn--;
    }
    if (drawn > 0) {
        const char *last_return = memrchr(text, '\r', drawn);
        const char *start = last_return ? last_return + 1 : text;
        scan->size = last_return || scan->redraws ? 0 : scan->size;
        size_t kept = MIN((size_t)(text + drawn - start), sizeof scan->drawing - scan->size);
        memcpy(scan->drawing + scan->size, start, kept);
        scan->size += kept;
    }
    if (size > 0) {
        scan->begun = true;
        scan->redraws = drawn < size;
    }
}

static void end_line(Scan *scan, int64_t dropped_bytes)
{
    if (scan->number >= scan->first && scan->number < scan->end) {
        scan->visit(scan->number, (LogLine){scan->drawing, scan->size, dropped_bytes}, scan->data);
    }
    scan->number++;
    scan->size = 0;
    scan->begun = scan->redraws = false;
}

static void scan_bytes(Scan *scan, const char *at, const char *end)
{
    for (const char *newline; scan->number < scan->end && (newline = memchr(at, '\n', end - at));
         at = newline + 1) {
        draw(scan, at, newline - at);
        end_line(scan, 0);
    }
    draw(scan, at, end - at);
}

static bool scan_block(Scan *scan, BlockReader *reader, const LogBlock *block, GError **error)
{
    if (block->gap_bytes) {
        if (scan->begun) {
            end_line(scan, 0);
        }
        scan->number = block->first_line - 1;
        end_line(scan, block->gap_bytes);
    }
    scan->number = block->first_line;
    const char *bytes = NULL;
    if (!block_read(reader, block, &bytes, error)) {
        return false;
    }
    if (bytes) {
        scan_bytes(scan, bytes, bytes + block->size);
        return true;
    }
    /* It has just been dropped. Its lines are left empty, so that the rest keep their numbers. */
    for (int i = 0; i < block->newlines; i++) {
        end_line(scan, 0);
    }
    scan->begun = !block->ends_line;
    return true;
}

bool shown_lines_visit(const char *folder, const LogIndex *index, int64_t first, int64_t end,
                       LineVisitor *visit, void *data, GError **error)
{
    /* A line starts in the last block that starts within an earlier one, or right after that. */
    size_t next = 0;
    while (next + 1 < index->count && index->blocks[next + 1].first_line < first) {
        next++;
    }
    g_autoptr(BlockReader) reader = block_reader_new(folder);
    Scan scan = {first, end, visit, data};
    for (; next < index->count && scan.number < end; next++) {
        if (!scan_block(&scan, reader, &index->blocks[next], error)) {
            return false;
        }
    }
    if (scan.begun) {
        end_line(&scan, 0);
    }
    return true;
}

static size_t without_cut_character(const char *text, size_t size)
{
    const char *last = g_utf8_find_prev_char(text, text + size);
    bool is_cut = last && g_utf8_get_char_validated(last, text + size - last) == (gunichar)-2;
    return is_cut ? (size_t)(last - text) : size;
}

char *shown_line_text(LogLine line)
{
    bool was_cut = line.size == SHOWN_BYTES_MAX;
    size_t size = was_cut ? without_cut_character(line.text, line.size) : line.size;
    char *text = g_utf8_make_valid(line.text, (gssize)size);
    /* Each wrong byte has become three. */
    if (strlen(text) > SHOWN_BYTES_MAX) {
        text[without_cut_character(text, SHOWN_BYTES_MAX)] = '\0';
    }
    return text;
}
