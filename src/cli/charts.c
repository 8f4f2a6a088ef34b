#include "cli/charts.h"

#include "base/units.h"
#include "cli/output.h"
#include "cli/table.h"

#include <math.h>
#include <string.h>

enum {
    /* What the columns before the sparkline come to at most. */
    FIGURES_WIDTH = 58,
    SPARKS_MIN = 10,
    SPARKS_UNLIMITED = 60,
    CARD_ID_SHOWN = 8,
    LEVELS = 8,
};

/* Each is NAN if there is no reading. */
typedef struct {
    double last, mean, max;
} Figures;

static Figures figures_of(const json_t *values, size_t from, size_t to)
{
    Figures figures = {NAN, NAN, NAN};
    double sum = 0, count = 0;
    for (size_t i = from; i < to; i++) {
        if (json_is_number(json_array_get(values, i))) {
            double value = json_number_value(json_array_get(values, i));
            sum += value;
            figures = (Figures){value, sum / ++count, figures.max > value ? figures.max : value};
        }
    }
    return figures;
}

static bool is_percentage(const char *metric)
{
    return g_strv_contains((const char *[]){"io_wait", "gpu_utilisation", "gpu_fan", NULL}, metric);
}

static json_t *amount_to_json(const char *metric, double value)
{
    if (isnan(value)) {
        return json_null();
    }
    if (strstr(metric, "_bytes")) {
        g_autofree char *size = size_format_rounded((int64_t)value);
        return json_string(size);
    }
    bool whole = value >= 10 || value == (double)(int)value;
    return json_sprintf("%.*f%s", whole ? 0 : 2, value, is_percentage(metric) ? "%" : "");
}

/* From zero to `top`. A gap stays blank. */
static json_t *sparkline(const json_t *values, double top, size_t width)
{
    static const char *const bars[LEVELS] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    size_t count = json_array_size(values);
    width = MIN(width, count);
    g_autoptr(GString) line = g_string_new("");
    for (size_t i = 0; i < width; i++) {
        double mean = figures_of(values, i * count / width, (i + 1) * count / width).mean;
        int level = mean > 0 ? (int)(MIN(mean / top, 1) * (LEVELS - 1) + 0.5) : 0;
        g_string_append(line, isnan(mean) ? " " : bars[level]);
    }
    return json_string(line->str);
}

/* The end of an id is what tells cards apart. */
static json_t *card_to_json(const char *id)
{
    glong length = id ? g_utf8_strlen(id, -1) : 0;
    return json_text(length > CARD_ID_SHOWN ? g_utf8_offset_to_pointer(id, length - CARD_ID_SHOWN)
                                            : id);
}

static json_t *row_for(const json_t *series, size_t width)
{
    const char *metric = json_get_text(series, "metric") ?: "";
    const json_t *values = json_object_get(series, "values");
    Figures all = figures_of(values, 0, json_array_size(values));
    return json_pack("{ss so so so so so}", "metric", metric, "gpu",
                     card_to_json(json_get_text(series, "gpu")), "last",
                     amount_to_json(metric, all.last), "mean", amount_to_json(metric, all.mean),
                     "max", amount_to_json(metric, all.max), "history",
                     sparkline(values, is_percentage(metric) ? 100 : all.max, width));
}

void charts_draw(GString *page, const json_t *answer, PageSize size)
{
    const json_t *series = json_object_get(answer, "series");
    if (json_array_size(series) == 0) {
        g_string_append(page, "There are no readings in that range.\n");
        return;
    }
    size_t width = size.columns ? MAX(size.columns, FIGURES_WIDTH + SPARKS_MIN) - FIGURES_WIDTH
                                : SPARKS_UNLIMITED;
    /* Beside the heading, the titles and the count of those that are left out. */
    size_t shown = MIN(json_array_size(series), size.rows ? MAX(size.rows, 4) - 3 : SIZE_MAX);
    g_autoptr(json_t) rows = json_array();
    for (size_t i = 0; i < shown; i++) {
        json_array_append_new(rows, row_for(json_array_get(series, i), width));
    }
    g_autoptr(json_t) when =
        json_pack("{so}", "start", json_time(json_get_integer(answer, "start") * 1000));
    g_autofree char *step = duration_format(json_get_integer(answer, "step_s"));
    g_string_append(page, "From ");
    cell_time(page, when, "start");
    g_string_append_printf(page, ", in steps of %s.\n", step);
    table_append(page,
                 COLUMNS({"metric", "metric"}, {"GPU", "gpu"}, {"last", "last"}, {"mean", "mean"},
                         {"max", "max"}, {"history", "history"}),
                 rows);
    if (shown < json_array_size(series)) {
        g_string_append_printf(page, "and %zu more; --once prints them all\n",
                               json_array_size(series) - shown);
    }
}
