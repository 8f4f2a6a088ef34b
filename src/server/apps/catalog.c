#include "server/apps/catalog.h"

#include "base/error.h"
#include "server/embedded.h"
#include "spec/variables.h"

#include <string.h>

/* As in a job, a text is for the shell. */
static bool read_command(const Field *field, json_t *value, void *slot, GError **error)
{
    g_autoptr(json_t) words =
        json_is_array(value) ? json_incref(value) : json_pack("[s, s, O]", "sh", "-c", value);
    return json_array_size(words) > 0 ? field_list(field, words, slot, error)
                                      : fail(error, ERROR_INVALID, "name a program to run");
}

static bool read_matching(const char *pattern, const char *example, const Field *field,
                          json_t *value, void *slot, GError **error)
{
    return g_regex_match_simple(pattern, json_string_value(value) ?: "", G_REGEX_DOLLAR_ENDONLY, 0)
               ? field_text(field, value, slot, error)
               : fail(error, ERROR_INVALID, "write something like %s", example);
}

static bool read_name(const Field *field, json_t *value, void *slot, GError **error)
{
    return read_matching("^[a-z][a-z0-9-]*$", "my-app2, with small letters, digits and hyphens",
                         field, value, slot, error);
}

static bool read_path(const Field *field, json_t *value, void *slot, GError **error)
{
    return read_matching("^/[!-~]*$", "/healthz", field, value, slot, error);
}

static bool read_header(const Field *field, json_t *value, void *slot, GError **error)
{
    return read_matching("^[A-Za-z0-9-]+: [ -~]+$", "\"Authorization: token {secret}\"", field,
                         value, slot, error);
}

static bool read_pattern(const Field *field, json_t *value, void *slot, GError **error)
{
    g_autofree char *text = NULL;
    g_autoptr(GError) problem = NULL;
    if (!field_text(field, value, &text, error)) {
        return false;
    }
    GRegex *pattern = g_regex_new(text, G_REGEX_RAW, 0, &problem);
    if (!pattern) {
        return fail(error, ERROR_INVALID, "%s", problem->message);
    }
    g_clear_pointer((GRegex **)slot, g_regex_unref);
    *(GRegex **)slot = pattern;
    return true;
}

#define SLOT(member) offsetof(App, member)

static const Field app_fields[] = {
    {"name", read_name, SLOT(name), 1, APP_NAME_MAX, .required = true},
    {"title", field_text, SLOT(title), 1, 60},
    {"command", read_command, SLOT(command), 0, 65536},
    {"env", field_variables, SLOT(env)},
    {"port", field_integer, SLOT(port), 1, 65535},
    {"ready", read_path, SLOT(ready_path), 1, 1000},
    {"credential", read_header, SLOT(credential), 1, 1000},
    {"busy_path", read_path, SLOT(busy_path), 1, 1000},
    {"busy_pattern", read_pattern, SLOT(busy_pattern), 1, 1000},
    {"heartbeat", field_integer, SLOT(heartbeat_bytes), 0, 1 << 30},
    {"viewer", field_bool, SLOT(viewer)},
    {"enabled", field_bool, SLOT(enabled)},
    {0},
};

static void app_free(void *data)
{
    App *app = data;
    g_free(app->name);
    g_free(app->title);
    g_strfreev(app->command);
    json_decref(app->env);
    g_free(app->credential);
    g_free(app->ready_path);
    g_free(app->busy_path);
    g_clear_pointer(&app->busy_pattern, g_regex_unref);
    g_free(app);
}

static App *find(const GPtrArray *catalog, const char *name)
{
    for (guint i = 0; i < catalog->len; i++) {
        App *app = catalog->pdata[i];
        if (g_strcmp0(app->name, name) == 0) {
            return app;
        }
    }
    return NULL;
}

static bool read_app(GPtrArray *catalog, json_t *item, GError **error)
{
    App *app = find(catalog, json_get_text(item, "name"));
    if (!app) {
        app = g_new(App, 1);
        *app = (App){.env = json_object(), .heartbeat_bytes = NO_HEARTBEAT, .enabled = true};
        g_ptr_array_add(catalog, app);
    }
    if (!fields_read(app_fields, &(Document){item}, app, error)) {
        return false;
    }
    app->title = app->title ?: g_strdup(app->name);
    if (!app->command) {
        return fail(error, ERROR_INVALID, "command: this key is required");
    }
    if (!app->busy_path != !app->busy_pattern) {
        return fail(error, ERROR_INVALID, "give both busy_path and busy_pattern, or neither");
    }
    if (!app->enabled) {
        g_ptr_array_remove(catalog, app);
    }
    return true;
}

bool field_apps(const Field *field G_GNUC_UNUSED, json_t *value, void *slot, GError **error)
{
    for (size_t i = 0; i < json_array_size(value); i++) {
        if (!read_app(*(GPtrArray **)slot, json_array_get(value, i), error)) {
            return fail_within(error, "item %zu: ", i + 1);
        }
    }
    return json_is_array(value) ||
           fail(error, ERROR_INVALID, "expected a list, each item starting with \"- name:\"");
}

GPtrArray *catalog_new(void)
{
    GPtrArray *catalog = g_ptr_array_new_with_free_func(app_free);
    g_autoptr(GError) error = NULL;
    g_autoptr(Document) presets =
        document_parse(embedded_apps[0], strlen(embedded_apps[0]), DOCUMENT_YAML, &error);
    if (!presets || !field_apps(NULL, json_object_get(presets->root, "apps"), &catalog, &error)) {
        g_error("the preset apps: %s", error->message);
    }
    return catalog;
}

bool catalog_choose(const GPtrArray *catalog, const char *wanted, const App **app, int *port,
                    GError **error)
{
    guint64 number = 0;
    *app = find(catalog, wanted);
    if (*app || g_ascii_string_to_unsigned(wanted, 10, 1, G_MAXUINT16, &number, NULL)) {
        *port = (int)number;
        return true;
    }
    g_autoptr(GString) names = g_string_new("");
    for (guint i = 0; i < catalog->len; i++) {
        g_string_append_printf(names, "%s, ", ((const App *)catalog->pdata[i])->name);
    }
    return fail(error, ERROR_INVALID, "there is no app \"%s\"; give %sor a port from 1 to 65535",
                wanted, names->str);
}
