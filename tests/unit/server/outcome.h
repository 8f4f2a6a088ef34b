/* For tables of what gives JSON or an error. */
#pragma once

#include "base/json.h"

#include <string.h>

/* Takes over both. `expected` is JSON with ' for ", or else a part of the error. */
static inline void assert_outcome(json_t *outcome, GError *error, const char *expected)
{
    g_autofree char *text = outcome ? g_strdelimit(json_encode(outcome), "\"", '\'') : NULL;
    const char *message = error ? error->message : "";
    g_assert_cmpstr(text ?: strstr(message, expected) ? expected : message, ==, expected);
    json_decref(outcome);
    g_clear_error(&error);
}
