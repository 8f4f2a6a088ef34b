/* Berth's one error domain. A message names the thing, the problem and, where there is one, the
 * remedy. It starts in lower case and has no full stop, so that callers can prefix context. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#define BERTH_ERROR (berth_error_quark())

typedef enum {
    ERROR_INTERNAL,        /* Our fault, or the machine's. */
    ERROR_INVALID,         /* The input is wrong. */
    ERROR_UNAUTHENTICATED, /* We do not know who asks. */
    ERROR_FORBIDDEN,       /* We know, and they may not. */
    ERROR_NOT_FOUND,
    ERROR_CONFLICT, /* Right input, wrong moment or state. */
    ERROR_TOO_LARGE,
    ERROR_THROTTLED,
    ERROR_UNAVAILABLE, /* Trying again later may work. */
    ERROR_NO_SPACE,
} ErrorCode;

GQuark berth_error_quark(void);

void error_set(GError **error, ErrorCode code, const char *format, ...) G_GNUC_PRINTF(3, 4);
void error_set_valist(GError **error, ErrorCode code, const char *format, va_list arguments)
    G_GNUC_PRINTF(3, 0);

/* Appends ": " and the text for errno, and derives the code from errno. */
void error_set_errno(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* ERROR_INTERNAL for an error of another domain. */
ErrorCode error_code(const GError *error);

/* For `return fail(...)` in a function that returns bool. Macros, so that the compiler sees it. */
#define fail(error, code, ...) (error_set(error, code, __VA_ARGS__), false)
#define fail_errno(error, ...) (error_set_errno(error, __VA_ARGS__), false)
#define fail_within(error, ...) (g_prefix_error(error, __VA_ARGS__), false)
