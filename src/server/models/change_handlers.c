/* Annotating, sharing and removing models and their versions. */
#include "server/live/live.h"
#include "server/models/details.h"
#include "server/models/handlers.h"
#include "server/models/model.h"
#include "server/services/revision.h"
#include "server/services/rights.h"
#include "server/site/janitor.h"

#include <inttypes.h>

bool change_model(Call *call, GError **error)
{
    return artifact_change(call, ARTIFACT_MODEL, error) && get_model(call, error);
}

/* A right is checked when an attempt starts, so those that have started go on. */
static bool warn_of_jobs(Db *db, const char *model, json_t *warnings, GError **error)
{
    g_autoptr(Rows) jobs =
        db_query(db,
                 "SELECT j.id FROM artifacts a JOIN model_versions v ON v.model_id = a.id"
                 " JOIN job_models m ON m.version_id = v.id JOIN jobs j ON j.id = m.job_id"
                 " WHERE a.kind = 'model' AND a.name = $1 AND j.state IN ('starting', 'running')"
                 " AND j.service_id IS NULL AND NOT EXISTS (SELECT 1 FROM artifact_rights r"
                 " WHERE r.artifact_id = a.id AND r.user_id = j.user_id) ORDER BY j.id LIMIT 20",
                 WITH(TEXT(model)), error);
    while (jobs && rows_next(jobs)) {
        json_array_append_new(warnings,
                              json_sprintf("job %" PRId64 " has it mounted until its attempt ends",
                                           rows_integer(jobs, "id")));
    }
    return jobs;
}

typedef struct {
    const Call *call;
    json_t *warnings;
} Sharing;

static bool share(Txn *txn, void *data, GError **error)
{
    const Sharing *sharing = data;
    const char *model = sharing->call->name;
    return artifact_share(txn, sharing->call, ARTIFACT_MODEL, error) &&
           services_stop_for_lapsed_models(txn, model, sharing->warnings, error) &&
           warn_of_jobs(txn->db, model, sharing->warnings, error);
}

bool share_model(Call *call, GError **error)
{
    g_autoptr(json_t) warnings = json_array();
    json_t *model = writer_run(call->server->writer, share, &(Sharing){call, warnings}, error)
                        ? call_describe_model(call, error)
                        : NULL;
    json_object_set(model, "warnings", warnings);
    return call_reply(call, 200, model);
}

typedef struct {
    Details details;
    const Call *call;
    ModelVersion *version;
} Annotation;

static bool annotate(Txn *txn, void *data, GError **error)
{
    Annotation *annotation = data;
    const Call *call = annotation->call;
    g_autoptr(Rows) row =
        model_version_find(txn->db, &call->actor, call->name, ARTIFACT_WRITE, error);
    annotation->version = row ? model_version_from_row(row) : NULL;
    return row && details_store(txn, annotation->version->id, &annotation->details, error);
}

bool change_model_version(Call *call, GError **error)
{
    static const Field fields[] = {
        DETAIL_FIELDS,
        {"remove_alias", field_aliases, offsetof(Details, dropped_aliases), 1, 1000},
        {0},
    };
    Annotation annotation = {.call = call};
    bool changed = fields_read(fields, call->body, &annotation, error) &&
                   writer_run(call->server->writer, annotate, &annotation, error);
    g_autoptr(ModelVersion) version = annotation.version;
    details_clear(&annotation.details);
    return changed && call_reply_model_version(call, 200, version->reference, error);
}

static bool check_no_way_back(Db *db, const Call *call, const ModelVersion *version, GError **error)
{
    bool is_forced = false;
    g_autoptr(Rows) services = call_query_bool(call, "force", &is_forced, error)
                                   ? revision_find_fallbacks_on(db, version->id, error)
                                   : NULL;
    return services &&
           (is_forced || !rows_next(services) ||
            fail(error, ERROR_CONFLICT,
                 "the service %s needs %s to roll back; with --force it is removed even so",
                 rows_text(services, "name"), version->reference));
}

static bool discard(Txn *txn, const Call *call, Rows *row, GError **error)
{
    g_autoptr(ModelVersion) version = model_version_from_row(row);
    g_autoptr(json_t) users = model_list_users(txn->db, version->id, error);
    if (json_array_size(users) > 0) {
        return fail(error, ERROR_CONFLICT,
                    "%s uses %s; its owner or an administrator has to remove or change that first",
                    json_string_value(json_array_get(users, 0)), version->reference);
    }
    g_autofree char *path = g_strconcat("models/", version->folder, NULL);
    live_announce_after_commit(txn, TOPIC_ARTIFACTS);
    return users && check_no_way_back(txn->db, call, version, error) &&
           janitor_discard(txn, path, error) &&
           db_run(txn->db, "DELETE FROM model_versions WHERE id = $1", WITH(INT(version->id)),
                  error);
}

static bool delete_model(Txn *txn, void *data, GError **error)
{
    const Call *call = data;
    g_autoptr(Rows) model =
        artifact_find(txn->db, &call->actor, ARTIFACT_MODEL, call->name, ARTIFACT_OWN, error);
    g_autoptr(Rows) versions = model
                                   ? db_query(txn->db, MODEL_VERSION_SELECT " WHERE model_id = $1",
                                              WITH(INT(rows_integer(model, "id"))), error)
                                   : NULL;
    bool discarded = versions;
    while (discarded && rows_next(versions)) {
        discarded = discard(txn, call, versions, error);
    }
    return discarded && artifact_delete(txn, rows_integer(model, "id"), error);
}

bool remove_model(Call *call, GError **error)
{
    return writer_run(call->server->writer, delete_model, call, error) && call_reply_done(call);
}

/* Somebody may count on it. */
static bool check_has_no_alias(Db *db, Rows *version, GError **error)
{
    g_autoptr(Rows) alias = db_query(db, "SELECT alias FROM model_aliases WHERE version_id = $1",
                                     WITH(INT(rows_integer(version, "id"))), error);
    if (alias && rows_next(alias)) {
        return fail(error, ERROR_CONFLICT,
                    "that version has the alias %s; move or remove the alias first",
                    rows_text(alias, "alias"));
    }
    return alias;
}

static bool delete_version(Txn *txn, void *data, GError **error)
{
    const Call *call = data;
    g_autoptr(Rows) row =
        model_version_find(txn->db, &call->actor, call->name, ARTIFACT_OWN, error);
    if (!row || !check_has_no_alias(txn->db, row, error) || !discard(txn, call, row, error)) {
        return false;
    }
    int64_t model_id = rows_integer(row, "model_id");
    bool has_others = false;
    return db_any(txn->db, "SELECT 1 FROM model_versions WHERE model_id = $1 LIMIT 1",
                  WITH(INT(model_id)), &has_others, error) &&
           (has_others || artifact_delete(txn, model_id, error));
}

bool remove_model_version(Call *call, GError **error)
{
    return writer_run(call->server->writer, delete_version, call, error) && call_reply_done(call);
}
