#include "base/units.h"
#include "server/api/page.h"
#include "server/images/allowance.h"
#include "server/images/handlers.h"
#include "server/live/live.h"

static json_t *quota_to_json(Db *db, Rows *row, void *config, GError **error)
{
    const Repository owner = {0, rows_integer(row, "user_id"), rows_integer(row, "group_id")};
    Allowance allowance;
    if (!allowance_of(config, db, &owner, &allowance, error)) {
        return NULL;
    }
    const char *name = rows_text(row, "account");
    return json_pack("{ss? ss? sI sI}", "user", owner.user_id ? name : NULL, "group",
                     owner.group_id ? name : NULL, "used_bytes", (json_int_t)allowance.used_bytes,
                     "quota_bytes", (json_int_t)allowance.quota_bytes);
}

bool list_image_quotas(Call *call, GError **error)
{
    const Listing listing = {
        .key = PAGE_BY_NAME,
        .sql = "SELECT * FROM (SELECT '1' || name AS name, name AS account, id AS user_id,"
               " 0 AS group_id FROM users WHERE id = $3 OR $4 = 1"
               " UNION ALL SELECT '2' || name, name, 0, id FROM user_groups WHERE $4 = 1"
               " OR id IN (SELECT group_id FROM group_members WHERE user_id = $3)) AS owners"
               " WHERE name > $1 ORDER BY name LIMIT $2",
        .values = WITH(INT(call->actor.user_id), INT(call->actor.administrator)),
        .to_json = quota_to_json,
        .data = (Config *)call->server->config,
    };
    return call_reply_page(call, &listing, error);
}

typedef struct {
    char *user, *group;
    int64_t size_bytes; /* Negative for the site's. */
} Quota;

static const Field quota_fields[] = {
    {"user", field_text, offsetof(Quota, user), 1, 100},
    {"group", field_text, offsetof(Quota, group), 1, 100},
    {"size", field_size, offsetof(Quota, size_bytes), 0, 1024 * TIB},
    {0},
};

static bool store_quota(Txn *txn, void *data, GError **error)
{
    const Quota *quota = data;
    if (!quota->user == !quota->group) {
        return fail(error, ERROR_INVALID, "give either a user or a group");
    }
    const char *kind = quota->user ? "user" : "group", *name = quota->user ?: quota->group;
    g_autoptr(Rows) changed = db_query_one(
        txn->db,
        quota->user ? "UPDATE users SET image_quota_bytes = $2 WHERE name = $1 RETURNING id"
                    : "UPDATE user_groups SET image_quota_bytes = $2 WHERE name = $1 RETURNING id",
        WITH(TEXT(name), INT_IF(quota->size_bytes >= 0, quota->size_bytes)), error,
        "there is no %s \"%.40s\"; see \"berth %s ls\"", kind, name, kind);
    live_announce_after_commit(txn, TOPIC_ACCOUNTS);
    return changed;
}

bool set_image_quota(Call *call, GError **error)
{
    Quota quota = {.size_bytes = -1};
    bool stored = fields_read(quota_fields, call->body, &quota, error) &&
                  writer_run(call->server->writer, store_quota, &quota, error);
    fields_clear(quota_fields, &quota);
    return stored && call_reply_done(call);
}
