#include "cli/table.h"

#include "base/units.h"
#include "cli/output.h"

#include <string.h>
#include <unistd.h>

enum {
    GAP = 2,
    SHORTENED_WIDTH_MIN = 16,
};

static void write_cell(GString *cell, const Column *column, const json_t *row)
{
    g_string_truncate(cell, 0);
    (column->write ? column->write : cell_value)(cell, row, column->key);
}

static void print_cell(const char *text, bool coloured)
{
    static const struct {
        const char *state;
        int colour;
    } colours[] = {
        {"failed", 31},  {"error", 31},   {"succeeded", 32}, {"ok", 32},
        {"pending", 33}, {"warning", 33}, {"starting", 36},  {"running", 36},
        {"failing", 31}, {"ready", 32},   {"serving", 32},   {"updating", 36},
    };
    for (size_t i = 0; coloured && i < G_N_ELEMENTS(colours); i++) {
        if (g_str_equal(text, colours[i].state)) {
            printf("\033[%dm%s\033[0m", colours[i].colour, text);
            return;
        }
    }
    fputs(text, stdout);
}

typedef struct {
    char *text;
    size_t width;
} Cell;

struct Table {
    const Column *columns;
    size_t count; /* Of columns. */
    GArray *rows; /* Each element is `count` cells. The first has the titles. */
    GStringChunk *texts;
};

static Cell *row_at(const Table *table, size_t index)
{
    return (Cell *)table->rows->data + index * table->count;
}

static Cell make_cell(Table *table, size_t column, const char *text)
{
    /* Only the last cell may be empty, or scripts would lose count of the columns. */
    text = *text || column == table->count - 1 ? text : "-";
    return (Cell){g_string_chunk_insert(table->texts, text), text_width(text)};
}

Table *table_new(const Column *columns)
{
    Table *table = g_new0(Table, 1);
    table->columns = columns;
    table->texts = g_string_chunk_new(64 * KIB);
    Cell titles[TABLE_COLUMNS_MAX];
    while (columns[table->count].title) {
        table->count++;
    }
    g_assert(table->count > 0 && table->count <= TABLE_COLUMNS_MAX);
    for (size_t i = 0; i < table->count; i++) {
        g_autofree char *title = g_strdelimit(g_ascii_strup(columns[i].title, -1), " ", '-');
        g_autoptr(GString) clean = g_string_new("");
        text_append_clean(clean, title);
        titles[i] = make_cell(table, i, clean->str);
    }
    table->rows = g_array_new(false, false, table->count * sizeof(Cell));
    g_array_append_vals(table->rows, titles, 1);
    return table;
}

void table_add(Table *table, const json_t *rows)
{
    g_autoptr(GString) text = g_string_new("");
    for (size_t row = 0; row < json_array_size(rows); row++) {
        Cell cells[TABLE_COLUMNS_MAX];
        for (size_t i = 0; i < table->count; i++) {
            write_cell(text, &table->columns[i], json_array_get(rows, row));
            cells[i] = make_cell(table, i, text->str);
        }
        g_array_append_vals(table->rows, cells, 1);
    }
}

size_t table_length(const Table *table)
{
    return table->rows->len - 1;
}

void table_keep_reversed(Table *table, size_t count)
{
    g_autoptr(GArray) reversed = g_array_new(false, false, table->count * sizeof(Cell));
    g_array_append_vals(reversed, row_at(table, 0), 1);
    for (size_t row = MIN(count, table_length(table)); row > 0; row--) {
        g_array_append_vals(reversed, row_at(table, row), 1);
    }
    g_array_unref(table->rows);
    table->rows = g_steal_pointer(&reversed);
}

static void measure_columns(const Table *table, size_t widths[static TABLE_COLUMNS_MAX])
{
    for (guint row = 0; row < table->rows->len; row++) {
        for (size_t i = 0; i < table->count; i++) {
            widths[i] = MAX(widths[i], row_at(table, row)[i].width);
        }
    }
}

void table_show(Table *table, bool whole)
{
    size_t widths[TABLE_COLUMNS_MAX] = {0};
    measure_columns(table, widths);
    size_t line_width = whole ? 0 : terminal_columns(STDOUT_FILENO);
    bool colour = terminal_has_colour(STDOUT_FILENO);
    for (guint row = 0; row < table->rows->len; row++) {
        const Cell *cells = row_at(table, row);
        size_t printed = 0, start = 0;
        for (size_t i = 0; i < table->count && *cells[i].text; i++) {
            if (i == table->count - 1 && line_width >= start + SHORTENED_WIDTH_MIN) {
                text_shorten(cells[i].text, line_width - start);
            }
            for (; printed < start; printed++) {
                putchar_unlocked(' ');
            }
            print_cell(cells[i].text, colour && table->columns[i].coloured);
            printed += cells[i].width;
            start += widths[i] + GAP;
        }
        putchar('\n');
    }
}

void table_free(Table *table)
{
    g_array_unref(table->rows);
    g_string_chunk_free(table->texts);
    g_free(table);
}

void table_print(const Column *columns, const json_t *rows, bool whole)
{
    g_autoptr(Table) table = table_new(columns);
    table_add(table, rows);
    table_show(table, whole);
}

void table_print_section(const Column *columns, const json_t *rows, bool whole)
{
    if (json_array_size(rows) > 0) {
        putchar('\n');
        table_print(columns, rows, whole);
    }
}

void table_append(GString *page, const Column *columns, const json_t *rows)
{
    g_autoptr(Table) table = table_new(columns);
    table_add(table, rows);
    size_t widths[TABLE_COLUMNS_MAX] = {0};
    measure_columns(table, widths);
    for (guint row = 0; row < table->rows->len; row++) {
        const Cell *cells = row_at(table, row);
        for (size_t i = 0; i < table->count && *cells[i].text; i++) {
            size_t padding = i ? widths[i - 1] - cells[i - 1].width + GAP : 0;
            g_string_append_printf(page, "%*s%s", (int)padding, "", cells[i].text);
        }
        g_string_append_c(page, '\n');
    }
}

void table_print_record(const Column *columns, const json_t *row)
{
    size_t width = 0;
    for (const Column *column = columns; column->title; column++) {
        width = MAX(width, strlen(column->title));
    }
    g_autoptr(GString) cell = g_string_new("");
    for (const Column *column = columns; column->title; column++) {
        write_cell(cell, column, row);
        if (cell->len > 0) {
            printf("%c%s:%*s", g_ascii_toupper(*column->title), column->title + 1,
                   (int)(width - strlen(column->title) + GAP), "");
            print_cell(cell->str, column->coloured && terminal_has_colour(STDOUT_FILENO));
            putchar('\n');
        }
    }
}
