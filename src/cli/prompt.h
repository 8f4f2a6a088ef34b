/* Asking the user, and reading what a script pipes in. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Whether there is somebody to ask. */
bool prompt_is_possible(void);

/* A line, without its end. */
char *prompt_line(const char *question, GError **error);
char *prompt_hidden(const char *question, GError **error);

/* Asks twice, and fails if the answers differ. */
char *prompt_new_password(GError **error);

/* All of stdin, followed by a NUL that *size does not count. */
char *input_read(size_t max_bytes, size_t *size, GError **error);

/* The next line of stdin, without its end. `what` names it if there is none. */
char *input_line(const char *what, GError **error);
