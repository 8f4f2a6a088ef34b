#include "cli/draft.h"

#include "base/error.h"
#include "base/fields.h"
#include "cli/prompt.h"

#include <string.h>

const Flag draft_flags[] = {
    {"file", "FILE", "A job file, in YAML or JSON; - is stdin. Flags win over it", 'f'},
    {"name", "NAME", "The job's name; by default its script's", .key = "name"},
    {"image", "IMAGE", "host, an imported image, a registry reference, or an archive file",
     .key = "image"},
    {"gpus", "COUNT", "GPUs", .key = "gpus"},
    {"cpus", "COUNT", "CPU cores, such as 4 or 0.5", .key = "cpus"},
    {"memory", "SIZE", "Memory, such as 8G", .key = "memory"},
    {"time", "DURATION", "End an attempt after this long, such as 2h", .key = "time"},
    {"retries", "COUNT", "Start again this many times after a failure", .key = "retries"},
    {"env", "NAME[=VALUE]", "Set a variable; with no value, to yours", 'e', true, "env"},
    {"secret", "SECRET", "Set the variable of that name to a stored secret", 0, true, "secret"},
    {"workdir", "DIR", "The working directory, instead of the current one", .key = "workdir"},
    {"no-upload", NULL, "Upload nothing; outside a shared path, start in an empty folder"},
    {"detach", NULL, "Print only the job's id, and return at once", 'd'},
    {0},
};

static bool read_file(Draft *draft, const char *path, GError **error)
{
    bool piped = g_str_equal(path, "-");
    draft->file_name = piped ? "stdin" : path;
    g_autofree char *folder = g_path_get_dirname(path);
    draft->file_folder = g_canonicalize_filename(folder, NULL);
    if (piped) {
        size_t size = 0;
        g_autofree char *text = input_read(DOCUMENT_BYTES_MAX, &size, error);
        if (text && !(draft->file = document_parse(text, size, DOCUMENT_YAML, error))) {
            g_prefix_error(error, "stdin: ");
        }
    } else {
        draft->file = document_load(path, error);
    }
    return draft->file && (job_spec_apply(draft->spec, draft->file, error) ||
                           fail_within(error, "%s: ", draft->file_name));
}

static bool set_from_flag(Draft *draft, const GivenFlag *given, GError **error)
{
    const Flag *flag = given->flag;
    g_autofree char *assignment = NULL;
    if (g_str_equal(flag->key, "env") && !strchr(given->value, '=')) {
        const char *own = g_getenv(given->value);
        if (!own) {
            return fail_usage(error, "--env: %s is not set here; export it, or write %s=VALUE",
                              given->value, given->value);
        }
        assignment = g_strconcat(given->value, "=", own, NULL);
    }
    g_autoptr(json_t) value = json_string(assignment ? assignment : given->value);
    if (!value) {
        return fail_usage(error, "--%s: the value is not UTF-8 text", flag->name);
    }
    g_autoptr(GError) problem = NULL;
    return job_spec_set(draft->spec, flag->key, value, &problem) ||
           fail_usage(error, "--%s: %s", flag->name, problem->message);
}

static bool set_command(Draft *draft, char *const *words, GError **error)
{
    for (char *const *word = words; *word; word++) {
        if (!g_utf8_validate(*word, -1, NULL)) {
            return fail_usage(error, "the command's word \"%s\" is not UTF-8 text", *word);
        }
    }
    g_autoptr(json_t) list = json_from_strv(words);
    g_autoptr(GError) problem = NULL;
    return job_spec_set(draft->spec, "command", list, &problem) ||
           fail_usage(error, "command: %s", problem->message);
}

Draft *draft_read(const Arguments *arguments, GError **error)
{
    g_autoptr(Draft) draft = g_new0(Draft, 1);
    draft->arguments = arguments;
    draft->spec = job_spec_new();
    const char *file = arguments_value(arguments, "file");
    if (file && !read_file(draft, file, error)) {
        return NULL;
    }
    for (guint i = 0; i < arguments->flags->len; i++) {
        const GivenFlag *given = &g_array_index(arguments->flags, GivenFlag, i);
        if (given->flag->key && !set_from_flag(draft, given, error)) {
            return NULL;
        }
    }
    if (arguments->program && !set_command(draft, arguments->program, error)) {
        return NULL;
    }
    return g_steal_pointer(&draft);
}

static const Flag *flag_given_for(const Draft *draft, const char *key)
{
    for (const Flag *flag = draft_flags; flag->name; flag++) {
        if (g_strcmp0(flag->key, key) == 0 && arguments_have(draft->arguments, flag->name)) {
            return flag;
        }
    }
    return NULL;
}

static bool file_has(const Draft *draft, const char *key)
{
    const json_t *value = draft->file ? json_object_get(draft->file->root, key) : NULL;
    return value && !json_is_null(value);
}

char *draft_resolve(const Draft *draft, const char *key, const char *path)
{
    /* No shell has seen a job file's paths, nor one that follows "--flag=". */
    if (g_str_has_prefix(path, "~/")) {
        return g_build_filename(g_get_home_dir(), path + 2, NULL);
    }
    if (g_path_is_absolute(path)) {
        return g_strdup(path);
    }
    g_autofree char *here = g_get_current_dir();
    bool from_file = draft->file && !flag_given_for(draft, key);
    return g_build_filename(from_file ? draft->file_folder : here, path, NULL);
}

json_t *draft_to_json(const Draft *draft)
{
    json_t *body = job_spec_to_json(draft->spec);
    /* A spec leaves its zeros out, but a clone must be able to undo the original's count. */
    for (const Flag *flag = draft_flags; flag->name; flag++) {
        if (g_strcmp0(flag->placeholder, "COUNT") == 0 && !json_object_get(body, flag->key) &&
            (flag_given_for(draft, flag->key) || file_has(draft, flag->key))) {
            json_object_set_new(body, flag->key, json_integer(0));
        }
    }
    return body;
}

void draft_blame(const Draft *draft, GError *error)
{
    g_auto(GStrv) parts =
        g_regex_split_simple("^(?:line \\d+: )?([a-z_]+): ", error->message, 0, 0);
    if (g_strv_length(parts) != 3) {
        return;
    }
    const char *key = parts[1];
    const Flag *flag = flag_given_for(draft, key);
    g_free(error->message);
    error->message = g_strdup(parts[2]);
    if (flag) {
        g_prefix_error(&error, "--%s: ", flag->name);
    } else if (file_has(draft, key)) {
        fields_blame(draft->file, key, &error);
        g_prefix_error(&error, "%s: ", draft->file_name);
    } else {
        g_prefix_error(&error, "%s: ", key);
    }
}

void draft_free(Draft *draft)
{
    g_clear_pointer(&draft->file, document_free);
    job_spec_free(draft->spec);
    g_free(draft->file_folder);
    g_free(draft);
}
