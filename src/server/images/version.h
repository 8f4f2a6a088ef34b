/* A version is a tag in a repository: what users call an image. */
#pragma once

#include "base/json.h"
#include "db/pool.h"
#include "server/images/repository.h"

/* Gives the rows that the functions below take. `name` is the whole one, with its tag. */
#define VERSION_SELECT                                                                             \
    "SELECT v.*, r.name AS repository, r.user_id, r.name || ':' || v.tag AS name"                  \
    " FROM image_versions v JOIN image_repositories r ON r.id = v.repository_id"

/* By any name that `actor` can give it. One that they may not pull is ERROR_NOT_FOUND. */
Rows *version_find(Db *db, const Actor *actor, const char *name, Right needed, GError **error);
Rows *version_read(DbPool *readers, const Actor *actor, const char *name, GError **error);

Rows *version_load(Db *db, const Repository *repository, const char *tag, GError **error);

json_t *version_to_json(const Actor *actor, Rows *version);

/* A Change that turns the rows of `images`, from before there was a registry, into versions. */
Change versions_adopt_earlier;
