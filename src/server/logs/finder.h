/* Looks for plain text in lines, in any case, and past their colours. One thread at a time. */
#pragma once

#include "server/logs/shown_lines.h"

typedef struct Finder Finder;

/* `text` is valid UTF-8. */
Finder *finder_new(const char *text);
void finder_free(Finder *finder);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Finder, finder_free)

/* `line` has at most SHOWN_BYTES_MAX. */
bool finder_matches(Finder *finder, LogLine line);
