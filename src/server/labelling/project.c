#include "server/labelling/project.h"

#include "server/live/live.h"

#define NO_SUCH_PROJECT "there is no labelling project \"%.70s\"; see \"berth label ls\""

const char *const project_access_names[] = {"none", "label", "review", "own", NULL};

const ShareTable project_shares =
    SHARE_TABLE("label_projects", "label_shares", "project_id", "label", "review");

Project *project_from_row(Rows *row, const Actor *actor)
{
    Project *project = g_new(Project, 1);
    *project = (Project){
        .id = rows_integer(row, "id"),
        .user_id = rows_integer(row, "user_id"),
        .name = g_strdup(rows_text(row, "name")),
        .access = actor->administrator ? PROJECT_OWN : rows_integer(row, "level"),
        .source = g_strdup(rows_text(row, "source")),
        .source_version = rows_integer(row, "source_version"),
        .classes = json_loads(rows_text(row, "classes"), 0, NULL),
    };
    return project;
}

Rows *project_find_row(Db *db, const Actor *actor, const char *name, GError **error)
{
    g_autoptr(Rows) row =
        db_query_one(db, PROJECT_SELECT("$2") " WHERE p.name = $1",
                     WITH(TEXT(name), INT(actor->user_id)), error, NO_SUCH_PROJECT, name);
    if (row && !actor->administrator && rows_integer(row, "level") == PROJECT_HIDDEN) {
        error_set(error, ERROR_NOT_FOUND, NO_SUCH_PROJECT, name);
        return NULL;
    }
    return g_steal_pointer(&row);
}

Project *project_find(Db *db, const Call *call, ProjectAccess needed, GError **error)
{
    g_autoptr(Rows) row = project_find_row(db, &call->actor, call->name, error);
    g_autoptr(Project) project = row ? project_from_row(row, &call->actor) : NULL;
    if (project && project->access < needed) {
        error_set(error, ERROR_FORBIDDEN,
                  needed == PROJECT_OWN ? "only %s, who owns the project %s, can do that"
                                        : "only reviewers can do that; ask %s, who owns %s",
                  rows_text(row, "owner"), project->name);
        return NULL;
    }
    return g_steal_pointer(&project);
}

Project *project_look_up(const Call *call, ProjectAccess needed, GError **error)
{
    g_auto(DbReader) reader = db_read(call->server->readers, error);
    return reader.db ? project_find(reader.db, call, needed, error) : NULL;
}

Project *project_load(const Server *server, int64_t id, GError **error)
{
    g_auto(DbReader) reader = db_read(server->readers, error);
    g_autoptr(Rows) row = reader.db
                              ? db_query_one(reader.db, PROJECT_SELECT("0") " WHERE p.id = $1",
                                             WITH(INT(id)), error, "the project has been removed")
                              : NULL;
    return row ? project_from_row(row, &(Actor){.administrator = true}) : NULL;
}

bool project_store_classes(Txn *txn, const Project *project, GError **error)
{
    g_autofree char *classes = json_encode(project->classes);
    live_announce_after_commit(txn, TOPIC_LABELS);
    return db_run(txn->db, "UPDATE label_projects SET classes = $2 WHERE id = $1",
                  WITH(INT(project->id), TEXT(classes)), error);
}

json_t *projects_in_volume(Db *db, const char *volume, GError **error)
{
    /* The range is for the index: '0' is the character after '/'. */
    g_autofree char *top = g_strconcat("volume:", volume, NULL);
    g_autoptr(Rows) rows =
        db_query(db,
                 "SELECT name FROM label_projects WHERE source >= $1 AND source < $1 || '0'"
                 " AND (source = $1 OR source >= $1 || '/') ORDER BY name",
                 WITH(TEXT(top)), error);
    json_t *names = rows ? json_array() : NULL;
    while (rows && rows_next(rows)) {
        json_array_append_new(names, json_text(rows_text(rows, "name")));
    }
    return names;
}

bool projects_check_none(Db *db, int64_t user_id, GError **error)
{
    g_autoptr(Rows) owned =
        db_query(db, "SELECT name FROM label_projects WHERE user_id = $1 LIMIT 1",
                 WITH(INT(user_id)), error);
    return owned && (!rows_next(owned) ||
                     fail(error, ERROR_CONFLICT,
                          "they own labelling projects, such as %s; remove those, or hand their "
                          "data over",
                          rows_text(owned, "name")));
}

void project_free(Project *project)
{
    g_free(project->name);
    g_free(project->source);
    json_decref(project->classes);
    g_free(project);
}
