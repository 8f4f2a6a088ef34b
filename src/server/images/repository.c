#include "server/images/repository.h"

#include "base/error.h"

#include <string.h>

/* Leaves the id 0 if there is none. */
static bool look_up(Db *db, const Actor *actor, const char *name, Repository *repository,
                    GError **error)
{
    g_autoptr(Rows) row = db_query(
        db,
        "SELECT r.*, " REPOSITORY_LEVEL("$2") " AS level FROM image_repositories r WHERE name = $1",
        WITH(TEXT(name), INT(actor->user_id)), error);
    *repository = (Repository){0};
    g_strlcpy(repository->name, name, sizeof repository->name);
    if (row && rows_next(row)) {
        repository->id = rows_integer(row, "id");
        repository->user_id = rows_integer(row, "user_id");
        repository->group_id = rows_integer(row, "group_id");
        repository->right = actor->administrator ? RIGHT_OWN : (Right)rows_integer(row, "level");
    }
    return row;
}

static bool require(const Repository *repository, Right needed, GError **error)
{
    if (strchr(repository->name, ':')) {
        return fail(error, ERROR_NOT_FOUND,
                    "a repository has all versions, so leave out the tag: %.*s",
                    (int)strcspn(repository->name, ":"), repository->name);
    }
    if (repository->right == RIGHT_NONE) {
        return fail(error, ERROR_NOT_FOUND, "you have no image \"%.100s\"; see \"berth image ls\"",
                    repository->name);
    }
    return repository->right >= needed ||
           fail(error, ERROR_FORBIDDEN, "%s %s; ask its owner",
                needed == RIGHT_OWN ? "you do not own" : "you may only pull from",
                repository->name);
}

bool repository_find(Db *db, const Actor *actor, const char *name, Right needed,
                     Repository *repository, GError **error)
{
    return look_up(db, actor, name, repository, error) && require(repository, needed, error);
}

/* Gives one that does not exist the owner that its name asks for, if the actor may do that. */
static bool choose_owner(Db *db, const Actor *actor, Repository *repository, GError **error)
{
    g_autofree char *space = g_strndup(repository->name, strcspn(repository->name, "/"));
    if (!strchr(repository->name, '/')) {
        return true;
    }
    if (g_str_equal(space, SITE_NAMESPACE)) {
        repository->right = actor->administrator ? RIGHT_OWN : RIGHT_NONE;
        return true;
    }
    if (g_ascii_strcasecmp(space, actor->name) == 0) {
        repository->user_id = actor->user_id;
        repository->right = RIGHT_OWN;
        return true;
    }
    g_autoptr(Rows) group =
        db_query(db,
                 "SELECT id FROM user_groups g WHERE lower(name) = $1 AND ($3 = 1 OR EXISTS"
                 " (SELECT 1 FROM group_members WHERE group_id = g.id AND user_id = $2))",
                 WITH(TEXT(space), INT(actor->user_id), INT(actor->administrator)), error);
    if (group && rows_next(group)) {
        repository->group_id = rows_integer(group, "id");
        repository->right = RIGHT_PUSH;
    }
    return group;
}

bool repository_plan(Db *db, const Actor *actor, const char *name, Repository *repository,
                     GError **error)
{
    if (!look_up(db, actor, name, repository, error) ||
        (!repository->id && !choose_owner(db, actor, repository, error))) {
        return false;
    }
    g_autofree char *own = g_ascii_strdown(actor->name, -1);
    return repository->right >= RIGHT_PUSH ||
           fail(error, ERROR_FORBIDDEN,
                "you may not push to %.100s; start the name with \"%s/\", or with one of your "
                "groups",
                name, own);
}

static char *personal_name(const Actor *actor, const char *path)
{
    g_autofree char *own = g_ascii_strdown(actor->name, -1);
    return g_strconcat(own, "/", path, NULL);
}

bool repository_find_short(Db *db, const Actor *actor, const char *path, Right needed,
                           Repository *repository, GError **error)
{
    g_autofree char *personal = personal_name(actor, path);
    if (!look_up(db, actor, personal, repository, error)) {
        return false;
    }
    return repository->user_id == actor->user_id ||
           repository_find(db, actor, path, needed, repository, error);
}

bool name_starts_with_an_owner(Db *db, const char *path, bool *owned, GError **error)
{
    g_autofree char *space = g_strndup(path, strcspn(path, "/"));
    *owned = g_str_has_prefix(path, SITE_NAMESPACE "/");
    return *owned || !strchr(path, '/') ||
           db_any(db,
                  "SELECT 1 FROM users WHERE lower(name) = $1"
                  " UNION SELECT 1 FROM user_groups WHERE lower(name) = $1",
                  WITH(TEXT(space)), owned, error);
}

bool repository_plan_short(Db *db, const Actor *actor, const char *path, Repository *repository,
                           GError **error)
{
    g_autofree char *personal = personal_name(actor, path);
    bool whole = false;
    if (!look_up(db, actor, personal, repository, error)) {
        return false;
    }
    return repository->user_id == actor->user_id ||
           (name_starts_with_an_owner(db, path, &whole, error) &&
            repository_plan(db, actor, whole ? path : personal, repository, error));
}

bool repository_ensure(Txn *txn, Repository *repository, GError **error)
{
    int64_t user = repository->user_id, group = repository->group_id;
    return repository->id ||
           (db_next_id(txn->db, "repository", &repository->id, error) &&
            db_run(txn->db,
                   "INSERT INTO image_repositories (id, name, user_id, group_id, is_public,"
                   " created_ms) VALUES ($1, $2, $3, $4, $5, $6)",
                   WITH(INT(repository->id), TEXT(repository->name), INT_IF(user, user),
                        INT_IF(group, group), INT(!user && !group), INT(txn->now_ms)),
                   error));
}

const char *repository_short_name(const Actor *actor, const char *name)
{
    g_autofree char *prefix = personal_name(actor, "");
    return g_str_has_prefix(name, prefix) ? name + strlen(prefix) : name;
}
