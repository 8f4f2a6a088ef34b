/* A stored log's lines by number, each as a terminal would be left showing it. */
#pragma once

#include "server/logs/index.h"
#include "server/logs/lines.h"

enum {
    SHOWN_BYTES_MAX = 4096
};

/* `line` is cut at SHOWN_BYTES_MAX, maybe within a character, and is valid only during the call. */
typedef void LineVisitor(int64_t number, LogLine line, void *data);

/* Visits those of the lines from `first` up to `end` that the index has, gaps included. */
bool shown_lines_visit(const char *folder, const LogIndex *index, int64_t first, int64_t end,
                       LineVisitor *visit, void *data, GError **error);

/* Valid UTF-8, of at most SHOWN_BYTES_MAX. */
char *shown_line_text(LogLine line);
