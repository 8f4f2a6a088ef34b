#include "spec/job_spec.h"

#include "base/error.h"
#include "base/units.h"
#include "spec/variables.h"

#include <string.h>

enum {
    NAME_BYTES_MAX = 200,
    /* execve() refuses a string of 128 KiB. */
    ARGUMENT_BYTES_MAX = 120 << 10,
    SECRETS_MAX = 64,
    SECONDS_PER_YEAR = 365 * 86400,
};

/* Names end up in tables and terminals, where a control character could forge other rows. */
static bool is_one_line(const char *text)
{
    for (; *text; text = g_utf8_next_char(text)) {
        if (g_unichar_iscntrl(g_utf8_get_char(text))) {
            return false;
        }
    }
    return true;
}

static bool read_line(const Field *field, json_t *value, void *slot, GError **error)
{
    if (json_is_string(value) && !is_one_line(json_string_value(value))) {
        return fail(error, ERROR_INVALID, "cannot hold line breaks or control characters");
    }
    return field_text(field, value, slot, error);
}

static bool read_command(const Field *field, json_t *value, void *slot, GError **error)
{
    const json_t *first = json_is_array(value) ? json_array_get(value, 0) : value;
    if (!first || (json_is_string(first) && json_string_length(first) == 0)) {
        return fail(error, ERROR_INVALID, "cannot be empty");
    }
    if (json_is_array(value)) {
        return field_list(field, value, slot, error);
    }
    g_autofree char *script = NULL;
    if (!field_text(field, value, &script, error)) {
        return false;
    }
    g_strfreev(*(GStrv *)slot);
    *(GStrv *)slot = g_strdupv((char *[]){"sh", "-c", script, NULL});
    return true;
}

static bool read_gpus(const Field *field, json_t *value, void *slot, GError **error)
{
    int64_t milli = 0;
    if (!field_milli(field, value, &milli, error)) {
        return false;
    }
    if (milli % 1000) {
        return fail(error, ERROR_INVALID, "give a whole number of GPUs");
    }
    *(int64_t *)slot = milli;
    return true;
}

static bool read_secrets(const Field *field, json_t *value, void *slot, GError **error)
{
    g_auto(GStrv) names = NULL;
    if (!field_list(field, value, &names, error)) {
        return false;
    }
    GStrv *secrets = slot;
    if (g_strv_length(names) + g_strv_length(*secrets) > SECRETS_MAX) {
        return fail(error, ERROR_INVALID, "a job can use at most %d secrets", SECRETS_MAX);
    }
    g_autoptr(GStrvBuilder) all = g_strv_builder_new();
    g_strv_builder_addv(all, (const char **)*secrets);
    for (char **name = names; *name; name++) {
        /* Do not echo NAME=VALUE: the value is what must not be shown. */
        if (strchr(*name, '=')) {
            return fail(error, ERROR_INVALID,
                        "give only the name, and store the value with \"berth secret create\"");
        }
        if (!variable_check_name(*name, error)) {
            return false;
        }
        if (!g_strv_contains((const char *const *)*secrets, *name)) {
            g_strv_builder_add(all, *name);
        }
    }
    g_strfreev(*secrets);
    *secrets = g_strv_builder_end(all);
    return true;
}

#define SLOT(member) offsetof(JobSpec, member)

static const Field spec_fields[] = {
    {"name", read_line, SLOT(name), 1, NAME_BYTES_MAX},
    {"image", read_line, SLOT(image), 1, 1024},
    {"command", read_command, SLOT(command), 0, ARGUMENT_BYTES_MAX},
    {"gpus", read_gpus, SLOT(gpu_milli), 0, 4096 * 1000},
    {"cpus", field_milli, SLOT(cpu_milli), 10, 65536 * 1000},
    {"memory", field_size, SLOT(memory_bytes), 16 * MIB, 1024 * TIB},
    {"time", field_duration, SLOT(time_limit_s), 1, 10 * SECONDS_PER_YEAR},
    {"retries", field_integer, SLOT(retries), 0, 1000},
    {"env", field_variables, SLOT(env)},
    {"secret", read_secrets, SLOT(secrets), 1, 4096},
    {"workdir", field_text, SLOT(workdir), 1, 4095},
    {"snapshot", field_text, SLOT(snapshot), 1, 64},
    {0},
};

JobSpec *job_spec_new(void)
{
    JobSpec *spec = g_new0(JobSpec, 1);
    spec->env = json_object();
    spec->secrets = g_new0(char *, 1);
    return spec;
}

bool job_spec_apply(JobSpec *spec, const Document *document, GError **error)
{
    /* These are two ways to say where the code is, so either replaces the other. */
    if (json_get_text(document->root, "workdir") || json_get_text(document->root, "snapshot")) {
        g_clear_pointer(&spec->workdir, g_free);
        g_clear_pointer(&spec->snapshot, g_free);
    }
    return fields_read(spec_fields, document, spec, error);
}

bool job_spec_set(JobSpec *spec, const char *key, json_t *value, GError **error)
{
    return fields_set(spec_fields, key, value, spec, error);
}

bool job_spec_check(const JobSpec *spec, GError **error)
{
    if (!spec->command) {
        return fail(error, ERROR_INVALID,
                    "command: nothing to run; give a command after \"--\", or the key \"command\"");
    }
    if (spec->workdir && spec->snapshot) {
        return fail(error, ERROR_INVALID, "workdir: give either workdir or snapshot, not both");
    }
    return true;
}

json_t *job_spec_to_json(const JobSpec *spec)
{
    g_autofree char *memory = spec->memory_bytes ? size_format(spec->memory_bytes) : NULL;
    g_autofree char *time = spec->time_limit_s ? duration_format(spec->time_limit_s) : NULL;
    /* clang-format off */
    return json_pack("{ss* ss* so* so* so* ss* ss* so* so* so* ss* ss*}",
                     "name", spec->name,
                     "image", spec->image,
                     "command", spec->command ? json_from_strv(spec->command) : NULL,
                     "gpus", spec->gpu_milli ? json_milli(spec->gpu_milli) : NULL,
                     "cpus", spec->cpu_milli ? json_milli(spec->cpu_milli) : NULL,
                     "memory", memory,
                     "time", time,
                     "retries", spec->retries ? json_integer(spec->retries) : NULL,
                     "env", json_object_size(spec->env) ? json_copy(spec->env) : NULL,
                     "secret", *spec->secrets ? json_from_strv(spec->secrets) : NULL,
                     "workdir", spec->workdir,
                     "snapshot", spec->snapshot);
    /* clang-format on */
}

char *job_spec_default_name(const JobSpec *spec)
{
    const char *chosen = spec->command[0];
    for (char **word = spec->command; *word; word++) {
        if ((g_str_has_suffix(*word, ".py") || g_str_has_suffix(*word, ".sh")) &&
            !strchr(*word, ' ')) {
            chosen = *word;
            break;
        }
    }
    g_autofree char *name = g_path_get_basename(chosen);
    return g_strdup(strlen(name) <= NAME_BYTES_MAX && is_one_line(name) ? name : "job");
}

void job_spec_free(JobSpec *spec)
{
    fields_clear(spec_fields, spec);
    g_free(spec->name);
    g_free(spec->image);
    g_strfreev(spec->command);
    g_strfreev(spec->secrets);
    json_decref(spec->env);
    g_free(spec);
}
