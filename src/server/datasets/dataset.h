/* A dataset's record and its versions, as constant snapshots that any thread may use. Everybody can
 * see that a dataset exists, or nobody could ask for it. */
#pragma once

#include "server/accounts/shares.h"
#include "server/api/call.h"

/* The numbers are stored. */
typedef enum {
    DATASET_NO_ACCESS,
    DATASET_USE,
    DATASET_DOWNLOAD,
    DATASET_OWN,
} DatasetAccess;

/* By DatasetAccess, and then NULL. */
extern const char *const dataset_access_names[];

extern const ShareTable dataset_shares;

typedef struct {
    int64_t id, user_id, latest;
    char *name;
    DatasetAccess access; /* Its finder's. An administrator owns them all. */
    json_t *sources;
    bool pinned, is_listing;
} Dataset;

/* What dataset_from_row() reads, for the user whose id is that placeholder. The dataset is `d`. */
#define DATASET_SELECT(user_id)                                                                    \
    "SELECT d.*, u.name AS owner, coalesce((SELECT max(level) FROM dataset_rights r"               \
    " WHERE r.dataset_id = d.id AND r.user_id = " user_id "), 0) AS level"                         \
    " FROM datasets d JOIN users u ON u.id = d.user_id"

Rows *dataset_find_row(Db *db, const Actor *actor, const char *name, GError **error);
Dataset *dataset_from_row(Rows *row, const Actor *actor);
Dataset *dataset_find(Db *db, const Actor *actor, const char *name, DatasetAccess needed,
                      GError **error);

/* The same for the call's dataset, with a connection of its own. */
Dataset *dataset_look_up(const Call *call, DatasetAccess needed, GError **error);

/* Fails in single-user mode. */
bool dataset_check_mountable(const Server *server, GError **error);

/* Fails if a job that has not ended uses it. */
bool dataset_check_unused(Db *db, const Dataset *dataset, GError **error);

/* Before an account is removed. */
bool datasets_check_none(Db *db, int64_t user_id, GError **error);

void dataset_free(Dataset *dataset);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Dataset, dataset_free)

/* With what its dataset now says of caching it. */
typedef struct {
    int64_t dataset_id, number, owner_id;
    char *name; /* The dataset's. */
    char *digest;
    json_t *sources;
    int64_t bytes;
    char *tier;
    int64_t cache_bytes;
} DatasetVersion;

/* What dataset_version_from_row() reads. The version is `v`, and its dataset `d`. */
#define DATASET_VERSION_COLUMNS "v.*, d.name, d.user_id AS owner_id, d.tier, d.cache_bytes"
#define DATASET_VERSION_TABLES "dataset_versions v JOIN datasets d ON d.id = v.dataset_id"

DatasetVersion *dataset_version_from_row(Rows *row);

/* A `number` of 0 is the latest. */
DatasetVersion *dataset_version_find(Db *db, const Dataset *dataset, int64_t number,
                                     GError **error);

DatasetVersion *dataset_version_look_up(const Call *call, DatasetAccess needed, int64_t number,
                                        GError **error);

char *dataset_manifest_path(const Server *server, const char *digest);

/* The disk tier of the local engine's cache. */
char *cache_folder(const Server *server);

void dataset_version_free(DatasetVersion *version);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(DatasetVersion, dataset_version_free)
