/* Shares of a thing with users, with groups and with everybody. Each has a level, of which 0 is no
 * share at all and 1 is the default. */
#pragma once

#include "base/fields.h"
#include "db/db.h"

typedef struct {
    const char *const *levels; /* Their names, from "none", and then NULL. */
    const char *open, *remove, *add, *list;
} ShareTable;

/* `shares` has the columns `key`, user_id, group_id and level. A share with everybody is the column
 * public_level of `things`. The rest are the names of the levels above "none". */
#define SHARE_TABLE(things, shares, key, ...)                                                      \
    {                                                                                              \
        .levels = (const char *const[]){"none", __VA_ARGS__, NULL},                                \
        .open = "UPDATE " things " SET public_level = $2 WHERE id = $1",                           \
        .remove = "DELETE FROM " shares " WHERE " key " = $1 AND (user_id = $2 OR group_id = $3)", \
        .add = "INSERT INTO " shares " VALUES ($1, $2, $3, $4)",                                   \
        .list = "SELECT s.level, u.name AS user_name, g.name AS group_name FROM " shares " s"      \
                " LEFT JOIN users u ON u.id = s.user_id"                                           \
                " LEFT JOIN user_groups g ON g.id = s.group_id"                                    \
                " WHERE " key " = $1 ORDER BY coalesce(u.name, g.name)",                           \
    }

/* With one of a user, a group and everybody. */
typedef struct {
    const ShareTable *table;
    char *user, *group;
    bool with_everybody;
    int level;
} Share;

/* Reads a level's name into a Share that has its table. */
FieldReader field_share_level;

/* `user`, `group`, `public` and `access`, for the same. */
extern const Field share_fields[];

/* The request has those, with one of the first three. Clear *share either way. */
bool share_read(const ShareTable *table, const Document *request, Share *share, GError **error);

/* Inside a Change. It replaces any earlier share with the same party. */
bool share_store(Db *db, int64_t id, const Share *share, GError **error);

void share_clear(Share *share);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Share, share_clear)

/* Reads one and stores it. */
bool shares_amend(Db *db, const ShareTable *table, int64_t id, const Document *request,
                  GError **error);

/* An array of {user, group, access}. */
json_t *shares_list(Db *db, const ShareTable *table, int64_t id, GError **error);
