/* Whose a repository is, and who may do what with it. Its name starts with that of its user or its
 * group in lower case, or with "public" for the site's own. */
#pragma once

#include "db/writer.h"
#include "server/accounts/actor.h"
#include "server/images/reference.h"

#define SITE_NAMESPACE "public"

/* These numbers are stored. */
typedef enum {
    RIGHT_NONE,
    RIGHT_PULL,
    RIGHT_PUSH, /* Also to remove versions, since a push can replace any. */
    RIGHT_OWN,  /* To share it and to remove it. */
} Right;

typedef struct {
    int64_t id;                /* 0 if it is yet to be made. */
    int64_t user_id, group_id; /* Both are 0 for the site's. */
    char name[IMAGE_PATH_SIZE];
    Right right; /* Of whoever asked. */
} Repository;

/* One that `actor` may not pull from is ERROR_NOT_FOUND, like one that does not exist. */
bool repository_find(Db *db, const Actor *actor, const char *name, Right needed,
                     Repository *repository, GError **error);

/* One that `actor` may push to, or may make by pushing. */
bool repository_plan(Db *db, const Actor *actor, const char *name, Repository *repository,
                     GError **error);

/* These two also take a name that leaves out the actor's own, and prefer that reading. */
bool repository_find_short(Db *db, const Actor *actor, const char *path, Right needed,
                           Repository *repository, GError **error);
bool repository_plan_short(Db *db, const Actor *actor, const char *path, Repository *repository,
                           GError **error);

/* Whether it starts with a user, a group or the site, and a slash. */
bool name_starts_with_an_owner(Db *db, const char *path, bool *owned, GError **error);

/* Makes a planned one. */
bool repository_ensure(Txn *txn, Repository *repository, GError **error);

/* The part of `name` that `actor` needs to say. */
const char *repository_short_name(const Actor *actor, const char *name);

/* For SQL in which `r` is the repository, given the placeholder of a user's id. */
#define REPOSITORY_LEVEL(user)                                                                     \
    "(SELECT coalesce(max(level), 0) FROM image_rights WHERE repository_id = r.id"                 \
    " AND user_id = " user ")"
