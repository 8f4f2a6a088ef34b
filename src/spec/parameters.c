#include "spec/parameters.h"

#include "base/error.h"
#include "base/fields.h"
#include "base/suggest.h"
#include "spec/variables.h"

#include <math.h>
#include <string.h>

enum {
    PARAMETERS_MAX = 100
};

typedef enum {
    TYPE_INT,
    TYPE_FLOAT,
    TYPE_BOOL,
    TYPE_STRING,
} Type;

static const char *const type_names[] = {"int", "float", "bool", "string", NULL};

/* So 007 and 3.10 are text. */
const char *parameter_type_of(const json_t *value)
{
    static const char *const patterns[] = {
        [TYPE_INT] = "^(0|-?[1-9]\\d{0,14})\\z",
        [TYPE_FLOAT] = "^-?(0|[1-9]\\d{0,6})(\\.(0|\\d{0,13}[1-9]))?([eE][-+]?\\d{1,2})?\\z",
        [TYPE_BOOL] = "^(true|false)\\z",
    };
    if (json_is_real(value)) {
        return type_names[TYPE_FLOAT];
    }
    g_autofree char *text = field_scalar(value, NULL);
    Type type = TYPE_INT;
    while (type < TYPE_STRING &&
           !g_regex_match_simple(patterns[type], text ?: "", G_REGEX_RAW, 0)) {
        type++;
    }
    return type_names[type];
}

static bool is_numeric(const char *type)
{
    return g_str_equal(type, type_names[TYPE_INT]) || g_str_equal(type, type_names[TYPE_FLOAT]);
}

const char *parameter_common_type(const char *one, const char *other)
{
    return !one || g_str_equal(one, other)
               ? other
               : type_names[is_numeric(one) && is_numeric(other) ? TYPE_FLOAT : TYPE_STRING];
}

static json_t *convert_number(const char *text, bool is_whole, GError **error)
{
    gint64 whole = 0;
    if (is_whole && g_ascii_string_to_signed(text, 10, G_MININT64, G_MAXINT64, &whole, NULL)) {
        return json_integer(whole);
    }
    char *end = NULL;
    double number = g_ascii_strtod(text, &end);
    /* A spreadsheet writes 100000 as 1.00E+05. */
    bool fits = !is_whole || (fabs(number) < 1e15 && number == (double)(int64_t)number);
    if (end == text || *end || !isfinite(number) || !fits) {
        error_set(error, ERROR_INVALID, "\"%.60s\" is not a %snumber", text,
                  is_whole ? "whole " : "");
        return NULL;
    }
    return is_whole ? json_integer((int64_t)number) : json_real(number);
}

static json_t *convert(const char *type, const json_t *value, GError **error)
{
    g_autofree char *text = field_scalar(value, error);
    if (!text || g_str_equal(type, type_names[TYPE_STRING])) {
        return text ? json_string(text) : NULL;
    }
    if (is_numeric(type)) {
        return convert_number(text, g_str_equal(type, type_names[TYPE_INT]), error);
    }
    g_autofree char *word = g_ascii_strdown(text, -1);
    bool is_true = g_strv_contains((const char *[]){"true", "yes", "1", NULL}, word);
    if (!is_true && !g_strv_contains((const char *[]){"false", "no", "0", NULL}, word)) {
        error_set(error, ERROR_INVALID, "\"%.60s\" is neither true nor false", text);
        return NULL;
    }
    return json_boolean(is_true);
}

