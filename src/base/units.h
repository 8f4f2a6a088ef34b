/* Sizes, durations and counts as people write them. Formatted values parse back, and are freed
 * with g_free(). */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define KIB INT64_C(1024)
#define MIB (1024 * KIB)
#define GIB (1024 * MIB)
#define TIB (1024 * GIB)

/* "8G", "8g", "8GB", "8Gi", "8 GiB" and "1.5G" are all powers of 1024. A bare number is bytes. */
bool size_parse(const char *text, int64_t *bytes, GError **error);

/* Exact: "8G", "1536M". */
char *size_format(int64_t bytes);

/* For reading, to three digits: "1.5G". */
char *size_format_rounded(int64_t bytes);

/* "90s", "1h30m", "1.5h", "2 days" or "01:30:00". A bare number other than 0 is ambiguous. */
bool duration_parse(const char *text, int64_t *seconds, GError **error);

/* Exact: "1h30m". */
char *duration_format(int64_t seconds);

/* A count with up to three decimals, as thousandths: "0.25" and "250m" are 250. */
bool milli_parse(const char *text, int64_t *milli, GError **error);
char *milli_format(int64_t milli);
