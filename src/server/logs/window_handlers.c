/* A log by line numbers, for a viewer that shows a part of it at a time. */
#include "base/units.h"
#include "server/jobs/view.h"
#include "server/logs/archive.h"
#include "server/logs/finder.h"
#include "server/logs/handlers.h"
#include "server/logs/search.h"

#include <string.h>

enum {
    COUNT_DEFAULT = 100,
    COUNT_MAX = 1000,
    MATCHES_MAX = 10000,
};

typedef struct {
    char *folder;
    LogIndex *index;
    bool complete;
} ChosenLog;

static void chosen_log_clear(ChosenLog *log)
{
    g_free(log->folder);
    g_clear_pointer(&log->index, log_index_unref);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ChosenLog, chosen_log_clear)

/* The job first: an attempt is recorded as over only when all its output is stored. */
static bool choose_log(const Call *call, ChosenLog *log, GError **error)
{
    g_autoptr(Job) job = call_job(call, error);
    WorkerId worker;
    if (!job || !call_worker(call, job, &worker, error)) {
        return false;
    }
    log->complete = job_attempt_is_over(job, worker.attempt);
    log->folder = log_path(call->server, worker);
    log->index = log_index(call->server->log_indexes, log->folder, error);
    return log->index;
}

/* The cap makes one gap. An outage or a full disk can make more. */
static json_t *largest_gap(const LogIndex *index)
{
    const LogBlock *after = NULL;
    for (const LogBlock *block = index->blocks; block < index->blocks + index->count; block++) {
        after = block->gap_bytes > (after ? after->gap_bytes : 0) ? block : after;
    }
    return after ? json_pack("{sI sI}", "line", (json_int_t)after->first_line - 1, "bytes",
                             (json_int_t)after->gap_bytes)
                 : json_null();
}

static void add_line(int64_t number, LogLine line, void *window)
{
    json_t *lines = json_object_get(window, "lines");
    if (line.dropped_bytes &&
        number != json_get_integer(json_object_get(window, "dropped"), "line")) {
        g_autofree char *size = size_format_rounded(line.dropped_bytes);
        json_array_append_new(lines, json_sprintf(LOG_GAP_NOTICE, size));
    } else {
        g_autofree char *text = shown_line_text(line);
        json_array_append_new(lines, json_text(text));
    }
}

bool get_log_window(Call *call, GError **error)
{
    int64_t first = -1, count = COUNT_DEFAULT;
    g_auto(ChosenLog) log = {0};
    if (!call_query_integer(call, "line", G_MININT32, G_MAXINT64, &first, error) ||
        !call_query_integer(call, "count", 0, COUNT_MAX, &count, error) ||
        !choose_log(call, &log, error)) {
        return false;
    }
    int64_t total = log.index->lines;
    first = first < 0 ? MAX(total - count, 0) : MIN(first, total);
    g_autoptr(json_t) window =
        json_pack("{sI sI s[] sb so}", "total", (json_int_t)total, "line", (json_int_t)first,
                  "lines", "complete", log.complete, "dropped", largest_gap(log.index));
    return shown_lines_visit(log.folder, log.index, first, first + count, add_line, window,
                             error) &&
           call_reply(call, 200, g_steal_pointer(&window));
}

typedef struct {
    Finder *finder;
    json_t *numbers;
    json_int_t total;
} Matches;

static void note_match(int64_t number, LogLine line, void *data)
{
    Matches *matches = data;
    if (finder_matches(matches->finder, line) && ++matches->total <= MATCHES_MAX) {
        json_array_append_new(matches->numbers, json_integer(number));
    }
}

bool find_in_log(Call *call, GError **error)
{
    const char *text = call_query(call, "text") ?: "";
    if (!*text || strlen(text) > SEARCH_PATTERN_BYTES_MAX) {
        return fail(error, ERROR_INVALID, "text: give what to look for, in at most %d bytes",
                    SEARCH_PATTERN_BYTES_MAX);
    }
    g_auto(ChosenLog) log = {0};
    g_autoptr(Finder) finder = finder_new(text);
    g_autoptr(json_t) numbers = json_array();
    Matches matches = {finder, numbers};
    return choose_log(call, &log, error) &&
           shown_lines_visit(log.folder, log.index, 0, log.index->lines, note_match, &matches,
                             error) &&
           call_reply(call, 200, json_pack("{sO sI}", "lines", numbers, "total", matches.total));
}
