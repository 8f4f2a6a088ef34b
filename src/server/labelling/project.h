/* A labelling project's record, as a constant snapshot that any thread may use. */
#pragma once

#include "server/accounts/shares.h"
#include "server/api/call.h"

/* The numbers are stored. */
typedef enum {
    PROJECT_HIDDEN,
    PROJECT_LABEL,
    PROJECT_REVIEW,
    PROJECT_OWN,
} ProjectAccess;

/* By ProjectAccess, and then NULL. */
extern const char *const project_access_names[];

extern const ShareTable project_shares;

typedef struct {
    int64_t id, user_id;
    char *name;
    ProjectAccess access; /* Its finder's. An administrator owns them all. */
    char *source;
    int64_t source_version;
    json_t *classes; /* With a null for each that was removed. */
} Project;

/* What project_from_row() reads, for the user whose id is that placeholder. The project is `p`. */
#define PROJECT_SELECT(user_id)                                                                    \
    "SELECT p.*, u.name AS owner, coalesce((SELECT max(level) FROM label_rights r"                 \
    " WHERE r.project_id = p.id AND r.user_id = " user_id "), 0) AS level"                         \
    " FROM label_projects p JOIN users u ON u.id = p.user_id"

Project *project_from_row(Rows *row, const Actor *actor);

/* The call's project. One that the caller may not see is like one that does not exist. */
Rows *project_find_row(Db *db, const Actor *actor, const char *name, GError **error);
Project *project_find(Db *db, const Call *call, ProjectAccess needed, GError **error);
/* The same, with a connection of its own. */
Project *project_look_up(const Call *call, ProjectAccess needed, GError **error);
/* For the server's own business. */
Project *project_load(const Server *server, int64_t id, GError **error);

bool project_store_classes(Txn *txn, const Project *project, GError **error);

/* The names of those whose images are in that volume, as an array. */
json_t *projects_in_volume(Db *db, const char *volume, GError **error);

/* Before an account is removed. */
bool projects_check_none(Db *db, int64_t user_id, GError **error);

void project_free(Project *project);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Project, project_free)
