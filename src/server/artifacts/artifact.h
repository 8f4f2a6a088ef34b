/* What models and templates have in common: a name that is the site's only one of its kind, an
 * owner, shares, and versions whose numbers are never given twice. Each kind keeps its versions in
 * a table of its own. */
#pragma once

#include "server/accounts/shares.h"
#include "server/api/page.h"

#define ARTIFACT_MODEL "model"
#define ARTIFACT_TEMPLATE "template"

/* The numbers are stored. */
typedef enum {
    ARTIFACT_HIDDEN,
    ARTIFACT_USE,
    ARTIFACT_WRITE, /* Also add versions and annotate them. */
    ARTIFACT_OWN,   /* Also share and remove. */
} ArtifactAccess;

extern const ShareTable artifact_shares;

/* Its row, with its `owner` and the actor's `level`. One that the actor may not see is
 * ERROR_NOT_FOUND, like one that does not exist. An administrator owns them all; for a job, pass an
 * actor who is none. */
Rows *artifact_find(Db *db, const Actor *actor, const char *kind, const char *name,
                    ArtifactAccess needed, GError **error);

/* A version that is about to be added. */
typedef struct {
    int64_t artifact_id; /* 0 while there is no such artifact. */
    int64_t owner_id, number;
} NextVersion;

/* Whether the actor could add one under that name. */
bool artifact_foresee(Db *db, const Actor *actor, const char *kind, const char *name,
                      NextVersion *next, GError **error);

/* Takes its number, and makes the artifact if that is new. */
bool artifact_extend(Txn *txn, const Actor *actor, const char *kind, const char *name,
                     NextVersion *next, GError **error);

/* With all its versions' rows. */
bool artifact_delete(Txn *txn, int64_t id, GError **error);

/* The keys that all kinds have. Only its owner gets the shares. */
json_t *artifact_to_json(Db *db, Rows *artifact, GError **error);

/* Those that the caller may see. `to_json` gets rows like artifact_find()'s, and the call. */
bool call_reply_artifacts(Call *call, const char *kind, RowToJson *to_json, GError **error);

/* These two do what the call's body asks to the one that its path names, and do not reply. The
 * second runs inside a Change. */
bool artifact_change(Call *call, const char *kind, GError **error);
bool artifact_share(Txn *txn, const Call *call, const char *kind, GError **error);

/* Before an account is removed. */
bool artifacts_check_none(Db *db, int64_t user_id, GError **error);
