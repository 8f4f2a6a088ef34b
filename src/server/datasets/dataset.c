#include "server/datasets/dataset.h"

#include "base/error.h"
#include "server/site/state_folder.h"

#include <inttypes.h>

const char *const dataset_access_names[] = {"none", "use", "download", "own", NULL};

const ShareTable dataset_shares =
    SHARE_TABLE("datasets", "dataset_shares", "dataset_id", "use", "download");

Rows *dataset_find_row(Db *db, const Actor *actor, const char *name, GError **error)
{
    return db_query_one(db, DATASET_SELECT("$2") " WHERE d.name = $1",
                        WITH(TEXT(name), INT(actor->user_id)), error,
                        "there is no dataset \"%.70s\"; see \"berth dataset ls\"", name);
}

Dataset *dataset_from_row(Rows *row, const Actor *actor)
{
    Dataset *dataset = g_new(Dataset, 1);
    *dataset = (Dataset){
        .id = rows_integer(row, "id"),
        .user_id = rows_integer(row, "user_id"),
        .latest = rows_integer(row, "latest"),
        .name = g_strdup(rows_text(row, "name")),
        .access = actor->administrator ? DATASET_OWN : rows_integer(row, "level"),
        .sources = json_loads(rows_text(row, "sources"), 0, NULL),
        .pinned = rows_integer(row, "pinned"),
        .is_listing = rows_integer(row, "is_listing"),
    };
    return dataset;
}

Dataset *dataset_find(Db *db, const Actor *actor, const char *name, DatasetAccess needed,
                      GError **error)
{
    g_autoptr(Rows) row = dataset_find_row(db, actor, name, error);
    g_autoptr(Dataset) dataset = row ? dataset_from_row(row, actor) : NULL;
    if (!dataset || dataset->access >= needed) {
        return g_steal_pointer(&dataset);
    }
    const char *owner = rows_text(row, "owner");
    if (needed == DATASET_OWN) {
        error_set(error, ERROR_FORBIDDEN, "only %s, who owns the dataset %s, can do that", owner,
                  name);
    } else {
        error_set(error, ERROR_FORBIDDEN,
                  "you may not %s the dataset %s; ask %s with \"berth dataset request %s%s\"",
                  dataset_access_names[needed], name, owner, name,
                  needed == DATASET_DOWNLOAD ? " --access download" : "");
    }
    return NULL;
}

Dataset *dataset_look_up(const Call *call, DatasetAccess needed, GError **error)
{
    g_auto(DbReader) reader = db_read(call->server->readers, error);
    return reader.db ? dataset_find(reader.db, &call->actor, call->name, needed, error) : NULL;
}

bool dataset_check_mountable(const Server *server, GError **error)
{
    return !server_is_single_user(server) ||
           fail(error, ERROR_CONFLICT,
                "datasets need containers, and this server is in single-user mode because %s",
                engine_info(server->engine)->not_isolated_why);
}

bool dataset_check_unused(Db *db, const Dataset *dataset, GError **error)
{
    g_autoptr(Rows) job = db_query(
        db,
        "SELECT j.id FROM jobs j JOIN job_datasets u ON u.job_id = j.id WHERE u.dataset_id = $1"
        " AND j.state IN ('pending', 'starting', 'running', 'stopping') LIMIT 1",
        WITH(INT(dataset->id)), error);
    return job && (!rows_next(job) || fail(error, ERROR_CONFLICT,
                                           "job %" PRId64 " uses the dataset %s; let it end first",
                                           rows_integer(job, "id"), dataset->name));
}

bool datasets_check_none(Db *db, int64_t user_id, GError **error)
{
    g_autoptr(Rows) owned = db_query(db, "SELECT name FROM datasets WHERE user_id = $1 LIMIT 1",
                                     WITH(INT(user_id)), error);
    return owned && (!rows_next(owned) ||
                     fail(error, ERROR_CONFLICT,
                          "they own datasets, such as %s; remove those, or give them away with "
                          "\"berth dataset set --owner\"",
                          rows_text(owned, "name")));
}

void dataset_free(Dataset *dataset)
{
    g_free(dataset->name);
    json_decref(dataset->sources);
    g_free(dataset);
}

DatasetVersion *dataset_version_from_row(Rows *row)
{
    DatasetVersion *version = g_new(DatasetVersion, 1);
    *version = (DatasetVersion){
        .dataset_id = rows_integer(row, "dataset_id"),
        .number = rows_integer(row, "number"),
        .owner_id = rows_integer(row, "owner_id"),
        .name = g_strdup(rows_text(row, "name")),
        .digest = g_strdup(rows_text(row, "digest")),
        .sources = json_loads(rows_text(row, "sources"), 0, NULL),
        .bytes = rows_integer(row, "bytes"),
        .tier = g_strdup(rows_text(row, "tier")),
        .cache_bytes = rows_integer(row, "cache_bytes"),
    };
    return version;
}

DatasetVersion *dataset_version_find(Db *db, const Dataset *dataset, int64_t number, GError **error)
{
    if (!dataset->latest) {
        error_set(error, ERROR_CONFLICT, "the dataset %s %s; see \"berth dataset show %s\"",
                  dataset->name,
                  dataset->is_listing ? "is still being listed" : "could not be listed",
                  dataset->name);
        return NULL;
    }
    g_autoptr(Rows) row =
        db_query_one(db,
                     "SELECT " DATASET_VERSION_COLUMNS " FROM " DATASET_VERSION_TABLES
                     " WHERE d.id = $1 AND v.number = $2",
                     WITH(INT(dataset->id), INT(number ?: dataset->latest)), error,
                     "the dataset %s has no version %" PRId64 "; its latest is %" PRId64,
                     dataset->name, number, dataset->latest);
    return row ? dataset_version_from_row(row) : NULL;
}

DatasetVersion *dataset_version_look_up(const Call *call, DatasetAccess needed, int64_t number,
                                        GError **error)
{
    g_auto(DbReader) reader = db_read(call->server->readers, error);
    g_autoptr(Dataset) dataset =
        reader.db ? dataset_find(reader.db, &call->actor, call->name, needed, error) : NULL;
    return dataset ? dataset_version_find(reader.db, dataset, number, error) : NULL;
}

char *cache_folder(const Server *server)
{
    const char *chosen = server->config->cache_folder;
    return chosen ? g_canonicalize_filename(chosen, NULL) : state_path(server->state, "node/cache");
}

char *dataset_manifest_path(const Server *server, const char *digest)
{
    return state_path(server->state, "manifests/%s", digest);
}

void dataset_version_free(DatasetVersion *version)
{
    g_free(version->name);
    g_free(version->digest);
    json_decref(version->sources);
    g_free(version->tier);
    g_free(version);
}
