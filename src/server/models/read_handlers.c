/* Models and their versions as the API shows them, and a version's files as a tar. */
#include "archive/pack.h"
#include "base/fd.h"
#include "server/api/download.h"
#include "server/checkpoints/stored.h"
#include "server/models/handlers.h"
#include "server/models/model.h"

enum {
    VERSIONS_SHOWN_MAX = 1000
};

static json_t *list_aliases(Db *db, int64_t version_id, GError **error)
{
    g_autoptr(Rows) rows =
        db_query(db, "SELECT alias FROM model_aliases WHERE version_id = $1 ORDER BY alias",
                 WITH(INT(version_id)), error);
    json_t *aliases = rows ? json_array() : NULL;
    while (rows && rows_next(rows)) {
        json_array_append_new(aliases, json_text(rows_text(rows, "alias")));
    }
    return aliases;
}

static json_t *version_to_json(Db *db, Rows *row, GError **error)
{
    /* clang-format off */
    return json_pack("{ss sI so ss sI sI ss? so ss? so ss so}",
        "name", rows_text(row, "name"),
        "version", (json_int_t)rows_integer(row, "number"),
        "aliases", list_aliases(db, rows_integer(row, "id"), error),
        "digest", rows_text(row, "digest"),
        "files", (json_int_t)rows_integer(row, "files"),
        "bytes", (json_int_t)rows_integer(row, "bytes"),
        "framework", rows_text(row, "framework"),
        "metrics", json_loads(rows_text(row, "metrics"), 0, NULL),
        "notes", rows_text(row, "notes"),
        "lineage", json_loads(rows_text(row, "lineage"), 0, NULL),
        "created_by", rows_text(row, "created_by"),
        "created_at", json_time(rows_integer(row, "created_ms")));
    /* clang-format on */
}

/* Newest first. */
static json_t *list_versions(Db *db, int64_t model_id, int64_t limit, GError **error)
{
    g_autoptr(Rows) rows =
        db_query(db, MODEL_VERSION_SELECT " WHERE model_id = $1 ORDER BY number DESC LIMIT $2",
                 WITH(INT(model_id), INT(limit)), error);
    g_autoptr(json_t) versions = rows ? json_array() : NULL;
    while (rows && rows_next(rows)) {
        if (json_array_append_new(versions, version_to_json(db, rows, error)) < 0) {
            return NULL;
        }
    }
    return g_steal_pointer(&versions);
}

static json_t *map_aliases(Db *db, int64_t model_id, GError **error)
{
    g_autoptr(Rows) rows =
        db_query(db,
                 "SELECT alias, number FROM model_aliases s JOIN model_versions v"
                 " ON v.id = s.version_id WHERE s.model_id = $1 ORDER BY alias",
                 WITH(INT(model_id)), error);
    json_t *aliases = rows ? json_object() : NULL;
    while (rows && rows_next(rows)) {
        json_object_set_new(aliases, rows_text(rows, "alias"),
                            json_integer(rows_integer(rows, "number")));
    }
    return aliases;
}

/* With the latest version's keys, where it has none of that name. */
static json_t *model_to_json(Db *db, Rows *model, void *data G_GNUC_UNUSED, GError **error)
{
    int64_t id = rows_integer(model, "id");
    g_autoptr(json_t) json = artifact_to_json(db, model, error);
    g_autoptr(json_t) latest = json ? list_versions(db, id, 1, error) : NULL;
    if (!latest || json_object_set_new(json, "aliases", map_aliases(db, id, error)) < 0) {
        return NULL;
    }
    json_object_set(json, "updated_at", json_object_get(json_array_get(latest, 0), "created_at"));
    json_object_update_missing(json, json_array_get(latest, 0));
    return g_steal_pointer(&json);
}

bool list_models(Call *call, GError **error)
{
    return call_reply_artifacts(call, ARTIFACT_MODEL, model_to_json, error);
}

