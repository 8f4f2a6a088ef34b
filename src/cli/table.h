/* Shows JSON objects as a table, or one of them as labelled lines. */
#pragma once

#include "base/json.h"

/* Appends the cell for an object's key, through text_append_clean() if it is a server's text. */
typedef void CellWriter(GString *cell, const json_t *row, const char *key);

/* A list of columns ends with one that has no title. */
typedef struct {
    const char *title; /* In lower case. */
    const char *key;
    CellWriter *write; /* cell_value by default. */
    bool coloured;     /* The cell is a state, such as "failed". */
} Column;

#define COLUMNS(...) ((const Column[]){__VA_ARGS__, {0}})

CellWriter cell_value; /* Text, a number, yes or no, or a list of these. */
CellWriter cell_size;  /* Bytes. */
CellWriter cell_time;  /* As local time. */
CellWriter cell_age;   /* As the time since. */

/* Two units at most: "3h20m". */
void cell_append_duration(GString *cell, int64_t seconds);

/* The last column is cut to fit a terminal unless `whole`. */
void table_print(const Column *columns, const json_t *rows, bool whole);

/* Empty cells are left out. */
void table_print_record(const Column *columns, const json_t *row);
