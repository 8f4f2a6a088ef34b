#include "server/accounts/shares.h"

#include "base/error.h"
#include "server/accounts/groups.h"
#include "server/accounts/users.h"

typedef struct {
    const ShareTable *table;
    Share share;
} Form;

static bool read_level(const Field *field G_GNUC_UNUSED, json_t *value, void *slot, GError **error)
{
    Form *form = slot;
    return field_choose(form->table->levels, value, &form->share.level, error);
}

bool share_read(const ShareTable *table, const Document *request, Share *share, GError **error)
{
    static const Field fields[] = {
        {"user", field_text, offsetof(Form, share.user), 1, 100},
        {"group", field_text, offsetof(Form, share.group), 1, 100},
        {"public", field_bool, offsetof(Form, share.with_everybody)},
        {"access", read_level, 0},
        {0},
    };
    Form form = {table, {.level = 1}};
    bool is_read = fields_read(fields, request, &form, error);
    *share = form.share;
    return is_read &&
           ((share->user != NULL) + (share->group != NULL) + share->with_everybody == 1 ||
            fail(error, ERROR_INVALID, "give one of user, group and public"));
}

void share_clear(Share *share)
{
    g_free(share->user);
    g_free(share->group);
}

bool share_store(Db *db, const ShareTable *table, int64_t id, const Share *share, GError **error)
{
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
    return share_read(table, request, &share, error) && share_store(db, table, id, &share, error);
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
