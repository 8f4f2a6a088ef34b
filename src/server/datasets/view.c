#include "server/datasets/view.h"

#include "server/datasets/caches.h"
#include "server/datasets/lister.h"

static json_t *warm_up_to_json(const json_t *warm_up)
{
    return warm_up
               ? json_pack("{ss? sI ss?}", "state", json_get_text(warm_up, "state"),
                           "checked_bytes", (json_int_t)json_get_integer(warm_up, "checked_bytes"),
                           "problem", json_get_text(warm_up, "error"))
               : json_null();
}

json_t *cached_copy_to_json(const json_t *manifest)
{
    const json_t *counters = json_object_get(manifest, "counters");
    /* clang-format off */
    return json_pack("{ss? sI sb sI sI sI}",
        "tier", json_get_text(manifest, "tier"),
        "cached_bytes", (json_int_t)json_get_integer(manifest, "cached_bytes"),
        "in_use", json_array_size(json_object_get(manifest, "users")) > 0,
        "read_bytes", (json_int_t)json_get_integer(counters, "read_bytes"),
        "source_bytes", (json_int_t)json_get_integer(counters, "source_bytes"),
        "peer_bytes", (json_int_t)json_get_integer(counters, "peer_bytes"));
    /* clang-format on */
}

/* A problem names files, so it is for those who may read them. */
static json_t *list_copies(Caches *caches, json_t *survey, const char *digest, bool with_problems)
{
    json_t *copies = json_array();
    g_auto(GStrv) nodes = caches_nodes_in_order(survey);
    for (char **node = nodes; *node; node++) {
        const json_t *manifest = status_manifest(json_object_get(survey, *node), digest);
        if (!manifest) {
            continue;
        }
        g_autoptr(json_t) warm_up =
            with_problems ? caches_last_warm_up(caches, *node, digest) : NULL;
        const json_t *error = with_problems ? json_object_get(manifest, "error") : NULL;
        json_t *copy = cached_copy_to_json(manifest);
        json_object_update_new(copy, json_pack("{ss so ss?}", "node", *node, "warm_up",
                                               warm_up_to_json(warm_up), "problem",
                                               json_get_text(error, "message")));
        json_array_append_new(copies, copy);
    }
    return copies;
}

static json_t *version_to_json(const Server *server, Rows *row, json_t *survey,
                               DatasetAccess access)
{
    bool may_read = access >= DATASET_USE;
    /* clang-format off */
    return json_pack("{sI ss sI sI sI so so so}",
        "version", (json_int_t)rows_integer(row, "number"),
        "digest", rows_text(row, "digest"),
        "files", (json_int_t)rows_integer(row, "files"),
        "bytes", (json_int_t)rows_integer(row, "bytes"),
        "left_out", (json_int_t)rows_integer(row, "left_out"),
        "left_out_examples", json_loads(access == DATASET_OWN ? rows_text(row, "examples") : "[]", 0, NULL),
        "created_at", json_time(rows_integer(row, "created_ms")),
        "cached", list_copies(server->caches, survey, rows_text(row, "digest"), may_read));
    /* clang-format on */
}

/* Newest first. */
static json_t *list_versions(Db *db, const Server *server, const Dataset *dataset, json_t *survey,
                             int64_t limit, GError **error)
{
    g_autoptr(Rows) rows = db_query(
        db, "SELECT * FROM dataset_versions WHERE dataset_id = $1 ORDER BY number DESC LIMIT $2",
        WITH(INT(dataset->id), INT(limit)), error);
    json_t *versions = rows ? json_array() : NULL;
    while (rows && rows_next(rows)) {
        json_array_append_new(versions, version_to_json(server, rows, survey, dataset->access));
    }
    return versions;
}

