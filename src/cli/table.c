#include "cli/table.h"

#include "base/clock.h"
#include "base/units.h"
#include "cli/output.h"

#include <string.h>
#include <unistd.h>

enum {
    COLUMNS_MAX = 16,
    GAP = 2,
    SHORTENED_WIDTH_MIN = 16,
};

static void append_value(GString *cell, const json_t *value)
{
    if (json_is_string(value)) {
        text_append_clean(cell, json_string_value(value));
    } else if (json_is_number(value)) {
        char digits[G_ASCII_DTOSTR_BUF_SIZE];
        g_string_append(cell,
                        g_ascii_formatd(digits, sizeof digits, "%.15g", json_number_value(value)));
    } else if (json_is_boolean(value)) {
        g_string_append(cell, json_is_true(value) ? "yes" : "no");
    }
    for (size_t i = 0; i < json_array_size(value); i++) {
        g_string_append(cell, i ? ", " : "");
        append_value(cell, json_array_get(value, i));
    }
}

void cell_value(GString *cell, const json_t *row, const char *key)
{
    append_value(cell, json_object_get(row, key));
}

void cell_size(GString *cell, const json_t *row, const char *key)
{
    g_autofree char *text = size_format_rounded(json_get_integer(row, key));
    g_string_append(cell, text);
}

void cell_time(GString *cell, const json_t *row, const char *key)
{
    const char *text = json_get_text(row, key);
    g_autoptr(GDateTime) time = text ? g_date_time_new_from_iso8601(text, NULL) : NULL;
    g_autoptr(GDateTime) local = time ? g_date_time_to_local(time) : NULL;
    g_autofree char *shown = local ? g_date_time_format(local, "%F %T") : NULL;
    g_string_append(cell, shown ? shown : "");
}

void cell_append_duration(GString *cell, int64_t seconds)
{
    int64_t step = seconds >= 86400 ? 3600 : seconds >= 3600 ? 60 : 1;
    g_autofree char *text = duration_format(seconds - seconds % step);
    g_string_append(cell, text);
}

void cell_age(GString *cell, const json_t *row, const char *key)
{
    const char *text = json_get_text(row, key);
    int64_t time_ms = 0;
    if (text && clock_parse(text, &time_ms)) {
        cell_append_duration(cell, (clock_now_ms() - time_ms) / 1000);
    }
}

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
    size_t count;
    size_t widths[COLUMNS_MAX];
    GPtrArray *cells; /* Row by row, the titles first. */
    GStringChunk *texts;
} Grid;

static void grid_add(Grid *grid, const char *text)
{
    size_t column = grid->cells->len % grid->count;
    /* Only the last cell may be empty, or scripts would lose count of the columns. */
    text = *text || column == grid->count - 1 ? text : "-";
    size_t width = text_width(text);
    grid->widths[column] = MAX(grid->widths[column], width);
    g_ptr_array_add(grid->cells, g_string_chunk_insert(grid->texts, text));
}

static void grid_print(const Grid *grid, const Column *columns, size_t line_width)
{
    bool colour = terminal_has_colour(STDOUT_FILENO);
    for (guint first = 0; first < grid->cells->len; first += grid->count) {
        char **row = (char **)&grid->cells->pdata[first];
        size_t printed = 0, start = 0;
        for (size_t i = 0; i < grid->count && *row[i]; i++) {
            if (i == grid->count - 1 && line_width >= start + SHORTENED_WIDTH_MIN) {
                text_shorten(row[i], line_width - start);
            }
            for (; printed < start; printed++) {
                putchar_unlocked(' ');
            }
            print_cell(row[i], colour && columns[i].coloured);
            printed += text_width(row[i]);
            start += grid->widths[i] + GAP;
        }
        putchar('\n');
    }
}

void table_print(const Column *columns, const json_t *rows, bool whole)
{
    g_autoptr(GPtrArray) cells = g_ptr_array_new();
    g_autoptr(GStringChunk) texts = g_string_chunk_new(64 * KIB);
    Grid grid = {.cells = cells, .texts = texts};
    while (columns[grid.count].title) {
        grid.count++;
    }
    g_assert(grid.count > 0 && grid.count <= COLUMNS_MAX);
    for (const Column *column = columns; column->title; column++) {
        g_autofree char *title = g_strdelimit(g_ascii_strup(column->title, -1), " ", '-');
        grid_add(&grid, title);
    }
    g_autoptr(GString) cell = g_string_new("");
    for (size_t i = 0; i < json_array_size(rows); i++) {
        for (const Column *column = columns; column->title; column++) {
            write_cell(cell, column, json_array_get(rows, i));
            grid_add(&grid, cell->str);
        }
    }
    grid_print(&grid, columns, whole ? 0 : terminal_columns(STDOUT_FILENO));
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