json_t *call_describe_model(const Call *call, GError **error)
{
    g_auto(DbReader) reader = db_read(call->server->readers, error);
    Db *db = reader.db;
    g_autoptr(Rows) model =
        db ? artifact_find(db, &call->actor, ARTIFACT_MODEL, call->name, ARTIFACT_USE, error)
           : NULL;
    g_autoptr(json_t) json = model ? model_to_json(db, model, NULL, error) : NULL;
    return json && json_object_set_new(
                       json, "versions",
                       list_versions(db, rows_integer(model, "id"), VERSIONS_SHOWN_MAX, error)) == 0
               ? g_steal_pointer(&json)
               : NULL;
}

bool get_model(Call *call, GError **error)
{
    return call_reply(call, 200, call_describe_model(call, error));
}

/* They are other people's jobs and services, which only its owner needs to know of. */
static json_t *list_users(Db *db, const Actor *actor, Rows *version, GError **error)
{
    g_autoptr(Rows) model =
        artifact_find(db, actor, ARTIFACT_MODEL, rows_text(version, "name"), ARTIFACT_USE, error);
    if (!model) {
        return NULL;
    }
    return rows_integer(model, "level") == ARTIFACT_OWN
               ? model_list_users(db, rows_integer(version, "id"), error)
               : json_array();
}

static json_t *describe(const Call *call, const char *reference, ModelVersion **version,
                        GError **error)
{
    g_auto(DbReader) reader = db_read(call->server->readers, error);
    Db *db = reader.db;
    g_autoptr(Rows) row =
        db ? model_version_find(db, &call->actor, reference, ARTIFACT_USE, error) : NULL;
    g_autoptr(json_t) json = row ? version_to_json(db, row, error) : NULL;
    if (!json ||
        json_object_set_new(json, "used_by", list_users(db, &call->actor, row, error)) < 0) {
        return NULL;
    }
    *version = model_version_from_row(row);
    return g_steal_pointer(&json);
}

bool call_reply_model_version(Call *call, int status, const char *reference, GError **error)
{
    g_autoptr(ModelVersion) version = NULL;
    g_autoptr(json_t) json = describe(call, reference, &version, error);
    g_autoptr(GPtrArray) files = json ? model_list_files(call->server, version, error) : NULL;
    if (!files) {
        return false;
    }
    json_t *contents = json_array();
    for (guint i = 0; i < files->len; i++) {
        const PartEntry *file = files->pdata[i];
        json_array_append_new(contents,
                              json_pack("{so sI ss}", "path", json_text(file->path), "bytes",
                                        (json_int_t)file->size_bytes, "sha256", file->detail));
    }
    json_object_set_new(json, "contents", contents);
    return call_reply(call, status, g_steal_pointer(&json));
}

bool get_model_version(Call *call, GError **error)
{
    return call_reply_model_version(call, 200, call->name, error);
}

typedef struct {
    const Server *server;
    Rows *version;
} Download;

static void download_free(void *data)
{
    rows_free(((Download *)data)->version);
    g_free(data);
}

static bool write_tar(void *data, int fd, GError **error)
{
    const Download *download = data;
    Rows *version = download->version;
    auto_fd int models = models_open(download->server, error);
    g_autoptr(Packer) packer = models >= 0 ? packer_new(&(PackTarget){fd}, error) : NULL;
    PartPacking packing = {packer, rows_text(version, "name"),
                           rows_integer(version, "created_ms") / 1000};
    return packer && part_pack_top(&packing, error) &&
           part_visit(models, rows_text(version, "folder"), rows_text(version, "digest"), NULL,
                      part_pack_entry, &packing, error) &&
           packer_finish(packer, error);
}

static Rows *look_up(const Call *call, GError **error)
{
    g_auto(DbReader) reader = db_read(call->server->readers, error);
    return reader.db ? model_version_find(reader.db, &call->actor, call->name, ARTIFACT_USE, error)
                     : NULL;
}

bool download_model_version(Call *call, GError **error)
{
    const Download download = {call->server, look_up(call, error)};
    if (!download.version) {
        return false;
    }
    g_autofree char *disposition =
        g_strdup_printf("attachment; filename=\"%s.tar\"", rows_text(download.version, "name"));
    http_add_header(call->http, "Content-Disposition", disposition);
    return call_reply_tar(call, write_tar, g_memdup2(&download, sizeof download), download_free,
                          error);
}
