/* Compression of answers. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Whether an Accept-Encoding header, which may be NULL, names gzip and does not refuse it. */
bool gzip_is_accepted(const char *accept_encoding);

/* Favours speed over size. NULL if there is no memory for it. */
GBytes *gzip_compress(GBytes *plain);
