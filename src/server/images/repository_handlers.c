#include "server/accounts/shares.h"
#include "server/api/page.h"
#include "server/images/handlers.h"
#include "server/images/repository.h"
#include "server/live/live.h"
#include "server/site/janitor.h"

/* clang-format off */
#define REPOSITORY_SELECT                                                                          \
    "SELECT r.*, u.name AS user_name, g.name AS group_name, " REPOSITORY_LEVEL("$3") " AS level,"  \
    " (SELECT count(*) FROM image_versions WHERE repository_id = r.id) AS versions,"               \
    " (SELECT max(created_ms) FROM image_versions WHERE repository_id = r.id) AS updated_ms,"      \
    " (SELECT sum(size_bytes) FROM (SELECT max(size_bytes) AS size_bytes FROM image_holdings"      \
    " WHERE repository_id = r.id GROUP BY digest) AS blobs) AS stored_bytes"                       \
    " FROM image_repositories r LEFT JOIN users u ON u.id = r.user_id"                             \
    " LEFT JOIN user_groups g ON g.id = r.group_id"
/* clang-format on */

static const char *const right_names[] = {"none", "pull", "push", "own"};

/* Only for users and groups: a repository is open to everybody by `is_public`, which has no level.
 */
static const ShareTable image_shares =
    SHARE_TABLE("image_repositories", "image_shares", "repository_id", "pull", "push");

/* Only its owners see whom it is shared with. */
static json_t *repository_to_json(Db *db, Rows *row, void *data, GError **error)
{
    const Actor *actor = data;
    Right right = actor->administrator ? RIGHT_OWN : (Right)rows_integer(row, "level");
    json_t *shares = right == RIGHT_OWN
                         ? shares_list(db, &image_shares, rows_integer(row, "id"), error)
                         : json_array();
    return json_pack("{ss ss? ss? sb ss so sI sI so}", "name", rows_text(row, "name"), "user",
                     rows_text(row, "user_name"), "group", rows_text(row, "group_name"), "public",
                     (int)rows_integer(row, "is_public"), "access", right_names[right], "shares",
                     shares, "versions", (json_int_t)rows_integer(row, "versions"), "stored_bytes",
                     (json_int_t)rows_integer(row, "stored_bytes"), "updated_at",
                     json_time(rows_integer(row, "updated_ms")));
}

bool list_repositories(Call *call, GError **error)
{
    const Listing listing = {
        .key = PAGE_BY_NAME,
        .sql = "SELECT * FROM (" REPOSITORY_SELECT ") AS listed"
               " WHERE (level > 0 OR $4 = 1) AND name > $1 ORDER BY name LIMIT $2",
        .values = WITH(INT(call->actor.user_id), INT(call->actor.administrator)),
        .to_json = repository_to_json,
        .data = &call->actor,
    };
    return call_reply_page(call, &listing, error);
}

bool get_repository(Call *call, GError **error)
{
    g_auto(DbReader) reader = db_read(call->server->readers, error);
    Repository found;
    if (!reader.db ||
        !repository_find_short(reader.db, &call->actor, call->name, RIGHT_PULL, &found, error)) {
        return false;
    }
    g_autoptr(Rows) row = db_query_one(reader.db, REPOSITORY_SELECT " WHERE r.id = $1 LIMIT $2",
                                       WITH(INT(found.id), INT(1), INT(call->actor.user_id)), error,
                                       "%s has gone", found.name);
    return row && call_reply(call, 200, repository_to_json(reader.db, row, &call->actor, error));
}

/* One request may name a user, a group and everybody. */
static bool share(Txn *txn, void *data, GError **error)
{
    const Call *call = data;
    g_auto(Share) asked = {&image_shares, .level = RIGHT_PULL};
    if (!fields_read(share_fields, call->body, &asked, error)) {
        return false;
    }
    Db *db = txn->db;
    const Share with_user = {&image_shares, .user = asked.user, .level = asked.level};
    const Share with_group = {&image_shares, .group = asked.group, .level = asked.level};
    Repository found;
    live_announce_after_commit(txn, TOPIC_ACCOUNTS);
    return repository_find_short(db, &call->actor, call->name, RIGHT_OWN, &found, error) &&
           (!json_has_value(call->body->root, "public") ||
            db_run(db, "UPDATE image_repositories SET is_public = $2 WHERE id = $1",
                   WITH(INT(found.id), INT(asked.with_everybody)), error)) &&
           (!asked.user || share_store(db, found.id, &with_user, error)) &&
           (!asked.group || share_store(db, found.id, &with_group, error));
}

bool change_repository(Call *call, GError **error)
{
    return writer_run(call->server->writer, share, call, error) && get_repository(call, error);
}

static bool delete_repository(Txn *txn, void *data, GError **error)
{
    const Call *call = data;
    Repository found;
    janitor_sweep_after_commit(txn);
    live_announce_after_commit(txn, TOPIC_ACCOUNTS);
    return repository_find_short(txn->db, &call->actor, call->name, RIGHT_OWN, &found, error) &&
           db_run(txn->db, "DELETE FROM image_repositories WHERE id = $1", WITH(INT(found.id)),
                  error);
}

bool remove_repository(Call *call, GError **error)
{
    return writer_run(call->server->writer, delete_repository, call, error) &&
           call_reply_done(call);
}