static bool check_allowed(const json_t *declaration, const json_t *value, GError **error)
{
    const json_t *min = json_object_get(declaration, "min");
    const json_t *max = json_object_get(declaration, "max");
    const json_t *choices = json_object_get(declaration, "choices");
    g_autofree char *shown = json_encode(value);
    bool is_low = min && json_number_value(value) < json_number_value(min);
    if (is_low || (max && json_number_value(value) > json_number_value(max))) {
        g_autofree char *bound = json_encode(is_low ? min : max);
        return fail(error, ERROR_INVALID, "%s is %s than %s", shown, is_low ? "less" : "more",
                    bound);
    }
    for (size_t i = 0; i < json_array_size(choices); i++) {
        if (json_equal(json_array_get(choices, i), value)) {
            return true;
        }
    }
    g_autofree char *all = choices ? json_encode(choices) : NULL;
    return !choices || fail(error, ERROR_INVALID, "%.60s is not one of %.200s", shown, all);
}

json_t *parameter_accept(const json_t *declaration, const json_t *value, GError **error)
{
    g_autoptr(json_t) typed = convert(json_get_text(declaration, "type"), value, error);
    return typed && check_allowed(declaration, typed, error) ? g_steal_pointer(&typed) : NULL;
}

/* It borrows all but the description. */
typedef struct {
    int type; /* A Type, or -1. */
    json_t *initial, *choices, *min, *max;
    char *description;
} Written;

static bool read_type(const Field *field G_GNUC_UNUSED, json_t *value, void *slot, GError **error)
{
    return field_choose(type_names, value, slot, error);
}

static bool borrow(const Field *field, json_t *value, void *slot, GError **error)
{
    *(json_t **)slot = value;
    return !field->min || json_array_size(value) > 0 ||
           fail(error, ERROR_INVALID, "give a list, such as [adam, sgd]");
}

static const Field written_fields[] = {
    {"type", read_type, offsetof(Written, type)},
    {"default", borrow, offsetof(Written, initial)},
    {"choices", borrow, offsetof(Written, choices), 1},
    {"min", borrow, offsetof(Written, min)},
    {"max", borrow, offsetof(Written, max)},
    {"description", field_text, offsetof(Written, description), 0, 1000},
    {0},
};

static const char *infer_type(const Written *written)
{
    g_autoptr(json_t) values = json_pack("[O*O*O*]", written->initial, written->min, written->max);
    json_array_extend(values, written->choices);
    const char *type = NULL;
    for (size_t i = 0; i < json_array_size(values); i++) {
        type = parameter_common_type(type, parameter_type_of(json_array_get(values, i)));
    }
    /* Bounds make a number of 0.10 too. */
    bool is_bounded = written->min || written->max;
    return is_bounded && type && !is_numeric(type) ? type_names[TYPE_FLOAT]
                                                   : (type ?: type_names[TYPE_STRING]);
}

/* Each has to suit what is there already. */
static bool add_value(json_t *declaration, const char *key, const json_t *value, GError **error)
{
    return !value ||
           json_object_set_new(declaration, key, parameter_accept(declaration, value, error)) ==
               0 ||
           fail_within(error, "%s: ", key);
}

static bool add_choices(json_t *declaration, const json_t *given, GError **error)
{
    g_autoptr(json_t) choices = json_array();
    for (size_t i = 0; i < json_array_size(given); i++) {
        json_t *choice = parameter_accept(declaration, json_array_get(given, i), error);
        if (json_array_append_new(choices, choice) < 0) {
            return fail_within(error, "choices: ");
        }
    }
    return !given || json_object_set(declaration, "choices", choices) == 0;
}

static json_t *normalise(const Written *written, GError **error)
{
    const char *type = written->type < 0 ? infer_type(written) : type_names[written->type];
    g_autoptr(json_t) declaration =
        json_pack("{ss ss*}", "type", type, "description", written->description);
    if ((written->min || written->max) && !is_numeric(type)) {
        error_set(error, ERROR_INVALID, "only a number has a min or a max");
        return NULL;
    }
    return add_value(declaration, "min", written->min, error) &&
                   add_value(declaration, "max", written->max, error) &&
                   add_choices(declaration, written->choices, error) &&
                   add_value(declaration, "default", written->initial, error)
               ? g_steal_pointer(&declaration)
               : NULL;
}

