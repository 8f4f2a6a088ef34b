#include "cli/draft.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/fields.h"
#include "base/file.h"
#include "base/suggest.h"
#include "base/units.h"
#include "cli/blame.h"
#include "cli/local_time.h"
#include "cli/output.h"
#include "cli/prompt.h"
#include "spec/blueprint.h"

#include <string.h>

const Flag draft_flags[] = {JOB_NAME_FLAG, JOB_FLAGS, SUBMISSION_FLAGS, {0}};

#define FOR_A_TABLE "for a job for each row, use \"berth sweep create NAME --csv FILE\""

const Referral sweep_referrals[] = {
    {"csv", FOR_A_TABLE},
    {"random", "for a random search, use \"berth sweep create NAME --random N\""},
    {0},
};

/* The server does not know our zone, so a local time becomes UTC here. */
static json_t *resolve_begin(const char *text, GError **error)
{
    int64_t time_ms = 0;
    if (!local_time_parse(text, clock_now_ms(), &time_ms, error)) {
        return NULL;
    }
    /* A delay is left to the server's clock. */
    return local_time_is(text) ? json_time(time_ms) : json_text(text);
}

static const Flag *flag_with_key(const Flag *flags, const char *key)
{
    while (flags->name && g_strcmp0(flags->key, key) != 0) {
        flags++;
    }
    return flags->name ? flags : NULL;
}

/* Whether it is left to the server: a command that takes parameters has keys that no spec has, and
 * a placeholder cannot be read as an amount or a mount. */
static bool is_extra(const Draft *draft, const char *key, json_t *value)
{
    static const char *const of_any_text[] = {"command", "env", "name", "image", "workdir", NULL};
    const Flag *flags = draft->arguments->command->flags;
    if (!flag_with_key(flags, "param")) {
        return g_strv_contains(draft->extra_keys, key);
    }
    if (job_spec_set(draft->spec, key, json_null(), NULL)) {
        return !g_strv_contains(of_any_text, key) && blueprint_has_placeholder(value);
    }
    /* The server also knows best which of these a misspelt key stands for. */
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_add(builder, "parameters");
    for (const Flag *flag = flags; flag->name; flag++) {
        if (flag->key && !flag_with_key(draft_flags, flag->key)) {
            g_strv_builder_add(builder, flag->key);
        }
    }
    g_auto(GStrv) own = g_strv_builder_end(builder);
    return g_strv_contains((const char *const *)own, key) || suggest(key, (const char *const *)own);
}

static bool apply_file(Draft *draft, GError **error)
{
    g_autoptr(json_t) keys = json_object();
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach (draft->file->root, key, value) {
        json_object_set(is_extra(draft, key, value) ? draft->extras : keys, key, value);
    }
    const char *begin = json_get_text(keys, "begin");
    if (begin && json_object_set_new(keys, "begin", resolve_begin(begin, error)) < 0) {
        fields_blame(draft->file, "begin", error);
        return false;
    }
    return job_spec_apply(draft->spec, &(Document){keys, draft->file->text}, error);
}

static const char *name_of_file(const char *path)
{
    return g_str_equal(path, "-") ? "stdin" : path;
}

static GPtrArray *load_documents(const char *path, GError **error)
{
    if (g_regex_match_simple("\\.[ct]sv$", path, G_REGEX_CASELESS | G_REGEX_RAW, 0)) {
        g_set_error(error, USAGE_ERROR, 0, "--file takes YAML or JSON; " FOR_A_TABLE);
        return NULL;
    }
    size_t size = 0;
    g_autofree char *text = g_str_equal(path, "-")
                                ? input_read(DOCUMENT_BYTES_MAX, &size, error)
                                : file_read(path, DOCUMENT_BYTES_MAX, &size, error);
    DocumentFormat format = g_str_has_suffix(path, ".json") ? DOCUMENT_JSON : DOCUMENT_YAML;
    GPtrArray *documents = text ? documents_parse(text, size, format, error) : NULL;
    if (text && !documents) {
        g_prefix_error(error, "%s: ", name_of_file(path));
    }
    return documents;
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
    g_autoptr(json_t) value =
        flag->placeholder ? json_string(assignment ? assignment : given->value) : json_true();
    if (!value) {
        return fail_usage(error, "--%s: the value is not UTF-8 text", flag->name);
    }
    if (is_extra(draft, flag->key, value) ||
        (flag->repeats && json_object_get(draft->extras, flag->key))) {
        g_autoptr(json_t) change = json_pack("{sO}", flag->key, value);
        blueprint_lay(draft->extras, change);
        return true;
    }
    json_object_del(draft->extras, flag->key);
    g_autoptr(GError) problem = NULL;
    if (g_str_equal(flag->key, "begin")) {
        json_decref(value);
        value = resolve_begin(given->value, &problem);
    }
    return (value && job_spec_set(draft->spec, flag->key, value, &problem)) ||
           fail_usage(error, "--%s: %s", flag->name, problem->message);
}

/* A count, and the flag that last changed it. */
typedef struct {
    const char *of;
    int64_t value;
    const Flag *flag;
} GivenCount;

/* The last one counts, as with any flag, but two different flags are more likely a mistake. */
static void note_count(GivenCount *count, int64_t value, const Flag *flag)
{
    if (value == count->value) {
        return;
    }
    if (count->flag && count->flag != flag) {
        say("--%s overrides --%s: the job has %" G_GINT64_FORMAT " %s, not %" G_GINT64_FORMAT ".",
            flag->name, count->flag->name, value, count->of, count->value);
    }
    *count = (GivenCount){count->of, value, flag};
}

