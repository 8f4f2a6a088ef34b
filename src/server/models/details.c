#include "server/models/details.h"

#include "base/error.h"
#include "checkpoint/contents.h"
#include "server/live/live.h"
#include "spec/values.h"
#include "spec/version_name.h"

#include <math.h>
#include <string.h>

enum {
    ALIASES_MAX = 100,
    METRICS_MAX = 200,
    METRIC_NAME_BYTES_MAX = 64,
};

static bool add_metric(json_t *metrics, const char *name, const char *text, GError **error)
{
    if (!*name || strlen(name) > METRIC_NAME_BYTES_MAX || !text_is_one_line(name)) {
        return fail(error, ERROR_INVALID, "a name has 1 to %d bytes, on one line",
                    METRIC_NAME_BYTES_MAX);
    }
    char *end = NULL;
    double value = g_ascii_strtod(text, &end);
    if (*end || !isfinite(value)) {
        return fail(error, ERROR_INVALID, "%s: \"%.40s\" is not a number", name, text);
    }
    json_object_set_new(metrics, name, *text ? json_real(value) : json_null());
    return true;
}

static bool add_pairs(json_t *metrics, json_t *value, GError **error)
{
    g_auto(GStrv) pairs = NULL;
    if (!field_words(&(Field){.min = 1, .max = 10000}, value, &pairs, error)) {
        return false;
    }
    for (char **pair = pairs; pair && *pair; pair++) {
        char *equals = strrchr(*pair, '=');
        if (!equals) {
            return fail(error, ERROR_INVALID, "\"%.70s\" is not NAME=VALUE, such as accuracy=0.93",
                        *pair);
        }
        *equals = '\0';
        if (!add_metric(metrics, g_strstrip(*pair), g_strstrip(equals + 1), error)) {
            return false;
        }
    }
    return true;
}

bool field_metrics(const Field *field G_GNUC_UNUSED, json_t *value, void *slot, GError **error)
{
    g_autoptr(json_t) metrics = json_object();
    if (!json_is_object(value) && !add_pairs(metrics, value, error)) {
        return false;
    }
    const char *name = NULL;
    json_t *number = NULL;
    json_object_foreach (value, name, number) {
        g_autofree char *text = json_is_null(number) ? g_strdup("") : field_scalar(number, error);
        if (!text || !add_metric(metrics, name, text, error)) {
            return false;
        }
    }
    json_decref(*(json_t **)slot);
    *(json_t **)slot = g_steal_pointer(&metrics);
    return true;
}

bool field_aliases(const Field *field, json_t *value, void *slot, GError **error)
{
    g_auto(GStrv) aliases = NULL;
    bool valid = field_words(field, value, &aliases, error) &&
                 (g_strv_length(aliases) <= ALIASES_MAX ||
                  fail(error, ERROR_INVALID, "a model has at most %d", ALIASES_MAX));
    for (char **alias = aliases; valid && alias && *alias; alias++) {
        valid = alias_check(*alias, error);
    }
    return valid && field_words(field, value, slot, error);
}

void details_clear(Details *details)
{
    g_free(details->framework);
    g_free(details->notes);
    json_decref(details->metrics);
    g_strfreev(details->aliases);
    g_strfreev(details->dropped_aliases);
}

const char *framework_guess(const GPtrArray *contents)
{
    /* An export usually lies beside what it was made from, so those come first. */
    static const char *const signs[][2] = {
        {"config.pbtxt", "triton"}, {".onnx", "onnx"},
        {".gguf", "gguf"},          {"saved_model.pb", "tensorflow"},
        {".keras", "keras"},        {"tokenizer_config.json", "transformers"},
        {".pt", "pytorch"},         {".pth", "pytorch"},
        {".distcp", "pytorch"},     {".safetensors", "safetensors"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(signs); i++) {
        for (guint n = 0; n < contents->len; n++) {
            if (g_str_has_suffix(((const PartEntry *)contents->pdata[n])->path, signs[i][0])) {
                return signs[i][1];
            }
        }
    }
    return NULL;
}

static char *merge_metrics(const char *stored, json_t *given, GError **error)
{
    g_autoptr(json_t) metrics = json_loads(stored, 0, NULL);
    json_object_update(metrics, given);
    const char *name = NULL;
    json_t *value = NULL;
    void *next = NULL;
    json_object_foreach_safe(metrics, next, name, value)
    {
        if (json_is_null(value)) {
            json_object_del(metrics, name);
        }
    }
    if (json_object_size(metrics) > METRICS_MAX) {
        error_set(error, ERROR_INVALID, "metrics: a version has at most %d", METRICS_MAX);
        return NULL;
    }
    return json_encode(metrics);
}

static bool store_aliases(Db *db, Rows *version, const Details *details, GError **error)
{
    const DbValue id = INT(rows_integer(version, "id"));
    bool stored = true;
    for (char **alias = details->dropped_aliases; stored && alias && *alias; alias++) {
        g_autoptr(Rows) dropped = db_query_one(
            db, "DELETE FROM model_aliases WHERE version_id = $1 AND alias = $2 RETURNING alias",
            WITH(id, TEXT(*alias)), error, "this version has no alias %s", *alias);
        stored = dropped;
    }
    for (char **alias = details->aliases; stored && alias && *alias; alias++) {
        stored = db_run(db,
                        "INSERT INTO model_aliases VALUES ($1, $2, $3)"
                        " ON CONFLICT (model_id, alias) DO UPDATE SET version_id = $3",
                        WITH(INT(rows_integer(version, "model_id")), TEXT(*alias), id), error);
    }
    return stored;
}

static bool check_alias_count(Db *db, Rows *version, GError **error)
{
    return db_check_count(db, "SELECT 1 FROM model_aliases WHERE model_id = $1",
                          WITH(INT(rows_integer(version, "model_id"))), ALIASES_MAX, error,
                          "alias: a model has at most %d", ALIASES_MAX);
}

bool details_store(Txn *txn, int64_t version_id, const Details *details, GError **error)
{
    g_autoptr(Rows) version = db_query_one(txn->db, "SELECT * FROM model_versions WHERE id = $1",
                                           WITH(INT(version_id)), error, "the version has gone");
    g_autofree char *metrics =
        version ? merge_metrics(rows_text(version, "metrics"), details->metrics, error) : NULL;
    /* Their makers write ONNX and PyTorch. */
    g_autofree char *framework = details->framework ? g_utf8_strdown(details->framework, -1) : NULL;
    live_announce_after_commit(txn, TOPIC_ARTIFACTS);
    return metrics && store_aliases(txn->db, version, details, error) &&
           (!details->aliases || check_alias_count(txn->db, version, error)) &&
           db_run(txn->db,
                  "UPDATE model_versions SET framework = nullif(coalesce($2, framework), ''),"
                  " notes = nullif(coalesce($3, notes), ''), metrics = $4 WHERE id = $1",
                  WITH(INT(version_id), TEXT(framework), TEXT(details->notes), TEXT(metrics)),
                  error);
}
