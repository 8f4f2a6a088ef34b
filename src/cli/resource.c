#include "cli/resource.h"

#include "cli/pages.h"

static const Resource *resource_of(const Cli *cli)
{
    return cli->arguments->command->resource;
}

static char *member_path(const Cli *cli, const char *name)
{
    g_autofree char *tail = api_path("/%s", name);
    return g_strconcat(resource_of(cli)->path, tail, NULL);
}

char *resource_query(const Cli *cli)
{
    GString *path = g_string_new(resource_of(cli)->path);
    for (const Flag *flag = cli->arguments->command->flags; flag->name; flag++) {
        if (flag->key) {
            api_add_query(path, flag->key, arguments_value(cli->arguments, flag->name));
        }
    }
    return g_string_free(path, false);
}

void resource_doubt_names(const Cli *cli, const json_t *report)
{
    static const char *const filters[] = {"user", "group", "pool"};
    bool is_empty = json_array_size(json_object_get(report, "items")) == 0;
    for (size_t i = 0; is_empty && i < G_N_ELEMENTS(filters); i++) {
        const char *name = arguments_value(cli->arguments, filters[i]);
        if (name) {
            say("Nothing was found; is the %s \"%s\" spelt right?", filters[i], name);
        }
    }
}

void resource_print_rows(const Cli *cli, const Column *columns, const json_t *rows, bool whole)
{
    if (arguments_have(cli->arguments, "json")) {
        print_json(rows);
    } else {
        table_print(columns, rows, whole);
    }
}

bool resource_list(Cli *cli, GError **error)
{
    g_autofree char *path = resource_query(cli);
    return resource_list_at(cli, path, error);
}

bool resource_list_at(Cli *cli, const char *path, GError **error)
{
    g_autoptr(json_t) items = pages_collect(cli, path, 0, error);
    if (!items) {
        return false;
    }
    resource_print_rows(cli, resource_of(cli)->columns, items, false);
    return true;
}

void resource_print(const Cli *cli, const json_t *item)
{
    const Resource *resource = resource_of(cli);
    if (arguments_have(cli->arguments, "json")) {
        print_json(item);
    } else {
        table_print_record(resource->details ? resource->details : resource->columns, item);
    }
}

bool resource_show(Cli *cli, GError **error)
{
    g_autofree char *path = member_path(cli, arguments_operand(cli->arguments, 0));
    g_autoptr(json_t) item = api_get(cli, path, error);
    if (item) {
        resource_print(cli, item);
    }
    return item != NULL;
}

bool resource_create_from(Cli *cli, json_t *body, GError **error)
{
    const char *name = arguments_operand(cli->arguments, 0);
    json_object_set_new(body, "name", json_text(name));
    if (!api_change(cli, "POST", resource_of(cli)->path, body, error)) {
        return false;
    }
    say("Created %s %s.", resource_of(cli)->noun, name);
    return true;
}

bool resource_create(Cli *cli, GError **error)
{
    g_autoptr(json_t) body = arguments_to_json(cli->arguments);
    return resource_create_from(cli, body, error);
}

bool resource_change_from(Cli *cli, const json_t *body, GError **error)
{
    if (json_object_size(body) == 0) {
        return fail_usage(error, "nothing to change; give at least one flag");
    }
    const char *name = arguments_operand(cli->arguments, 0);
    g_autofree char *path = member_path(cli, name);
    if (!api_change(cli, "PATCH", path, body, error)) {
        return false;
    }
    say("Changed %s %s.", resource_of(cli)->noun, name);
    return true;
}

static bool unset(const Arguments *arguments, const char *word, json_t *body, GError **error)
{
    /* The key's own spelling, as --json shows it, will do too. */
    g_autofree char *name = g_strdelimit(g_strdup(word), "_", '-');
    const Flag *flag = command_find_flag(arguments->command, name);
    if (!flag || !flag->key) {
        return fail_usage(error, "--unset: \"%s\" is not one of this command's settings", word);
    }
    if (arguments_have(arguments, name)) {
        return fail_usage(error, "give either --%s or --unset %s, not both", name, name);
    }
    json_object_set_new(body, flag->key, json_null());
    return true;
}

