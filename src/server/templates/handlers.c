/* Showing, sharing and removing templates and their versions. */
#include "server/templates/handlers.h"

#include "server/live/live.h"
#include "server/templates/template.h"

enum {
    VERSIONS_SHOWN_MAX = 1000
};

static json_t *version_to_json(Rows *row)
{
    /* clang-format off */
    return json_pack("{ss sI so so so ss? ss so}",
        "name", rows_text(row, "name"),
        "version", (json_int_t)rows_integer(row, "number"),
        "spec", json_loads(rows_text(row, "blueprint"), 0, NULL),
        "parameters", json_loads(rows_text(row, "parameters"), 0, NULL),
        "job", json_integer_or_null(rows_integer(row, "job_id")),
        "notes", rows_text(row, "notes"),
        "created_by", rows_text(row, "created_by"),
        "created_at", json_time(rows_integer(row, "created_ms")));
    /* clang-format on */
}

/* Newest first. */
static json_t *list_versions(Db *db, Rows *template, int64_t limit, GError **error)
{
    g_autoptr(Rows) rows = db_query(
        db, TEMPLATE_VERSION_SELECT " WHERE template_id = $1 ORDER BY number DESC LIMIT $2",
        WITH(INT(rows_integer(template, "id")), INT(limit)), error);
    json_t *versions = rows ? json_array() : NULL;
    while (rows && rows_next(rows)) {
        json_array_append_new(versions, version_to_json(rows));
    }
    return versions;
}

/* With the latest version's keys, where it has none of that name. */
static json_t *template_to_json(Db *db, Rows *template, void *data G_GNUC_UNUSED, GError **error)
{
    g_autoptr(json_t) latest = list_versions(db, template, 1, error);
    json_t *json = latest ? artifact_to_json(db, template, error) : NULL;
    json_object_set(json, "updated_at", json_object_get(json_array_get(latest, 0), "created_at"));
    json_object_update_missing(json, json_array_get(latest, 0));
    return json;
}

bool list_templates(Call *call, GError **error)
{
    return call_reply_artifacts(call, ARTIFACT_TEMPLATE, template_to_json, error);
}

bool get_template(Call *call, GError **error)
{
    g_auto(DbReader) reader = db_read(call->server->readers, error);
    Db *db = reader.db;
    g_autoptr(Rows) template =
        db ? artifact_find(db, &call->actor, ARTIFACT_TEMPLATE, call->name, ARTIFACT_USE, error)
           : NULL;
    g_autoptr(json_t) json = template ? template_to_json(db, template, NULL, error) : NULL;
    return json &&
           json_object_set_new(json, "versions",
                               list_versions(db, template, VERSIONS_SHOWN_MAX, error)) == 0 &&
           call_reply(call, 200, g_steal_pointer(&json));
}

bool call_reply_template_version(Call *call, int status, const char *reference, GError **error)
{
    g_auto(DbReader) reader = db_read(call->server->readers, error);
    g_autoptr(Rows) row =
        reader.db ? template_version_find(reader.db, &call->actor, reference, ARTIFACT_USE, error)
                  : NULL;
    return row && call_reply(call, status, version_to_json(row));
}

bool get_template_version(Call *call, GError **error)
{
    return call_reply_template_version(call, 200, call->name, error);
}

bool change_template(Call *call, GError **error)
{
    return artifact_change(call, ARTIFACT_TEMPLATE, error) && get_template(call, error);
}

static bool share(Txn *txn, void *call, GError **error)
{
    return artifact_share(txn, call, ARTIFACT_TEMPLATE, error);
}

bool share_template(Call *call, GError **error)
{
    return writer_run(call->server->writer, share, call, error) && get_template(call, error);
}

static bool delete_template(Txn *txn, void *data, GError **error)
{
    const Call *call = data;
    g_autoptr(Rows) template =
        artifact_find(txn->db, &call->actor, ARTIFACT_TEMPLATE, call->name, ARTIFACT_OWN, error);
    return template && artifact_delete(txn, rows_integer(template, "id"), error);
}

bool remove_template(Call *call, GError **error)
{
    return writer_run(call->server->writer, delete_template, call, error) && call_reply_done(call);
}

static bool delete_version(Txn *txn, void *data, GError **error)
{
    const Call *call = data;
    g_autoptr(Rows) row =
        template_version_find(txn->db, &call->actor, call->name, ARTIFACT_OWN, error);
    if (!row) {
        return false;
    }
    int64_t id = rows_integer(row, "template_id");
    bool has_others = false;
    live_announce_after_commit(txn, TOPIC_ARTIFACTS);
    return db_run(txn->db, "DELETE FROM template_versions WHERE template_id = $1 AND number = $2",
                  WITH(INT(id), INT(rows_integer(row, "number"))), error) &&
           db_any(txn->db, "SELECT 1 FROM template_versions WHERE template_id = $1 LIMIT 1",
                  WITH(INT(id)), &has_others, error) &&
           (has_others || artifact_delete(txn, id, error));
}

bool remove_template_version(Call *call, GError **error)
{
    return writer_run(call->server->writer, delete_version, call, error) && call_reply_done(call);
}
