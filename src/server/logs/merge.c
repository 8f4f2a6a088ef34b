#include "server/logs/merge.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/fd.h"
#include "base/order.h"
#include "server/logs/archive.h"
#include "server/logs/lines.h"
#include "server/logs/times.h"

#include <inttypes.h>
#include <string.h>

enum {
    /* For all the logs together. */
    BUFFER_BYTES = 2 << 20,
    READ_BYTES_MIN = 1 << 10,
    READ_BYTES_MAX = 256 << 10,
    /* One answer stops at whichever comes first. */
    TEXT_BYTES_MAX = 1 << 20,
    ITEMS_MAX = 5000,
    SCANNED_BYTES_MAX = 16 << 20,
    WORK_MS_MAX = 500,
    /* A progress bar is shown this often while its line has not ended. */
    PATIENCE_US = 5 * G_USEC_PER_SEC,
    STARTS_MAX = 64,
};

typedef struct {
    int rank;
    LineReader reader;
    TimesWindow times;
    ArrivalTime next; /* Of the line that it offers. */
} Source;

struct Merge {
    Source *sources;
    int count;
    bool follow, is_final, caught_up;
    int64_t now_us;
    const Search *search;
};

Merge *merge_new(const MergeTerms *terms)
{
    int count = (int)g_strv_length((char **)terms->folders);
    Merge *merge = g_new(Merge, 1);
    *merge = (Merge){g_new0(Source, count),   count,
                     terms->follow,           terms->over || !terms->follow,
                     .now_us = terms->now_us, .search = terms->search};
    size_t read_bytes = CLAMP(BUFFER_BYTES / count, READ_BYTES_MIN, READ_BYTES_MAX);
    for (int i = 0; i < count; i++) {
        auto_fd int folder = log_open_path(terms->folders[i]);
        merge->sources[i].rank = terms->first_rank + i;
        merge->sources[i].reader = (LineReader){g_strdup(terms->folders[i]), 0, log_end(folder),
                                                merge->is_final, read_bytes};
    }
    return merge;
}

void merge_free(Merge *merge)
{
    for (int i = 0; i < merge->count; i++) {
        line_reader_clear(&merge->sources[i].reader);
    }
    g_free(merge->sources);
    g_free(merge);
}

/* "OFFSET-END" for each log, with commas between them. */
char *merge_cursor(const Merge *merge)
{
    GString *cursor = g_string_new("");
    for (int i = 0; i < merge->count; i++) {
        const LineReader *reader = &merge->sources[i].reader;
        g_string_append_printf(cursor, "%s%" PRId64 "-%" PRId64, i ? "," : "", reader->offset,
                               reader->end);
    }
    return g_string_free(cursor, false);
}

static bool seek_reader(LineReader *reader, const char *range, bool follow)
{
    g_auto(GStrv) halves = g_strsplit(range, "-", 3);
    guint64 offset = 0, end = 0;
    if (g_strv_length(halves) != 2 ||
        !g_ascii_string_to_unsigned(halves[0], 10, 0, SEGMENTS_OFFSET_MAX, &offset, NULL) ||
        !g_ascii_string_to_unsigned(halves[1], 10, 0, SEGMENTS_OFFSET_MAX, &end, NULL)) {
        return false;
    }
    reader->offset = (int64_t)offset;
    reader->end = follow ? reader->end : (int64_t)end;
    return true;
}

bool merge_seek(Merge *merge, const char *cursor, GError **error)
{
    g_auto(GStrv) ranges = g_strsplit(cursor, ",", merge->count + 1);
    bool valid = (int)g_strv_length(ranges) == merge->count;
    for (int i = 0; valid && i < merge->count; i++) {
        valid = seek_reader(&merge->sources[i].reader, ranges[i], merge->follow);
    }
    return valid || fail(error, ERROR_INVALID,
                         "cursor: give the one from the last answer, for the same workers");
}

static int by_arrival(const void *a, const void *b)
{
    const Source *first = a, *second = b;
    return compare_numbers(first->next.time_us, second->next.time_us)
               ?: compare_numbers(first->rank, second->rank);
}

static void offer(GTree *offers, Source *source, int64_t offset)
{
    source->next = times_find(&source->times, source->reader.folder, offset);
    g_tree_insert(offers, source, NULL);
}

/* Some of the lines before a source's offset, the last first. */
typedef struct {
    int64_t starts[STARTS_MAX];
    int count, taken;
} Earlier;

static void offer_earlier(GTree *offers, Source *source, Earlier *earlier)
{
    const LineReader *reader = &source->reader;
    if (earlier->taken == earlier->count) {
        earlier->count =
            lines_find_before(reader->folder, reader->offset, earlier->starts, STARTS_MAX);
        earlier->taken = 0;
    }
    if (earlier->count > 0) {
        offer(offers, source, earlier->starts[earlier->taken]);
    }
}

