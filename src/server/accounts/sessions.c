#include "server/accounts/sessions.h"

#include "base/clock.h"
#include "base/error.h"
#include "server/accounts/tokens.h"
#include "server/live/live.h"

#define MINUTE_MS INT64_C(60000)
#define HOUR_MS (60 * MINUTE_MS)
#define IDLE_MS (HOUR_MS * 24 * 14)
#define LIFE_MS (HOUR_MS * 24 * 30)
#define CODE_LIFE_MS (5 * MINUTE_MS)

enum {
    KEPT_FOR_EACH_USER = 100
};

typedef struct {
    const char *kind;
    int64_t life_ms;
    Grounds grounds;
    char *hash;
    int64_t ends_ms;
} NewSession;

static bool use_code(Txn *txn, Grounds *grounds, GError **error)
{
    g_autofree char *hash = token_hash(grounds->code);
    g_autoptr(Rows) code = db_query(txn->db,
                                    "DELETE FROM sessions WHERE hash = $1 AND kind = 'code'"
                                    " AND expires_ms > $2 RETURNING user_id, token_id",
                                    WITH(TEXT(hash), INT(txn->now_ms)), error);
    if (!code) {
        return false;
    }
    if (!rows_next(code)) {
        return fail(error, ERROR_UNAUTHENTICATED,
                    "the link is wrong, used or too old; get another with \"berth console\"");
    }
    grounds->user_id = rows_integer(code, "user_id");
    grounds->token_id = rows_integer(code, "token_id");
    return true;
}

static bool find_end(Txn *txn, NewSession *session, GError **error)
{
    const Grounds *grounds = &session->grounds;
    g_autoptr(Rows) row = db_query(txn->db,
                                   "SELECT u.password_hash, t.id AS token_id, t.expires_ms"
                                   " FROM users u LEFT JOIN tokens t ON t.id = $2"
                                   " WHERE u.id = $1 AND u.disabled = 0",
                                   WITH(INT(grounds->user_id), INT(grounds->token_id)), error);
    if (!row) {
        return false;
    }
    if (!rows_next(row) || rows_integer(row, "token_id") != grounds->token_id ||
        (grounds->password_hash &&
         g_strcmp0(grounds->password_hash, rows_text(row, "password_hash")) != 0)) {
        return fail(error, ERROR_UNAUTHENTICATED, "the account has just changed; sign in again");
    }
    int64_t token_expires_ms = rows_integer(row, "expires_ms") ?: G_MAXINT64;
    session->ends_ms = MIN(txn->now_ms + session->life_ms, token_expires_ms);
    return true;
}

static bool make_room(Txn *txn, const NewSession *session, GError **error)
{
    const Grounds *grounds = &session->grounds;
    g_autofree char *replaced = grounds->replaces ? token_hash(grounds->replaces) : NULL;
    g_autoptr(Rows) ended = db_query(
        txn->db,
        "DELETE FROM sessions WHERE hash = $3 OR (user_id = $1 AND kind = $2 AND id NOT IN"
        " (SELECT id FROM sessions WHERE user_id = $1 AND kind = $2 ORDER BY id DESC LIMIT $4))"
        " RETURNING id",
        WITH(INT(grounds->user_id), TEXT(session->kind), TEXT(replaced),
             INT(KEPT_FOR_EACH_USER - 1)),
        error);
    if (ended && rows_count(ended) > 0) {
        live_announce_after_commit(txn, TOPIC_RIGHTS);
    }
    return ended;
}

static bool insert_session(Txn *txn, void *data, GError **error)
{
    NewSession *session = data;
    Grounds *grounds = &session->grounds;
    int64_t id = 0;
    return (!grounds->code || use_code(txn, grounds, error)) && find_end(txn, session, error) &&
           make_room(txn, session, error) && db_next_id(txn->db, "session", &id, error) &&
           db_run(txn->db,
                  "INSERT INTO sessions (id, kind, hash, user_id, token_id, expires_ms, ends_ms)"
                  " VALUES ($1, $2, $3, $4, $5, $6, $7)",
                  WITH(INT(id), TEXT(session->kind), TEXT(session->hash), INT(grounds->user_id),
                       INT_IF(grounds->token_id, grounds->token_id),
                       INT(MIN(txn->now_ms + IDLE_MS, session->ends_ms)), INT(session->ends_ms)),
                  error);
}