json_t *parameter_declare(const char *name, json_t *given, GError **error)
{
    if (!variable_check_name(name, error)) {
        return NULL;
    }
    g_autoptr(json_t) whole =
        json_is_object(given) ? json_incref(given)
        : json_is_array(given)
            ? json_pack("{sO sO*}", "choices", given, "default", json_array_get(given, 0))
            : json_pack("{sO}", "default", given);
    Written written = {.type = -1};
    json_t *declaration = fields_read(written_fields, &(Document){whole}, &written, error)
                              ? normalise(&written, error)
                              : NULL;
    fields_clear(written_fields, &written);
    if (!declaration) {
        g_prefix_error(error, "%s: ", name);
    }
    return declaration;
}

bool parameters_declare(json_t *given, json_t *declared, GError **error)
{
    if (!json_is_object(given)) {
        return fail(error, ERROR_INVALID, "expected names with declarations, such as \"lr: 0.1\"");
    }
    const char *name = NULL;
    json_t *written = NULL;
    json_object_foreach (given, name, written) {
        if (json_object_set_new(declared, name, parameter_declare(name, written, error)) < 0) {
            return false;
        }
    }
    return json_object_size(declared) <= PARAMETERS_MAX ||
           fail(error, ERROR_INVALID, "there may be %d parameters at most", PARAMETERS_MAX);
}

json_t *parameter_find(json_t *declared, const char *name, GError **error)
{
    json_t *declaration = json_object_get(declared, name);
    if (declaration) {
        return declaration;
    }
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    const char *other = NULL;
    json_object_foreach (declared, other, declaration) {
        g_strv_builder_add(builder, other);
    }
    g_auto(GStrv) names = g_strv_builder_end(builder);
    g_autofree char *all = g_strjoinv(", ", names);
    const char *meant = suggest(name, (const char *const *)names);
    if (meant) {
        error_set(error, ERROR_INVALID, "there is no parameter \"%.60s\"; did you mean \"%s\"?",
                  name, meant);
    } else {
        error_set(error, ERROR_INVALID, "there is no parameter \"%.60s\"; there are %.300s", name,
                  *all ? all : "none");
    }
    return NULL;
}

json_t *parameters_resolve(json_t *declared, json_t *given, GError **error)
{
    const char *name = NULL;
    json_t *member = NULL;
    json_object_foreach (given, name, member) {
        if (!parameter_find(declared, name, error)) {
            return NULL;
        }
    }
    g_autoptr(json_t) values = json_object();
    json_object_foreach (declared, name, member) {
        const json_t *value = json_object_get(given, name) ?: json_object_get(member, "default");
        if (!value || json_is_null(value)) {
            error_set(error, ERROR_INVALID, "%s needs a value; write %s=VALUE", name, name);
            return NULL;
        }
        if (json_object_set_new(values, name, parameter_accept(member, value, error)) < 0) {
            g_prefix_error(error, "%s: ", name);
            return NULL;
        }
    }
    return g_steal_pointer(&values);
}

json_t *assignments_read(json_t *given, GError **error)
{
    if (json_is_object(given)) {
        return json_copy(given);
    }
    g_auto(GStrv) texts = NULL;
    if (!field_list(&(Field){.max = DOCUMENT_BYTES_MAX}, given, &texts, error)) {
        return NULL;
    }
    json_t *assignments = json_object();
    for (char **text = texts; *text; text++) {
        char *value = *text;
        char *name = g_strstrip(strsep(&value, "="));
        json_object_set_new(assignments, name, json_text(value));
    }
    return assignments;
}

char *assignments_format(json_t *values)
{
    GString *text = g_string_new("");
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach (values, name, value) {
        g_autofree char *shown = field_scalar(value, NULL);
        g_autofree char *start = g_utf8_substring(shown, 0, MIN(g_utf8_strlen(shown, -1), 60));
        g_string_append_printf(text, "%s%s=%s", text->len ? " " : "", name, start);
    }
    return g_string_free(text, false);
}
