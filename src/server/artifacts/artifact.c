#include "server/artifacts/artifact.h"

#include "server/live/live.h"
#include "spec/mounts.h"

/* For the user $3, who is an administrator if $4 is 1, and of the kind $5. */
#define ARTIFACT_SELECT                                                                            \
    "SELECT * FROM (SELECT a.*, u.name AS owner, CASE WHEN $4 = 1 THEN 3 ELSE"                     \
    " coalesce((SELECT max(level) FROM artifact_rights r WHERE r.artifact_id = a.id"               \
    " AND r.user_id = $3), 0) END AS level FROM artifacts a JOIN users u ON u.id = a.user_id"      \
    " WHERE a.kind = $5) AS seen"

static const char *const access_names[] = {"none", "use", "write", "own"};

const ShareTable artifact_shares =
    SHARE_TABLE("artifacts", "artifact_shares", "artifact_id", "use", "write");

static Rows *query(Db *db, const Actor *actor, const char *kind, const char *name, GError **error)
{
    return db_query(
        db, ARTIFACT_SELECT " WHERE name = $1 LIMIT $2",
        WITH(TEXT(name), INT(1), INT(actor->user_id), INT(actor->administrator), TEXT(kind)),
        error);
}

static bool check_access(Rows *artifact, ArtifactAccess needed, GError **error)
{
    return rows_integer(artifact, "level") >= needed ||
           fail(error, ERROR_FORBIDDEN, "only %s, who owns the %s %s,%s can do that",
                rows_text(artifact, "owner"), rows_text(artifact, "kind"),
                rows_text(artifact, "name"),
                needed == ARTIFACT_WRITE ? " and those who may write to it" : "");
}

Rows *artifact_find(Db *db, const Actor *actor, const char *kind, const char *name,
                    ArtifactAccess needed, GError **error)
{
    g_autoptr(Rows) row = query(db, actor, kind, name, error);
    if (row && (!rows_next(row) || rows_integer(row, "level") == ARTIFACT_HIDDEN)) {
        error_set(error, ERROR_NOT_FOUND,
                  "no %s \"%.70s\" is yours or shared with you; see \"berth %s ls\"", kind, name,
                  kind);
        return NULL;
    }
    return row && check_access(row, needed, error) ? g_steal_pointer(&row) : NULL;
}

bool artifact_foresee(Db *db, const Actor *actor, const char *kind, const char *name,
                      NextVersion *next, GError **error)
{
    g_autoptr(Rows) row =
        mount_check_name(kind, name, error) ? query(db, actor, kind, name, error) : NULL;
    if (!row) {
        return false;
    }
    if (!rows_next(row)) {
        *next = (NextVersion){.owner_id = actor->user_id, .number = 1};
        return true;
    }
    if (rows_integer(row, "level") == ARTIFACT_HIDDEN) {
        return fail(error, ERROR_CONFLICT, "somebody else has a %s %s; choose another name", kind,
                    name);
    }
    if (!check_access(row, ARTIFACT_WRITE, error)) {
        return false;
    }
    *next = (NextVersion){rows_integer(row, "id"), rows_integer(row, "user_id"),
                          rows_integer(row, "last_number") + 1};
    return true;
}

bool artifact_extend(Txn *txn, const Actor *actor, const char *kind, const char *name,
                     NextVersion *next, GError **error)
{
    if (!artifact_foresee(txn->db, actor, kind, name, next, error)) {
        return false;
    }
    live_announce_after_commit(txn, TOPIC_ARTIFACTS);
    if (next->artifact_id) {
        return db_run(txn->db, "UPDATE artifacts SET last_number = $2 WHERE id = $1",
                      WITH(INT(next->artifact_id), INT(next->number)), error);
    }
    return db_next_id(txn->db, "artifact", &next->artifact_id, error) &&
           db_run(txn->db,
                  "INSERT INTO artifacts (id, kind, name, user_id, last_number, created_ms)"
                  " VALUES ($1, $2, $3, $4, 1, $5)",
                  WITH(INT(next->artifact_id), TEXT(kind), TEXT(name), INT(actor->user_id),
                       INT(txn->now_ms)),
                  error);
}

bool artifact_delete(Txn *txn, int64_t id, GError **error)
{
    live_announce_after_commit(txn, TOPIC_ARTIFACTS);
    return db_run(txn->db, "DELETE FROM artifacts WHERE id = $1", WITH(INT(id)), error);
}

static json_t *list_shares(Db *db, Rows *artifact, GError **error)
{
    return rows_integer(artifact, "level") == ARTIFACT_OWN
               ? shares_list(db, &artifact_shares, rows_integer(artifact, "id"), error)
               : json_array();
}

json_t *artifact_to_json(Db *db, Rows *artifact, GError **error)
{
    /* clang-format off */
    return json_pack("{ss ss ss? ss ss so so}",
        "name", rows_text(artifact, "name"),
        "owner", rows_text(artifact, "owner"),
        "description", rows_text(artifact, "description"),
        "access", access_names[rows_integer(artifact, "level")],
        "public", access_names[rows_integer(artifact, "public_level")],
        "shares", list_shares(db, artifact, error),
        "created_at", json_time(rows_integer(artifact, "created_ms")));
    /* clang-format on */
}

bool call_reply_artifacts(Call *call, const char *kind, RowToJson *to_json, GError **error)
{
    const Listing listing = {
        .key = PAGE_BY_NAME,
        .sql = ARTIFACT_SELECT " WHERE level > 0 AND name > $1 ORDER BY name LIMIT $2",
        .values = WITH(INT(call->actor.user_id), INT(call->actor.administrator), TEXT(kind)),
        .to_json = to_json,
        .data = call,
    };
    return call_reply_page(call, &listing, error);
}

bool artifacts_check_none(Db *db, int64_t user_id, GError **error)
{
    g_autoptr(Rows) owned =
        db_query(db, "SELECT kind, name FROM artifacts WHERE user_id = $1 LIMIT 1",
                 WITH(INT(user_id)), error);
    return owned &&
           (!rows_next(owned) ||
            fail(error, ERROR_CONFLICT,
                 "they own %ss, such as %s; remove those, or give them away with "
                 "\"berth %s set --owner\"",
                 rows_text(owned, "kind"), rows_text(owned, "name"), rows_text(owned, "kind")));
}