static bool apply_flags(Draft *draft, GError **error)
{
    const GArray *flags = draft->arguments->flags;
    GivenCount workers = {"workers with the chief", draft->spec->workers};
    GivenCount servers = {"parameter servers", draft->spec->ps};
    for (guint i = 0; i < flags->len; i++) {
        const GivenFlag *given = &g_array_index(flags, GivenFlag, i);
        if (given->flag->key && !set_from_flag(draft, given, error)) {
            return false;
        }
        note_count(&workers, draft->spec->workers, given->flag);
        note_count(&servers, draft->spec->ps, given->flag);
    }
    return true;
}

static bool set_command(Draft *draft, char *const *words, GError **error)
{
    if (arguments_have(draft->arguments, "keep-alive") &&
        duration_parse(words[0], &(int64_t){0}, NULL)) {
        return fail_usage(error, "--keep-alive takes no value; write --keep-alive-for %s",
                          words[0]);
    }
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

/* Takes over `file`, which may be NULL. `number` is its place among several, or 0. */
static Draft *make_draft(const Arguments *arguments, const char *const *extra_keys, Document *file,
                         guint number, GError **error)
{
    g_autoptr(Draft) draft = g_new(Draft, 1);
    *draft = (Draft){arguments, .file = file, .spec = job_spec_new(), .extra_keys = extra_keys,
                     .extras = json_object()};
    if (file) {
        const char *path = arguments_value(arguments, "file");
        g_autofree char *folder = g_path_get_dirname(path);
        draft->file_folder = g_canonicalize_filename(folder, NULL);
        draft->file_name = number ? g_strdup_printf("%s: document %u", name_of_file(path), number)
                                  : g_strdup(name_of_file(path));
    }
    bool read =
        (!file || apply_file(draft, error) || fail_within(error, "%s: ", draft->file_name)) &&
        apply_flags(draft, error) &&
        (!arguments->program || set_command(draft, arguments->program, error));
    return read ? g_steal_pointer(&draft) : NULL;
}

static GPtrArray *read_all(const Arguments *arguments, const char *const *extra_keys,
                           GError **error)
{
    if (arguments_have(arguments, "json") && !arguments_have(arguments, "dry-run")) {
        g_set_error(error, USAGE_ERROR, 0, "--json goes with --dry-run; --detach prints the id");
        return NULL;
    }
    const char *path = arguments_value(arguments, "file");
    g_autoptr(GPtrArray) documents = path ? load_documents(path, error) : NULL;
    if (path && !documents) {
        return NULL;
    }
    g_autoptr(GPtrArray) drafts = g_ptr_array_new_with_free_func((GDestroyNotify)draft_free);
    guint count = documents ? documents->len : 1;
    for (guint i = 0; i < count; i++) {
        Document *file = documents ? g_ptr_array_steal_index(documents, 0) : NULL;
        Draft *draft = make_draft(arguments, extra_keys, file, count > 1 ? i + 1 : 0, error);
        if (!draft) {
            return NULL;
        }
        g_ptr_array_add(drafts, draft);
    }
    return g_steal_pointer(&drafts);
}

static const char *const no_keys[] = {NULL};

GPtrArray *drafts_read(const Arguments *arguments, GError **error)
{
    return read_all(arguments, no_keys, error);
}

Draft *draft_read(const Arguments *arguments, GError **error)
{
    return draft_read_with(arguments, no_keys, error);
}

Draft *draft_read_with(const Arguments *arguments, const char *const *extra_keys, GError **error)
{
    g_autoptr(GPtrArray) drafts = read_all(arguments, extra_keys, error);
    if (drafts && drafts->len > 1) {
        error_set(error, ERROR_INVALID, "%s: only \"berth run\" takes a second document",
                  ((const Draft *)drafts->pdata[1])->file_name);
        return NULL;
    }
    return drafts ? g_ptr_array_steal_index(drafts, 0) : NULL;
}

bool draft_has_base(const Draft *draft)
{
    return json_has_value(draft->extras, "template") || json_has_value(draft->extras, "job");
}

static const Flag *flag_given_for(const Draft *draft, const char *key)
{
    const Flag *flag = flag_with_key(draft->arguments->command->flags, key);
    return flag && arguments_have(draft->arguments, flag->name) ? flag : NULL;
}

static bool file_has(const Draft *draft, const char *key)
{
    return draft->file && json_has_value(draft->file->root, key);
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
    /* A spec leaves its zeros out, but a clone must be able to undo a count or a switch. */
    for (const Flag *flag = draft_flags; flag->name; flag++) {
        bool counts = g_strcmp0(flag->placeholder, "COUNT") == 0;
        if (flag->key && (counts || !flag->placeholder) && !json_object_get(body, flag->key) &&
            (flag_given_for(draft, flag->key) || file_has(draft, flag->key))) {
            json_object_set_new(body, flag->key, counts ? json_integer(0) : json_false());
        }
    }
    if (!draft->spec->framework &&
        (flag_given_for(draft, "framework") || file_has(draft, "framework"))) {
        json_object_set_new(body, "framework", json_string("none"));
    }
    blueprint_lay(body, draft->extras);
    return body;
}

void draft_blame(const Draft *draft, GError *error)
{
    const char *complaint = NULL;
    g_autofree char *key = blame_find_key(error->message, &complaint);
    if (!key) {
        return;
    }
    const Flag *flag = flag_given_for(draft, key);
    memmove(error->message, complaint, strlen(complaint) + 1);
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
    json_decref(draft->extras);
    g_free(draft->file_name);
    g_free(draft->file_folder);
    g_free(draft);
}
