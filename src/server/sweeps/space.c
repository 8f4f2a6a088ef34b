#include "server/sweeps/space.h"

#include "base/error.h"
#include "base/fields.h"
#include "spec/parameters.h"

#include <math.h>
#include <string.h>

enum {
    DRAWS_PER_RUN_MAX = 50
};

#define NUMBER "([-+]?(?:\\d+(?:\\.\\d+)?|\\.\\d+)(?:[eE][-+]?\\d+)?)"

/* NULL unless it is a range. */
static json_t *range_of_text(const char *text)
{
    g_auto(GStrv) parts =
        g_regex_split_simple("^ *" NUMBER " *\\.\\. *" NUMBER "(:log|) *\\z", text, G_REGEX_RAW, 0);
    return g_strv_length(parts) > 3
               ? json_pack("{ss ss sb}", "min", parts[1], "max", parts[2], "log", *parts[3] != '\0')
               : NULL;
}

typedef struct {
    char *min, *max;
    bool is_log;
} Range;

static json_t *check_range(const Range *range, const json_t *declaration, GError **error)
{
    g_autoptr(json_t) low = json_string(range->min), high = json_string(range->max);
    const char *common = parameter_common_type(parameter_type_of(low), parameter_type_of(high));
    bool is_whole = g_str_equal(json_get_text(declaration, "type") ?: common, "int");
    g_autoptr(json_t) number = json_pack("{ss}", "type", is_whole ? "int" : "float");
    g_autoptr(json_t) min = parameter_accept(number, low, error);
    g_autoptr(json_t) max = min ? parameter_accept(number, high, error) : NULL;
    if (!max) {
        return NULL;
    }
    double from = json_number_value(min), to = json_number_value(max);
    if (from >= to || from < -1e15 || to > 1e15 || (range->is_log && from <= 0)) {
        error_set(error, ERROR_INVALID, "a range goes upwards%s",
                  range->is_log ? ", and a logarithmic one from above 0" : ", within 1e15 of 0");
        return NULL;
    }
    return json_pack("{sO sO sb}", "min", min, "max", max, "log", range->is_log);
}

static json_t *read_range(json_t *given, const json_t *declaration, GError **error)
{
    static const Field fields[] = {
        {"min", field_text, offsetof(Range, min), 1, 40, .required = true},
        {"max", field_text, offsetof(Range, max), 1, 40, .required = true},
        {"log", field_bool, offsetof(Range, is_log)},
        {0},
    };
    Range range = {0};
    json_t *checked = fields_read(fields, &(Document){given}, &range, error)
                          ? check_range(&range, declaration, error)
                          : NULL;
    fields_clear(fields, &range);
    return checked;
}

static json_t *read_dimension(json_t *given, const json_t *declaration, GError **error)
{
    g_autoptr(json_t) range =
        json_is_object(given) ? json_incref(given) : range_of_text(json_string_value(given) ?: "");
    if (range) {
        return read_range(range, declaration, error);
    }
    if (json_is_null(given) || (json_is_array(given) && json_array_size(given) == 0)) {
        error_set(error, ERROR_INVALID, "give values such as 0.1,0.01, or a range such as 0..1");
        return NULL;
    }
    return json_is_array(given) ? json_incref(given) : json_pack("[O]", given);
}

/* Only in the form NAME=A,B,C does a comma part values. */
static json_t *split_values(json_t *text)
{
    if (!json_is_string(text) || !strchr(json_string_value(text), ',')) {
        return json_incref(text);
    }
    g_auto(GStrv) values = g_strsplit(json_string_value(text), ",", -1);
    for (char **value = values; *value; value++) {
        g_strstrip(*value);
    }
    return json_from_strv(values);
}

static bool add_dimensions(json_t *space, json_t *given, const json_t *declared, GError **error)
{
    g_autoptr(json_t) assignments = assignments_read(given, error);
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach (assignments, name, value) {
        g_autoptr(json_t) values = json_is_object(given) ? json_incref(value) : split_values(value);
        json_t *dimension = read_dimension(values, json_object_get(declared, name), error);
        if (json_object_set_new(space, name, dimension) < 0) {
            return fail_within(error, "%.60s: ", name);
        }
    }
    return assignments;
}