json_t *resource_read_changes(const Arguments *arguments, GError **error)
{
    g_autoptr(json_t) body = arguments_to_json(arguments);
    for (guint i = 0; i < arguments->flags->len; i++) {
        const GivenFlag *given = &g_array_index(arguments->flags, GivenFlag, i);
        if (g_str_equal(given->flag->name, "unset") &&
            !unset(arguments, given->value, body, error)) {
            return NULL;
        }
    }
    return g_steal_pointer(&body);
}

bool resource_change(Cli *cli, GError **error)
{
    g_autoptr(json_t) body = resource_read_changes(cli->arguments, error);
    return body && resource_change_from(cli, body, error);
}

bool resource_add_unset(const Arguments *arguments, json_t *body, GError **error)
{
    g_autoptr(json_t) changes = resource_read_changes(arguments, error);
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach (changes, key, value) {
        if (json_is_null(value)) {
            json_object_set(body, key, value);
        }
    }
    return changes && (json_object_size(body) > 0 ||
                       fail_usage(error, "nothing to change; give a flag such as --memory 16G"));
}

static bool remove_one(Cli *cli, const char *name, void *data G_GNUC_UNUSED, GError **error)
{
    g_autofree char *path = member_path(cli, name);
    if (!api_change(cli, "DELETE", path, NULL, error)) {
        return false;
    }
    say("Removed %s %s.", resource_of(cli)->noun, name);
    return true;
}

bool resource_remove(Cli *cli, GError **error)
{
    return for_each_operand(cli, remove_one, NULL, error);
}

static bool concerns_one_operand(const GError *error)
{
    ErrorCode code = error_code(error);
    return code == ERROR_NOT_FOUND || code == ERROR_FORBIDDEN || code == ERROR_CONFLICT;
}

bool for_each_operand(Cli *cli, OperandHandler *handle, void *data, GError **error)
{
    for (guint i = 0; i < cli->arguments->operands->len; i++) {
        g_autoptr(GError) problem = NULL;
        if (handle(cli, arguments_operand(cli->arguments, i), data, &problem)) {
            continue;
        }
        if (!concerns_one_operand(problem)) {
            g_propagate_error(error, g_steal_pointer(&problem));
            return false;
        }
        say_error(problem);
        cli->exit_code = 1;
    }
    return true;
}

bool resource_show_or_set_policy(Cli *cli, const char *path, const Column *columns,
                                 const json_t *defaults, GError **error)
{
    g_autoptr(json_t) changes = resource_read_changes(cli->arguments, error);
    g_autoptr(json_t) rules = !changes ? NULL
                              : json_object_size(changes) > 0
                                  ? api_call(cli, "PATCH", path, changes, error)
                                  : api_get(cli, path, error);
    if (!rules) {
        return false;
    }
    if (arguments_have(cli->arguments, "json")) {
        print_json(rules);
        return true;
    }
    g_autoptr(json_t) shown = json_deep_copy(defaults);
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach (rules, key, value) {
        if (!json_is_null(value)) {
            json_object_set(shown, key, value);
        }
    }
    table_print_record(columns, shown);
    return true;
}

bool resource_share(Cli *cli, GError **error)
{
    g_autoptr(json_t) body = arguments_to_json(cli->arguments);
    if (json_object_size(body) - json_has_value(body, "access") != 1) {
        return fail_usage(error, "give one of --user, --group and --public");
    }
    g_autofree char *member = member_path(cli, arguments_operand(cli->arguments, 0));
    g_autofree char *path = g_strconcat(member, "/shares", NULL);
    g_autoptr(json_t) shared = api_call(cli, "PUT", path, body, error);
    g_auto(GStrv) warnings = json_to_strv(json_object_get(shared, "warnings"));
    for (char **warning = warnings; *warning; warning++) {
        say("warning: %s", *warning);
    }
    return shared;
}