static char *issue(Server *server, NewSession session, int64_t *ends_ms, GError **error)
{
    g_autofree char *secret = token_generate();
    g_autofree char *hash = token_hash(secret);
    session.hash = hash;
    if (!writer_run(server->writer, insert_session, &session, error)) {
        return NULL;
    }
    *ends_ms = session.ends_ms;
    return g_steal_pointer(&secret);
}

char *session_begin(Server *server, const Grounds *grounds, int64_t *ends_ms, GError **error)
{
    return issue(server, (NewSession){"session", LIFE_MS, *grounds}, ends_ms, error);
}

char *session_make_code(Server *server, const Grounds *grounds, int64_t *ends_ms, GError **error)
{
    return issue(server, (NewSession){"code", CODE_LIFE_MS, *grounds}, ends_ms, error);
}

#define SESSION_SELECT                                                                             \
    "SELECT s.id, s.expires_ms, s.ends_ms, s.token_id, t.expires_ms AS token_expires_ms,"          \
    " " ACTOR_COLUMNS " FROM sessions s JOIN users u ON u.id = s.user_id"                          \
    " LEFT JOIN tokens t ON t.id = s.token_id WHERE s.kind = 'session'"

static bool read_session(Rows *row, Actor *actor, GError **error)
{
    if (!rows_next(row) || rows_integer(row, "expires_ms") <= clock_now_ms()) {
        return fail(error, ERROR_UNAUTHENTICATED, "the session has ended; sign in again");
    }
    if (!actor_from_row(row, actor, error)) {
        return false;
    }
    actor->session_id = rows_integer(row, "id");
    actor->expires_ms = rows_integer(row, "expires_ms");
    return true;
}

static bool prolong(Txn *txn, void *data, GError **error)
{
    const Actor *actor = data;
    return db_run(txn->db, "UPDATE sessions SET expires_ms = $2 WHERE id = $1",
                  WITH(INT(actor->session_id), INT(actor->expires_ms)), error);
}

bool session_authenticate(Server *server, const char *secret, Actor *actor, GError **error)
{
    g_autofree char *hash = token_hash(secret);
    g_autoptr(Rows) row =
        db_pool_query(server->readers, SESSION_SELECT " AND s.hash = $1", WITH(TEXT(hash)), error);
    if (!row || !read_session(row, actor, error)) {
        return false;
    }
    /* Once an hour is enough, and a full disk is no reason to refuse a reader. */
    int64_t prolonged_ms = MIN(clock_now_ms() + IDLE_MS, rows_integer(row, "ends_ms"));
    if (prolonged_ms > actor->expires_ms + HOUR_MS) {
        actor->expires_ms = prolonged_ms;
        writer_run(server->writer, prolong, actor, NULL);
    }
    return true;
}

bool session_reauthenticate(Db *db, Actor *actor, GError **error)
{
    g_autoptr(Rows) row =
        db_query(db, SESSION_SELECT " AND s.id = $1", WITH(INT(actor->session_id)), error);
    return row && read_session(row, actor, error);
}

static bool delete_session(Txn *txn, void *id, GError **error)
{
    live_announce_after_commit(txn, TOPIC_RIGHTS);
    return db_run(txn->db, "DELETE FROM sessions WHERE id = $1", WITH(INT(*(int64_t *)id)), error);
}

bool session_end(Server *server, int64_t id, GError **error)
{
    return writer_run(server->writer, delete_session, &id, error);
}

bool sessions_end_others(Txn *txn, int64_t user_id, int64_t kept, GError **error)
{
    live_announce_after_commit(txn, TOPIC_RIGHTS);
    return db_run(txn->db, "DELETE FROM sessions WHERE user_id = $1 AND id <> $2",
                  WITH(INT(user_id), INT(kept)), error);
}

bool sessions_expire(Txn *txn, void *data G_GNUC_UNUSED, GError **error)
{
    return db_run(txn->db, "DELETE FROM sessions WHERE expires_ms <= $1", WITH(INT(txn->now_ms)),
                  error);
}
