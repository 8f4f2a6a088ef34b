/* The verbs that have the server list a dataset's sources, and follow that. */
#include "base/document.h"
#include "base/error.h"
#include "base/fields.h"
#include "base/units.h"
#include "cli/blame.h"
#include "cli/commands/dataset/verbs.h"
#include "cli/output.h"
#include "cli/progress.h"

#include <stdlib.h>
#include <string.h>

/* clang-format off */
#define SETTING_FLAGS                                                                              \
    {"source", "SOURCE", "[FOLDER=]PATH, volume:NAME/PATH, s3://BUCKET/PREFIX or webhdfs://HOST:PORT/PATH", 0, true}, \
    {"endpoint", "URL", "Of S3 sources, unless they are at Amazon"},                               \
    {"region", "REGION", "Of S3 sources"},                                                         \
    {"credentials", "SECRET", "A stored secret: ACCESS_KEY:SECRET_KEY, or an HDFS delegation token"}, \
    {"cache", "disk|memory", "Where nodes keep it; by default on disk", .key = "cache"},           \
    {"cache-size", "SIZE", "Keep no more than this on a node; 0 for no limit", .key = "cache_size"}, \
    {"description", "TEXT", "What it is, for everybody to read", .key = "description"},            \
    {"file", "FILE", "Read these settings from a YAML or JSON file", 'f'},                         \
    {"detach", NULL, "Return at once, while the server lists the sources", 'd'}
/* clang-format on */

/* A path can have "=" too, so FOLDER is what comes before one that starts no path. */
static json_t *read_source(const Arguments *arguments, const char *text)
{
    size_t length = strcspn(text, "=");
    bool has_folder = text[length] && !strchr("/.", *text) && !memchr(text, ':', length) &&
                      !g_file_test(text, G_FILE_TEST_EXISTS);
    g_autofree char *at = has_folder ? g_strndup(text, length) : NULL;
    const char *location = has_folder ? text + length + 1 : text;
    bool is_url = strstr(location, "://"), is_s3 = g_str_has_prefix(location, "s3://");
    g_autofree char *absolute =
        is_url || g_str_has_prefix(location, "volume:") || !*location
            ? g_strdup(location)
            : (realpath(location, NULL) ?: g_canonicalize_filename(location, NULL));
    return json_pack("{so so so so so}", "location", json_text(absolute), "at", json_text(at),
                     "endpoint", json_text(is_s3 ? arguments_value(arguments, "endpoint") : NULL),
                     "region", json_text(is_s3 ? arguments_value(arguments, "region") : NULL),
                     "credentials",
                     json_text(is_url ? arguments_value(arguments, "credentials") : NULL));
}

static bool check_flags_are_used(const Arguments *arguments, const json_t *sources, GError **error)
{
    static const char *const flags[] = {"endpoint", "region", "credentials"};
    for (size_t f = 0; f < G_N_ELEMENTS(flags); f++) {
        bool is_used = false;
        for (size_t i = 0; i < json_array_size(sources); i++) {
            is_used |= json_has_value(json_array_get(sources, i), flags[f]);
        }
        if (!is_used && arguments_have(arguments, flags[f])) {
            return fail_usage(error, "--%s goes with a --source such as s3://BUCKET/PREFIX",
                              flags[f]);
        }
    }
    return true;
}

static json_t *read_settings(const Arguments *arguments, GError **error)
{
    const char *file = arguments_value(arguments, "file");
    g_autoptr(Document) document = file ? document_load(file, error) : NULL;
    if (file && !document) {
        return NULL;
    }
    g_autoptr(json_t) body = document ? json_incref(document->root) : json_object();
    g_autoptr(json_t) sources = json_array();
    for (guint i = 0; i < arguments->flags->len; i++) {
        const GivenFlag *given = &g_array_index(arguments->flags, GivenFlag, i);
        if (g_str_equal(given->flag->name, "source")) {
            json_array_append_new(sources, read_source(arguments, given->value));
        }
    }
    if (json_array_size(sources) > 0) {
        json_object_set(body, "sources", sources);
    }
    json_object_update_new(body, arguments_to_json(arguments));
    return check_flags_are_used(arguments, sources, error) ? g_steal_pointer(&body) : NULL;
}

/* The server names a line and a key of the request, but the user wrote a flag or a file. */
static void blame_setting(const Arguments *arguments, GError **error)
{
    const char *complaint = NULL;
    g_autofree char *key = blame_find_key((*error)->message, &complaint);
    if (!key || error_code(*error) != ERROR_INVALID) {
        return;
    }
    const char *file = arguments_value(arguments, "file");
    g_autofree char *flag =
        g_strdelimit(g_strdup(g_str_equal(key, "sources") ? "source" : key), "_", '-');
    g_autoptr(Document) document = file ? document_load(file, NULL) : NULL;
    memmove((*error)->message, complaint, strlen(complaint) + 1);
    if (arguments_have(arguments, flag)) {
        g_prefix_error(error, "--%s: ", flag);
    } else if (document && !g_str_equal(key, "name")) {
        fields_blame(document, key, error);
        g_prefix_error(error, "%s: ", file);
    }
}

static json_t *send_settings(Cli *cli, const char *method, const char *path, const json_t *body,
                             GError **error)
{
    json_t *dataset = api_call(cli, method, path, body, error);
    if (!dataset) {
        blame_setting(cli->arguments, error);
    }
    return dataset;
}