json_t *space_read(json_t *given, const json_t *declared, GError **error)
{
    g_autoptr(json_t) parts = json_is_array(given) ? json_incref(given) : json_pack("[O*]", given);
    g_autoptr(json_t) space = json_object();
    for (size_t i = 0; i < json_array_size(parts); i++) {
        if (!add_dimensions(space, json_array_get(parts, i), declared, error)) {
            return NULL;
        }
    }
    return g_steal_pointer(&space);
}

static json_t *multiply(const json_t *runs, const char *name, const json_t *values)
{
    json_t *product = json_array();
    for (size_t i = 0; i < json_array_size(runs); i++) {
        for (size_t n = 0; n < json_array_size(values); n++) {
            json_t *run = json_copy(json_array_get(runs, i));
            json_object_set(run, name, json_array_get(values, n));
            json_array_append_new(product, run);
        }
    }
    return product;
}

json_t *space_grid(json_t *space, GError **error)
{
    g_autoptr(json_t) runs = json_pack("[{}]");
    const char *name = NULL;
    json_t *values = NULL;
    json_object_foreach (space, name, values) {
        if (json_is_object(values)) {
            error_set(error, ERROR_INVALID,
                      "%.60s: a range needs a random search; give its number of runs with "
                      "--random N, or the key random",
                      name);
            return NULL;
        }
        if (json_array_size(runs) * json_array_size(values) > SWEEP_RUNS_MAX) {
            error_set(error, ERROR_INVALID,
                      "the grid has over %d runs; give fewer values, or search it at random",
                      SWEEP_RUNS_MAX);
            return NULL;
        }
        g_autoptr(json_t) fewer = runs;
        runs = multiply(fewer, name, values);
    }
    return g_steal_pointer(&runs);
}

/* To four digits, or as many more as the range is narrow, so that it can be read and typed. */
static double shorten(double number, double min, double max)
{
    double spare = log10(MAX(fabs(min), fabs(max)) / (max - min));
    char format[8], text[G_ASCII_DTOSTR_BUF_SIZE];
    g_snprintf(format, sizeof format, "%%.%dg", 4 + (int)CLAMP(spare, 0, 11));
    double rounded = g_ascii_strtod(g_ascii_formatd(text, sizeof text, format, number), NULL);
    return CLAMP(rounded, min, max);
}

static json_t *draw(const json_t *dimension, GRand *dice)
{
    if (json_is_array(dimension)) {
        int count = (int)json_array_size(dimension);
        return json_incref(json_array_get(dimension, g_rand_int_range(dice, 0, count)));
    }
    bool is_whole = json_is_integer(json_object_get(dimension, "min"));
    double min = json_number_value(json_object_get(dimension, "min"));
    double max = json_number_value(json_object_get(dimension, "max"));
    double end = max + is_whole;
    double number = json_get_bool(dimension, "log")
                        ? exp(g_rand_double_range(dice, log(min), log(end)))
                        : g_rand_double_range(dice, min, end);
    return is_whole ? json_integer((json_int_t)CLAMP(floor(number), min, max))
                    : json_real(shorten(number, min, max));
}

json_t *space_sample(json_t *space, int64_t count, uint32_t seed)
{
    g_autoptr(GRand) dice = g_rand_new_with_seed(seed);
    g_autoptr(GHashTable) drawn = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    json_t *runs = json_array();
    for (int64_t draws = count * DRAWS_PER_RUN_MAX;
         draws > 0 && (int64_t)json_array_size(runs) < count; draws--) {
        g_autoptr(json_t) run = json_object();
        const char *name = NULL;
        json_t *dimension = NULL;
        json_object_foreach (space, name, dimension) {
            json_object_set_new(run, name, draw(dimension, dice));
        }
        g_autofree char *text = json_encode(run);
        if (g_hash_table_add(drawn, g_compute_checksum_for_string(G_CHECKSUM_SHA256, text, -1))) {
            json_array_append(runs, run);
        }
    }
    return runs;
}
