/* Takes over the terminal to show one page after another. It is given back as it was, however the
 * program ends or is suspended. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct Screen Screen;

/* 0 for no limit. */
typedef struct {
    size_t rows, columns;
} PageSize;

/* NULL unless input and output are a terminal that can do this. */
Screen *screen_open(void);

PageSize screen_size(void);

/* Clean text, in lines. What does not fit is cut off. */
void screen_show(Screen *screen, const char *page);

/* Returns early if the page must be drawn again, and false if the user wants to leave. */
bool screen_wait(Screen *screen, int timeout_ms);

void screen_close(Screen *screen);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Screen, screen_close)
