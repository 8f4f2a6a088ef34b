#include "server/models/model.h"

#include "base/fd.h"
#include "checkpoint/part.h"
#include "server/live/live.h"
#include "server/site/state_folder.h"
#include "spec/version_name.h"

#include <fcntl.h>
#include <inttypes.h>

ModelVersion *model_version_from_row(Rows *row)
{
    ModelVersion *version = g_new(ModelVersion, 1);
    *version = (ModelVersion){
        .id = rows_integer(row, "id"),
        .number = rows_integer(row, "number"),
        .name = g_strdup(rows_text(row, "name")),
        .framework = g_strdup(rows_text(row, "framework")),
        .folder = g_strdup(rows_text(row, "folder")),
        .digest = g_strdup(rows_text(row, "digest")),
    };
    version->reference = g_strdup_printf("%s:%" PRId64, version->name, version->number);
    return version;
}

Rows *model_version_find(Db *db, const Actor *actor, const char *reference, ArtifactAccess needed,
                         GError **error)
{
    g_auto(VersionName) wish = {0};
    g_autoptr(Rows) model = version_name_parse(ARTIFACT_MODEL, reference, &wish, error)
                                ? artifact_find(db, actor, ARTIFACT_MODEL, wish.name, needed, error)
                                : NULL;
    if (!model) {
        return NULL;
    }
    const DbValue model_id = INT(rows_integer(model, "id"));
    if (wish.alias) {
        return db_query_one(db,
                            MODEL_VERSION_SELECT " JOIN model_aliases s ON s.version_id = v.id"
                                                 " WHERE s.model_id = $1 AND s.alias = $2",
                            WITH(model_id, TEXT(wish.alias)), error,
                            "the model %s has no alias %s; see \"berth model show %s\"", wish.name,
                            wish.alias, wish.name);
    }
    return db_query_one(db,
                        MODEL_VERSION_SELECT " WHERE v.model_id = $1 AND $2 IN (v.number, 0)"
                                             " ORDER BY v.number DESC LIMIT 1",
                        WITH(model_id, INT(wish.number)), error,
                        "the model %s has no version %" PRId64 "; see \"berth model show %s\"",
                        wish.name, wish.number, wish.name);
}

ModelVersion *model_resolve(Db *db, const Actor *user, const char *reference, GError **error)
{
    g_autoptr(Rows) row =
        model_version_find(db, &(Actor){.user_id = user->user_id}, reference, ARTIFACT_USE, error);
    return row ? model_version_from_row(row) : NULL;
}

bool model_hold(Txn *txn, int64_t version_id, const char *holder, GError **error)
{
    live_announce_after_commit(txn, TOPIC_ARTIFACTS);
    return db_run(txn->db, "INSERT INTO model_holds VALUES ($1, $2) ON CONFLICT DO NOTHING",
                  WITH(INT(version_id), TEXT(holder)), error);
}

bool model_release(Txn *txn, const char *holder, GError **error)
{
    live_announce_after_commit(txn, TOPIC_ARTIFACTS);
    return db_run(txn->db, "DELETE FROM model_holds WHERE holder = $1", WITH(TEXT(holder)), error);
}

json_t *model_list_users(Db *db, int64_t version_id, GError **error)
{
    g_autoptr(Rows) rows = db_query(db,
                                    "SELECT holder, 0 AS job FROM model_holds WHERE version_id = $1"
                                    " UNION ALL SELECT 'job ' || j.id, j.id FROM job_models m"
                                    " JOIN jobs j ON j.id = m.job_id WHERE m.version_id = $1"
                                    " AND j.state IN ('pending', 'starting', 'running', 'stopping')"
                                    " ORDER BY job, holder LIMIT 100",
                                    WITH(INT(version_id)), error);
    json_t *users = rows ? json_array() : NULL;
    while (rows && rows_next(rows)) {
        json_array_append_new(users, json_text(rows_text(rows, "holder")));
    }
    return users;
}

int models_open(const Server *server, GError **error)
{
    g_autofree char *path = state_path(server->state, "models");
    int models = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (models < 0) {
        error_set_errno(error, "cannot open %s", path);
    }
    return models;
}

GPtrArray *model_list_files(const Server *server, const ModelVersion *version, GError **error)
{
    auto_fd int models = models_open(server, error);
    GPtrArray *files =
        models >= 0 ? part_read_contents(models, version->folder, version->digest, error) : NULL;
    if (!files) {
        g_prefix_error(error, "model %s: ", version->reference);
    }
    return files;
}

void model_version_free(ModelVersion *version)
{
    g_free(version->name);
    g_free(version->reference);
    g_free(version->framework);
    g_free(version->folder);
    g_free(version->digest);
    g_free(version);
}
