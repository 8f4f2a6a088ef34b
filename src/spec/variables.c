#include "spec/variables.h"

#include "base/error.h"

#include <string.h>

enum {
    NAME_BYTES_MAX = 128,
    /* execve() refuses a string of 128 KiB. */
    VALUE_BYTES_MAX = 120 << 10,
};

bool variable_check_name(const char *name, GError **error)
{
    size_t length = strspn(name, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_");
    if (length == 0 || length > NAME_BYTES_MAX || name[length] || g_ascii_isdigit(*name)) {
        return fail(error, ERROR_INVALID,
                    "\"%.60s\" cannot name a variable; use letters, digits and _, as in HF_TOKEN",
                    name);
    }
    static const char *const reserved[] = {
        "BERTH_JOB_ID", "BERTH_JOB_NAME", "BERTH_ATTEMPT",          "BERTH_GPUS",
        "BERTH_RANK",   "BERTH_WORKERS",  "NVIDIA_VISIBLE_DEVICES", NULL};
    return !g_strv_contains(reserved, name) ||
           fail(error, ERROR_INVALID, "%s is set by Berth and cannot be changed", name);
}

static bool add_variable(json_t *variables, const char *name, const char *value, GError **error)
{
    if (!variable_check_name(name, error)) {
        return false;
    }
    if (strlen(value) > VALUE_BYTES_MAX) {
        return fail(error, ERROR_INVALID, "%s: the value is longer than 120K", name);
    }
    json_object_set_new(variables, name, json_string(value));
    return true;
}

static bool add_mapping(json_t *variables, json_t *mapping, GError **error)
{
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach (mapping, name, value) {
        g_autofree char *text = json_is_null(value) ? g_strdup("") : field_scalar(value, error);
        if (!text) {
            return fail_within(error, "%.60s: ", name);
        }
        if (!add_variable(variables, name, text, error)) {
            return false;
        }
    }
    return true;
}

static bool add_assignments(json_t *variables, json_t *list, GError **error)
{
    const Field any_text = {.max = DOCUMENT_BYTES_MAX};
    g_auto(GStrv) assignments = NULL;
    if (!field_list(&any_text, list, &assignments, error)) {
        return false;
    }
    for (char **assignment = assignments; *assignment; assignment++) {
        g_auto(GStrv) parts = g_strsplit(*assignment, "=", 2);
        if (g_strv_length(parts) != 2) {
            return fail(error, ERROR_INVALID, "\"%.60s\" has no value; write NAME=VALUE",
                        *assignment);
        }
        if (!add_variable(variables, parts[0], parts[1], error)) {
            return false;
        }
    }
    return true;
}

bool field_variables(const Field *field G_GNUC_UNUSED, json_t *value, void *slot, GError **error)
{
    g_autoptr(json_t) added = json_object();
    if (!(json_is_object(value) ? add_mapping : add_assignments)(added, value, error)) {
        return false;
    }
    json_object_update(*(json_t **)slot, added);
    return true;
}
