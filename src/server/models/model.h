/* Models' versions, for the features that use them.
 *
 * To have one mounted, give a job's spec the key `model`. Its submission checks the owner's rights
 * and pins the version, and each worker finds the files, read-only, at $BERTH_MODEL_DIR. */
#pragma once

#include "server/artifacts/artifact.h"

/* A constant snapshot, for any thread. */
typedef struct {
    int64_t id; /* Never given to another version, of any model. */
    int64_t number;
    char *name;      /* The model's. */
    char *reference; /* "NAME:NUMBER" */
    char *framework; /* Such as "onnx"; may be NULL. */
    char *folder, *digest;
} ModelVersion;

/* `reference` is NAME, for the latest, or NAME:VERSION or NAME:ALIAS. As a job does, an
 * administrator gets here only what has been shared with that user. */
ModelVersion *model_resolve(Db *db, const Actor *user, const char *reference, GError **error);

/* A version stays while a job that has not ended uses it, and while anything holds it. `holder` is
 * shown to whoever would remove it, as in "the service digits". Holding twice is harmless, and
 * releasing lets go of all that the holder has. */
bool model_hold(Txn *txn, int64_t version_id, const char *holder, GError **error);
bool model_release(Txn *txn, const char *holder, GError **error);

/* Its files, of PartEntry (checkpoint/contents.h), in the order of their paths. It reads the data
 * folder, so keep this off the writer thread. */
GPtrArray *model_list_files(const Server *server, const ModelVersion *version, GError **error);

void model_version_free(ModelVersion *version);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ModelVersion, model_version_free)

/* For the handlers of models. */

/* What model_version_from_row() reads. The version is `v`. */
#define MODEL_VERSION_SELECT                                                                       \
    "SELECT v.*, a.name FROM model_versions v JOIN artifacts a ON a.id = v.model_id"

ModelVersion *model_version_from_row(Rows *row);

/* On its row of MODEL_VERSION_SELECT. */
Rows *model_version_find(Db *db, const Actor *actor, const char *reference, ArtifactAccess needed,
                         GError **error);

/* What holds or uses it, as an array of texts. */
json_t *model_list_users(Db *db, int64_t version_id, GError **error);

/* The folder that has every version's own. */
int models_open(const Server *server, GError **error);
