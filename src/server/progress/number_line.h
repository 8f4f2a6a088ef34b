/* One line in which a job reports its numbers. docs/progress.md gives the forms. The text is a
 * tenant's, and may hold any bytes. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define NUMBER_LINE_MARKER "berth: "
#define NO_STEP (-1)

enum {
    NUMBER_LINE_BYTES_MAX = 8192,
    NUMBER_NAME_BYTES_MAX = 64,
    NUMBER_NAMES_MAX = 64, /* Of a line, and of a job. */
};

typedef struct {
    char name[NUMBER_NAME_BYTES_MAX + 1];
    double value; /* May be NaN or infinite. */
} NamedNumber;

typedef struct {
    int64_t step, total_steps; /* Or NO_STEP. */
    int count;
    NamedNumber numbers[NUMBER_NAMES_MAX];
} NumberLine;

/* Each takes a line without its ending, and is false if that reports nothing. */
bool number_line_from_log(const char *text, size_t size, NumberLine *line);
bool number_line_from_file(const char *text, size_t size, NumberLine *line);

/* Whether it shows by itself that it is whole, as a JSON object does. */
bool number_line_is_closed(const char *text, size_t size);
