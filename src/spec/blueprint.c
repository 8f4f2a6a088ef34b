#include "spec/blueprint.h"

#include "base/error.h"
#include "base/fields.h"
#include "spec/parameters.h"

#include <string.h>

#define PLACEHOLDER "\\{\\{(!*)( *([A-Za-z_][A-Za-z0-9_]*) *)\\}\\}"

bool blueprint_has_placeholder(const json_t *value)
{
    g_autofree char *text = value ? json_encode(value) : NULL;
    return text && g_regex_match_simple("\\{\\{ *[A-Za-z_]\\w* *\\}\\}", text, G_REGEX_RAW, 0);
}

typedef struct {
    json_t *values; /* NULL to escape instead. */
    size_t bytes;   /* That have been put in. */
    GError *problem;
} Filling;

static gboolean rewrite_one(const GMatchInfo *match, GString *result, void *data)
{
    Filling *filling = data;
    g_autofree char *marks = g_match_info_fetch(match, 1), *inside = g_match_info_fetch(match, 2);
    g_autofree char *name = g_match_info_fetch(match, 3);
    if (!filling->values || *marks) {
        g_string_append_printf(result, "{{%s%s%s}}", filling->values ? "" : "!",
                               filling->values ? marks + 1 : marks, inside);
        return false;
    }
    const json_t *value =
        filling->problem ? NULL : parameter_find(filling->values, name, &filling->problem);
    g_autofree char *text = value ? field_scalar(value, NULL) : NULL;
    /* A long value in many places could take any amount of memory. */
    if (text && (filling->bytes += strlen(text)) > DOCUMENT_BYTES_MAX) {
        error_set(&filling->problem, ERROR_INVALID, "its parameters' values add over %d MiB to it",
                  DOCUMENT_BYTES_MAX >> 20);
    }
    g_string_append(result, text ?: "");
    return false;
}

static json_t *rewrite(json_t *value, Filling *filling)
{
    if (json_is_string(value) && strstr(json_string_value(value), "{{")) {
        g_autoptr(GRegex) pattern = g_regex_new(PLACEHOLDER, G_REGEX_RAW, 0, NULL);
        g_autofree char *text = g_regex_replace_eval(pattern, json_string_value(value), -1, 0, 0,
                                                     rewrite_one, filling, NULL);
        return json_text(text);
    }
    json_t *copy = json_copy(value), *member = NULL;
    const char *key = NULL;
    size_t index = 0;
    json_array_foreach (value, index, member) {
        json_array_set_new(copy, index, rewrite(member, filling));
    }
    json_object_foreach (value, key, member) {
        json_object_set_new(copy, key, rewrite(member, filling));
    }
    return copy;
}

static void add_variables(json_t *spec, const json_t *blueprint, json_t *values)
{
    if (!json_has_value(spec, "env")) {
        json_object_set_new(spec, "env", json_object());
    }
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach (values, name, value) {
        if (!blueprint_has_placeholder(json_object_get(json_object_get(blueprint, "env"), name))) {
            json_object_set(json_object_get(spec, "env"), name, value);
        }
    }
}

json_t *blueprint_fill(json_t *blueprint, json_t *values, const Document *source, GError **error)
{
    g_autoptr(json_t) spec = json_object();
    Filling filling = {values};
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach (blueprint, key, value) {
        json_object_set_new(spec, key, rewrite(value, &filling));
        if (filling.problem) {
            g_propagate_error(error, filling.problem);
            fields_blame(source, key, error);
            return NULL;
        }
    }
    add_variables(spec, blueprint, values);
    return g_steal_pointer(&spec);
}

json_t *blueprint_of_spec(json_t *spec)
{
    return rewrite(spec, &(Filling){0});
}

static json_t *join(json_t *earlier, json_t *later)
{
    if (json_is_object(earlier) && json_is_object(later)) {
        json_t *both = json_deep_copy(earlier);
        json_object_update_recursive(both, later);
        return both;
    }
    json_t *both = json_array();
    (json_is_array(earlier) ? json_array_extend : json_array_append)(both, earlier);
    (json_is_array(later) ? json_array_extend : json_array_append)(both, later);
    return both;
}