/* The same merge, backwards from the ends. */
void merge_seek_tail(Merge *merge, int64_t lines)
{
    g_autoptr(GTree) offers = g_tree_new(by_arrival);
    g_autofree Earlier *all = g_new0(Earlier, merge->count);
    for (int i = 0; i < merge->count; i++) {
        merge->sources[i].reader.offset = merge->sources[i].reader.end;
        offer_earlier(offers, &merge->sources[i], &all[i]);
    }
    for (; lines > 0 && g_tree_nnodes(offers) > 0; lines--) {
        Source *source = g_tree_node_key(g_tree_node_last(offers));
        Earlier *earlier = &all[source - merge->sources];
        g_tree_remove(offers, source);
        source->reader.offset = earlier->starts[earlier->taken++];
        offer_earlier(offers, source, earlier);
    }
}

typedef struct {
    json_t *items;
    GString *text; /* Of the item that is being made. */
    size_t text_bytes;
    int64_t scanned_bytes, deadline_ms;
} Answer;

static bool is_full(const Answer *answer)
{
    return answer->text_bytes + answer->text->len >= TEXT_BYTES_MAX ||
           json_array_size(answer->items) >= ITEMS_MAX ||
           answer->scanned_bytes >= SCANNED_BYTES_MAX ||
           (answer->scanned_bytes > 0 && clock_monotonic_ms() >= answer->deadline_ms);
}

static void add_item(Answer *answer, const Source *source, const char *key, json_t *value)
{
    json_array_append_new(answer->items,
                          json_pack("{si so so}", "worker", source->rank, "at",
                                    json_time(source->next.time_us / 1000), key, value));
}

static void end_item(Answer *answer, const Source *source)
{
    if (answer->text->len > 0) {
        add_item(answer, source, "text",
                 json_stringn_nocheck(answer->text->str, answer->text->len));
        answer->text_bytes += answer->text->len;
        g_string_truncate(answer->text, 0);
    }
}

static bool add_drawing(Answer *answer, const Search *search, LogLine drawing, GError **error)
{
    g_autofree char *text = g_utf8_make_valid(drawing.text, (gssize)drawing.size);
    bool wanted = true;
    if (search && !search_line(search, text, &wanted, error)) {
        return false;
    }
    if (wanted) {
        g_string_append_c(g_string_append(answer->text, text), '\n');
    }
    return true;
}

/* A search also sees what a progress bar has drawn over. */
static bool add_line(Answer *answer, const Search *search, LogLine line, GError **error)
{
    LogLine drawing = {""};
    if (!search || !line_take_drawing(&line, &drawing)) {
        return add_drawing(answer, search, line_last_drawing(line), error);
    }
    do {
        if (!add_drawing(answer, search, drawing, error)) {
            return false;
        }
    } while (line_take_drawing(&line, &drawing));
    return true;
}

/* Takes the lines that began in one arrival. *found is false if it has no more whole ones. */
static bool take_lines(const Merge *merge, Source *source, Answer *answer, bool *found,
                       GError **error)
{
    LineReader *reader = &source->reader;
    bool impatient = merge->now_us - source->next.time_us >= PATIENCE_US;
    for (*found = true; *found && reader->offset < source->next.until && !is_full(answer);) {
        LogLine line;
        if (!line_reader_next(reader, impatient, &line, found, error)) {
            return false;
        }
        answer->scanned_bytes += *found ? (int64_t)line.size + 1 : 0;
        if (line.dropped_bytes) {
            end_item(answer, source);
            add_item(answer, source, "dropped_bytes", json_integer(line.dropped_bytes));
        } else if (*found && !add_line(answer, merge->search, line, error)) {
            return false;
        }
    }
    end_item(answer, source);
    return true;
}

json_t *merge_read(Merge *merge, GError **error)
{
    g_autoptr(GTree) offers = g_tree_new(by_arrival);
    for (Source *source = merge->sources; source < merge->sources + merge->count; source++) {
        if (source->reader.offset < source->reader.end) {
            offer(offers, source, source->reader.offset);
        }
    }
    g_autoptr(json_t) items = json_array();
    g_autoptr(GString) text = g_string_new("");
    Answer answer = {items, text, .deadline_ms = clock_monotonic_ms() + WORK_MS_MAX};
    while (g_tree_nnodes(offers) > 0 && !is_full(&answer)) {
        Source *source = g_tree_node_key(g_tree_node_first(offers));
        bool found = false;
        g_tree_remove(offers, source);
        if (!take_lines(merge, source, &answer, &found, error)) {
            return NULL;
        }
        if (found && source->reader.offset < source->reader.end) {
            offer(offers, source, source->reader.offset);
        } else {
            line_reader_rest(&source->reader);
        }
    }
    merge->caught_up = g_tree_nnodes(offers) == 0;
    return g_steal_pointer(&items);
}

bool merge_has_caught_up(const Merge *merge)
{
    return merge->caught_up;
}

bool merge_is_complete(const Merge *merge)
{
    return merge->caught_up && merge->is_final;
}
