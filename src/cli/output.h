/* Results go to stdout and messages to stderr. Text from a server may be another user's, so it is
 * cleaned before it reaches a terminal; only a job's own output and JSON pass as they are. */
#pragma once

#include "base/json.h"

#include <stdio.h>

/* Appends valid UTF-8 in which nothing can move the cursor or reorder the line. */
void text_append_clean(GString *line, const char *text);

/* The columns that clean text takes on a terminal. */
size_t text_width(const char *text);

/* Cuts clean text down to `width` columns, marking the cut. */
void text_shorten(char *text, size_t width);

/* A line for the user, on stderr. */
void say(const char *format, ...) G_GNUC_PRINTF(1, 2);
void say_error(const GError *error);

/* One line of a server's text, on stdout. */
void print_clean(const char *text);

void print_json(const json_t *value);

/* Unbuffered, so that a progress bar shows as it is drawn. */
bool print_bytes(int fd, const void *bytes, size_t size, GError **error);

/* 0 if the descriptor is no terminal, or the terminal does not say. */
size_t terminal_columns(int fd);
bool terminal_has_colour(int fd);
