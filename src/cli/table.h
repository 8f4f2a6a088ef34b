/* Shows JSON objects as a table, or one of them as labelled lines. */
#pragma once

#include "cli/cells.h"

#define TABLE_COLUMNS_MAX 16

/* A list of columns ends with one that has no title. */
typedef struct {
    const char *title; /* In lower case. */
    const char *key;
    CellWriter *write; /* cell_value by default. */
    bool coloured;     /* The cell is a state, such as "failed". */
} Column;

#define COLUMNS(...) ((const Column[]){__VA_ARGS__, {0}})

/* Keeps only the text of its rows, so that a long listing can be freed as it is read. */
typedef struct Table Table;

Table *table_new(const Column *columns);
void table_add(Table *table, const json_t *rows);
size_t table_length(const Table *table);

/* Keeps the first `count` rows, and turns their order round. */
void table_keep_reversed(Table *table, size_t count);

/* The last column is cut to fit a terminal unless `whole`. */
void table_show(Table *table, bool whole);

void table_free(Table *table);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Table, table_free)

/* All that in one step. */
void table_print(const Column *columns, const json_t *rows, bool whole);

/* The same after a blank line, for a table beneath a record. Nothing if there are no rows. */
void table_print_section(const Column *columns, const json_t *rows, bool whole);

/* The lines of table_print(), whole and without colour. */
void table_append(GString *page, const Column *columns, const json_t *rows);

/* Empty cells are left out. */
void table_print_record(const Column *columns, const json_t *row);
