/* For sorting. Each is negative if the first comes first. */
#pragma once

#include <stdint.h>
#include <string.h>

static inline int compare_numbers(int64_t a, int64_t b)
{
    return (a > b) - (a < b);
}

static inline int compare_reals(double a, double b)
{
    return (a > b) - (a < b);
}

/* These take pointers to an array's elements, as qsort() gives them. */

static inline int by_number(const void *a, const void *b)
{
    return compare_numbers(*(const int64_t *)a, *(const int64_t *)b);
}

static inline int by_text(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}