void blueprint_lay(json_t *blueprint, json_t *changes)
{
    static const char *const adding[] = {"env",   "secret",        "volume",        "dataset",
                                         "label", "roles",         "restart_on",    "param",
                                         "after", "after_success", "after_failure", NULL};
    static const char *const rivals[][2] = {{"workdir", "snapshot"}, {"image", "from_env"}};
    for (size_t i = 0; i < G_N_ELEMENTS(rivals); i++) {
        if (json_has_value(changes, rivals[i][0]) || json_has_value(changes, rivals[i][1])) {
            json_object_del(blueprint, rivals[i][0]);
            json_object_del(blueprint, rivals[i][1]);
        }
    }
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach (changes, key, value) {
        json_t *earlier = json_has_value(blueprint, key) ? json_object_get(blueprint, key) : NULL;
        if (!earlier || !json_is_null(value)) {
            json_object_set_new(blueprint, key,
                                earlier && g_strv_contains(adding, key) ? join(earlier, value)
                                                                        : json_incref(value));
        }
    }
}

/* An option with its value in one word, which may be a whole script. */
#define OPTION(name) "(?<![^\\s])(--(" name ")(?:=| +))(?!--)([\\w.+/:@,-]+)(?![^\\s;&|])"

static json_t *lift_within(json_t *word, const char *spelling, const char *placeholder)
{
    g_autofree char *pattern = g_strdup_printf(OPTION("%s"), spelling);
    g_autoptr(GRegex) option = g_regex_new(pattern, 0, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(option, json_string_value(word), 0, &match)) {
        return NULL;
    }
    int start = 0, end = 0;
    g_match_info_fetch_pos(match, 3, &start, &end);
    g_autoptr(GString) text = g_string_new(json_string_value(word));
    json_t *earlier = json_stringn(text->str + start, end - start);
    g_string_insert(g_string_erase(text, start, end - start), start, placeholder);
    json_string_set(word, text->str);
    return earlier;
}

static json_t *lift_option(json_t *command, const char *name, const char *placeholder)
{
    g_auto(GStrv) parts = g_strsplit(name, "_", -1);
    g_autofree char *spelling = g_strjoinv("[-_]", parts);
    g_autofree char *alone = g_strconcat("^--", spelling, "\\z", NULL);
    json_t *earlier = NULL;
    for (size_t i = 0; i < json_array_size(command) && !earlier; i++) {
        json_t *word = json_array_get(command, i), *next = json_array_get(command, i + 1);
        if (next && g_regex_match_simple(alone, json_string_value(word), 0, 0) &&
            !g_str_has_prefix(json_string_value(next), "--")) {
            earlier = json_copy(next);
            json_string_set(next, placeholder);
        } else {
            earlier = lift_within(word, spelling, placeholder);
        }
    }
    return earlier;
}

json_t *blueprint_lift(json_t *blueprint, const char *name)
{
    g_autofree char *placeholder = g_strconcat("{{", name, "}}", NULL);
    json_t *variables = json_object_get(blueprint, "env"), *key = json_object_get(blueprint, name);
    g_autoptr(json_t) variable = json_incref(json_object_get(variables, name));
    g_autoptr(json_t) earlier =
        lift_option(json_object_get(blueprint, "command"), name, placeholder);
    json_object_del(variables, name);
    if (!variable && !earlier && key && !json_is_array(key) && !json_is_object(key) &&
        !g_str_equal(name, "snapshot")) {
        earlier = json_incref(key);
        json_object_set_new(blueprint, name, json_string(placeholder));
    }
    g_autoptr(json_t) none = json_object();
    Filling unescaping = {none};
    json_t *text = earlier || variable ? rewrite(earlier ?: variable, &unescaping) : NULL;
    g_clear_error(&unescaping.problem);
    return text;
}

GStrv blueprint_suggest_parameters(json_t *blueprint)
{
    g_autoptr(GStrvBuilder) names = g_strv_builder_new();
    json_t *variables = json_object_get(blueprint, "env"), *value = NULL;
    const char *variable = NULL;
    json_object_foreach (variables, variable, value) {
        g_strv_builder_add(names, variable);
    }
    g_auto(GStrv) words = json_to_strv(json_object_get(blueprint, "command"));
    g_autofree char *line = g_strjoinv(" ", words);
    g_autoptr(GRegex) option = g_regex_new(OPTION("[A-Za-z][A-Za-z0-9_-]*"), 0, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    for (g_regex_match(option, line, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        g_autofree char *name = g_match_info_fetch(match, 2), *text = g_match_info_fetch(match, 3);
        char *end = NULL;
        g_ascii_strtod(text, &end);
        if (!*end) {
            g_strv_builder_add(names, g_strdelimit(name, "-", '_'));
        }
    }
    return g_strv_builder_end(names);
}