/* An owner has everybody's, and anyone else their own. */
static json_t *list_requests(Db *db, const Dataset *dataset, const Actor *actor, GError **error)
{
    g_autoptr(Rows) rows = db_query(
        db,
        "SELECT r.*, u.name FROM dataset_requests r JOIN users u ON u.id = r.user_id"
        " WHERE dataset_id = $1 AND (user_id = $2 OR ($3 = 1 AND declined = 0))"
        " ORDER BY r.created_ms",
        WITH(INT(dataset->id), INT(actor->user_id), INT(dataset->access == DATASET_OWN)), error);
    json_t *requests = rows ? json_array() : NULL;
    while (rows && rows_next(rows)) {
        json_array_append_new(requests,
                              json_pack("{ss ss ss? sb so}", "user", rows_text(rows, "name"),
                                        "access", dataset_access_names[rows_integer(rows, "level")],
                                        "message", rows_text(rows, "message"), "declined",
                                        rows_integer(rows, "declined") != 0, "created_at",
                                        json_time(rows_integer(rows, "created_ms"))));
    }
    return requests;
}

static json_t *list_shares(Db *db, const Dataset *dataset, GError **error)
{
    return dataset->access == DATASET_OWN ? shares_list(db, &dataset_shares, dataset->id, error)
                                          : json_array();
}

static json_t *listing_to_json(const Server *server, const Dataset *dataset)
{
    ListerProgress counts = lister_progress(server->lister, dataset->id);
    return dataset->is_listing ? json_pack("{sI sI}", "files", (json_int_t)counts.files, "bytes",
                                           (json_int_t)counts.bytes)
                               : json_null();
}

json_t *dataset_to_json(Db *db, const Call *call, Rows *row, json_t *survey, GError **error)
{
    static const char *const of_latest[] = {"version", "digest", "files", "bytes", "cached"};
    g_autoptr(Dataset) dataset = dataset_from_row(row, &call->actor);
    g_autoptr(json_t) versions = list_versions(db, call->server, dataset, survey, 1, error);
    g_autoptr(json_t) requests = versions ? list_requests(db, dataset, &call->actor, error) : NULL;
    if (!requests) {
        return NULL;
    }
    bool owns = dataset->access == DATASET_OWN;
    /* clang-format off */
    json_t *json = json_pack("{ss ss ss? ss ss ss so sb so ss? so sO so}",
        "name", dataset->name,
        "owner", rows_text(row, "owner"),
        "description", rows_text(row, "description"),
        "access", dataset_access_names[dataset->access],
        "public", dataset_access_names[rows_integer(row, "public_level")],
        "cache", rows_text(row, "tier"),
        "cache_size_bytes", json_integer_or_null(rows_integer(row, "cache_bytes")),
        "pinned", dataset->pinned,
        "listing", listing_to_json(call->server, dataset),
        "problem", owns ? rows_text(row, "problem") : NULL,
        "sources", owns ? json_incref(dataset->sources) : json_array(),
        "requests", requests,
        "created_at", json_time(rows_integer(row, "created_ms")));
    /* clang-format on */
    const json_t *latest = json_array_get(versions, 0);
    for (size_t i = 0; i < G_N_ELEMENTS(of_latest); i++) {
        json_object_set(json, of_latest[i], json_object_get(latest, of_latest[i]) ?: json_null());
    }
    if (!latest) {
        json_object_set_new(json, "cached", json_array());
    }
    return json;
}

static json_t *describe(Db *db, const Call *call, const char *name, GError **error)
{
    g_autoptr(Rows) row = dataset_find_row(db, &call->actor, name, error);
    g_autoptr(json_t) survey = caches_survey(call->server->caches);
    g_autoptr(json_t) json = row ? dataset_to_json(db, call, row, survey, error) : NULL;
    g_autoptr(Dataset) dataset = json ? dataset_from_row(row, &call->actor) : NULL;
    bool whole =
        json &&
        json_object_set_new(json, "versions",
                            list_versions(db, call->server, dataset, survey, 1000, error)) == 0 &&
        json_object_set_new(json, "shares", list_shares(db, dataset, error)) == 0;
    return whole ? g_steal_pointer(&json) : NULL;
}

bool call_reply_dataset(Call *call, int status, const char *name, GError **error)
{
    g_auto(DbReader) reader = db_read(call->server->readers, error);
    return reader.db && call_reply(call, status, describe(reader.db, call, name, error));
}