static void tell_of_version(const json_t *dataset, int64_t earlier)
{
    const json_t *latest = json_array_get(json_object_get(dataset, "versions"), 0);
    int64_t number = json_get_integer(latest, "version"),
            left_out = json_get_integer(latest, "left_out");
    g_autofree char *size = size_format_rounded(json_get_integer(latest, "bytes"));
    say("%s %s version %" PRId64 ": %" PRId64 " files, %s", json_get_text(dataset, "name"),
        number == earlier ? "has not changed since" : "is at", number,
        json_get_integer(latest, "files"), size);
    if (left_out) {
        say("warning: %" PRId64 " left out, such as:", left_out);
    }
    g_auto(GStrv) examples = json_to_strv(json_object_get(latest, "left_out_examples"));
    for (char **example = examples; *example; example++) {
        say("  %s", *example);
    }
}

/* Takes over the answer to the request that began it, which is NULL if that failed. */
static bool follow(Cli *cli, json_t *answer, int64_t earlier, bool *was_refused, GError **error)
{
    g_autoptr(json_t) dataset = answer;
    g_autofree char *path = dataset_path(cli, "");
    if (dataset && arguments_have(cli->arguments, "detach")) {
        return true;
    }
    Progress *progress = progress_new("Listing", -1);
    while (json_has_value(dataset, "listing")) {
        progress_update(progress, json_get_integer(json_object_get(dataset, "listing"), "bytes"));
        g_usleep(DATASET_POLL_US);
        json_decref(dataset);
        dataset = api_poll(cli, path, DATASET_PATIENCE_S, error);
    }
    progress_free(progress);
    if ((*was_refused = json_has_value(dataset, "problem"))) {
        return fail(error, ERROR_INVALID, "%s", json_get_text(dataset, "problem"));
    }
    if (dataset) {
        tell_of_version(dataset, earlier);
    }
    return dataset;
}

static bool create(Cli *cli, GError **error)
{
    g_autoptr(json_t) body = read_settings(cli->arguments, error);
    if (!body) {
        return false;
    }
    if (!json_has_value(body, "sources") && !arguments_have(cli->arguments, "file")) {
        return fail_usage(error, "give --source, or a file with \"sources\"");
    }
    json_object_set_new(body, "name", json_text(arguments_operand(cli->arguments, 0)));
    bool was_refused = false;
    bool made =
        follow(cli, send_settings(cli, "POST", "/datasets", body, error), 0, &was_refused, error);
    if (was_refused) {
        /* So that the same command can be tried again. */
        g_autofree char *path = dataset_path(cli, "");
        api_change(cli, "DELETE", path, NULL, NULL);
    }
    return made;
}

/* Sends a request that may make a new version. */
static bool relist(Cli *cli, const char *method, const char *suffix, const json_t *body,
                   GError **error)
{
    g_autofree char *own = dataset_path(cli, ""), *path = dataset_path(cli, suffix);
    g_autoptr(json_t) before = api_get(cli, own, error);
    return before && follow(cli, send_settings(cli, method, path, body, error),
                            json_get_integer(before, "version"), &(bool){false}, error);
}

static bool set(Cli *cli, GError **error)
{
    g_autoptr(json_t) body = read_settings(cli->arguments, error);
    json_object_del(body, "name");
    if (!body) {
        return false;
    }
    if (json_object_size(body) == 0) {
        return fail_usage(error, "give a flag that says what to change");
    }
    if (json_has_value(body, "sources")) {
        return relist(cli, "PATCH", "", body, error);
    }
    bool changed = resource_change_from(cli, body, error);
    if (!changed) {
        blame_setting(cli->arguments, error);
    }
    return changed;
}

static bool refresh(Cli *cli, GError **error)
{
    return relist(cli, "POST", "/refresh", NULL, error);
}

const Command dataset_create_verb = {
    .name = "create",
    .summary = "Make a dataset from one or more sources",
    .operands = "NAME",
    .description =
        "Its first version is a list of the files as they are now. Nothing is copied. A PATH is "
        "the server's, and is read as you; FOLDER is where that source stands in the dataset's "
        "tree.",
    .synonyms = "add new",
    .flags = FLAGS(SETTING_FLAGS),
    .examples =
        EXAMPLES({"From shared storage", "berth dataset create imagenet --source /nfs/imagenet"},
                 {"From your own S3 server", "berth dataset create laion --source s3://data/laion "
                                             "--endpoint https://s3.example --credentials S3_KEYS"},
                 {"From two places", "berth dataset create speech --source audio=/nfs/wav "
                                     "--source labels=volume:team/labels --cache memory"}),
    .run = create,
};

const Command dataset_set_verb = {
    .name = "set",
    .summary = "Change a dataset",
    .operands = "DATASET",
    .description = "New sources replace all the old ones, and make a new version.",
    .synonyms = "update edit pin unpin",
    .flags = FLAGS(SETTING_FLAGS,
                   {"pinned", "true|false", "Never evict its latest version; for administrators",
                    .key = "pinned"},
                   {"owner", "USER", "Give it away; for administrators", .key = "owner"}),
    .examples = EXAMPLES({"Keep it on the nodes", "berth dataset set imagenet --pinned true"}),
    .run = set,
    .resource = &dataset_resource,
};

const Command dataset_refresh_verb = {
    .name = "refresh",
    .summary = "List the sources again, and make the next version if they have changed",
    .operands = "DATASET",
    .description = "Jobs that have been submitted keep the version that they had.",
    .synonyms = "sync rescan",
    .flags = FLAGS({"detach", NULL, "Return at once, while the server lists the sources", 'd'}),
    .examples = EXAMPLES({"After adding files", "berth dataset refresh imagenet"}),
    .run = refresh,
};
