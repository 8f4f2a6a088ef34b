#include "server/accounts/shares.h"

#include "base/error.h"
#include "server/accounts/groups.h"
#include "server/accounts/users.h"

bool field_share_level(const Field *field G_GNUC_UNUSED, json_t *value, void *slot, GError **error)
{
    Share *share = slot;
    return field_choose(share->table->levels, value, &share->level, error);
}

const Field share_fields[] = {
    {"user", field_text, offsetof(Share, user), 1, 100},
    {"group", field_text, offsetof(Share, group), 1, 100},
    {"public", field_bool, offsetof(Share, with_everybody)},
    {"access", field_share_level, 0},
    {0},
};

bool share_read(const ShareTable *table, const Document *request, Share *share, GError **error)
{
    *share = (Share){table, .level = 1};
    return fields_read(share_fields, request, share, error) &&
           ((share->user != NULL) + (share->group != NULL) + share->with_everybody == 1 ||
            fail(error, ERROR_INVALID, "give one of user, group and public"));
}

void share_clear(Share *share)
{
    g_free(share->user);
    g_free(share->group);
}

bool share_store(Db *db, int64_t id, const Share *share, GError **error)
{
    const ShareTable *table = share->table;
    const DbValue level = INT(share->level);
    if (share->with_everybody) {
        return db_run(db, table->open, WITH(INT(id), level), error);
    }
    g_autoptr(Rows) account =
        share->user ? user_find(db, share->user, error) : group_find(db, share->group, error);
    if (!account) {
        return false;
    }
    int64_t account_id = rows_integer(account, "id");
    const DbValue user = INT_IF(share->user, account_id), group = INT_IF(share->group, account_id);
    return db_run(db, table->remove, WITH(INT(id), user, group), error) &&
           (!share->level || db_run(db, table->add, WITH(INT(id), user, group, level), error));
}

bool shares_amend(Db *db, const ShareTable *table, int64_t id, const Document *request,
                  GError **error)
{
    g_auto(Share) share = {0};
    return share_read(table, request, &share, error) && share_store(db, id, &share, error);
}

json_t *shares_list(Db *db, const ShareTable *table, int64_t id, GError **error)
{
    g_autoptr(Rows) rows = db_query(db, table->list, WITH(INT(id)), error);
    json_t *shares = rows ? json_array() : NULL;
    while (rows && rows_next(rows)) {
        json_array_append_new(shares,
                              json_pack("{ss? ss? ss}", "user", rows_text(rows, "user_name"),
                                        "group", rows_text(rows, "group_name"), "access",
                                        table->levels[rows_integer(rows, "level")]));
    }
    return shares;
}
