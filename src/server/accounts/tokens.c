#include "server/accounts/tokens.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/file.h"
#include "server/accounts/users.h"
#include "server/live/live.h"
#include "server/site/state_folder.h"

#include <sodium.h>
#include <string.h>

enum {
    TOKEN_BYTES = 32
};

char *token_generate(void)
{
    unsigned char random[TOKEN_BYTES];
    char hex[2 * TOKEN_BYTES + 1];
    randombytes_buf(random, sizeof random);
    return g_strconcat("berth_", sodium_bin2hex(hex, sizeof hex, random, sizeof random), NULL);
}

/* A fast hash is enough, since a token cannot be guessed. */
char *token_hash(const char *token)
{
    return g_compute_checksum_for_string(G_CHECKSUM_SHA256, token, -1);
}

bool actor_from_row(Rows *row, Actor *actor, GError **error)
{
    if (rows_integer(row, "disabled")) {
        return fail(error, ERROR_UNAUTHENTICATED,
                    "the user \"%s\" is disabled; ask an administrator", rows_text(row, "name"));
    }
    *actor = (Actor){
        .user_id = rows_integer(row, "user_id"),
        .token_id = rows_integer(row, "token_id"),
        .token_expires_ms = rows_integer(row, "token_expires_ms"),
        .expires_ms = rows_integer(row, "token_expires_ms"),
        .uid = rows_integer(row, "uid"),
        .gid = rows_integer(row, "gid"),
        .administrator = g_str_equal(rows_text(row, "role"), "administrator"),
    };
    g_strlcpy(actor->name, rows_text(row, "name"), sizeof actor->name);
    return true;
}

#define TOKEN_SELECT                                                                               \
    "SELECT t.id AS token_id, t.expires_ms AS token_expires_ms, " ACTOR_COLUMNS                    \
    " FROM tokens t JOIN users u ON u.id = t.user_id"

static bool authenticate(Db *db, const char *sql, DbValue key, Actor *actor, GError **error)
{
    g_autoptr(Rows) row = db_query(db, sql, WITH(key), error);
    if (!row) {
        return false;
    }
    if (!rows_next(row)) {
        return fail(error, ERROR_UNAUTHENTICATED,
                    "the token is wrong or was revoked; sign in again with \"berth login\"");
    }
    int64_t expires_ms = rows_integer(row, "token_expires_ms");
    if (expires_ms && expires_ms <= clock_now_ms()) {
        return fail(error, ERROR_UNAUTHENTICATED,
                    "the token has expired; sign in again with \"berth login\"");
    }
    return actor_from_row(row, actor, error);
}

bool token_authenticate(Db *db, const char *token, Actor *actor, GError **error)
{
    g_autofree char *hash = token_hash(token);
    return authenticate(db, TOKEN_SELECT " WHERE t.hash = $1", TEXT(hash), actor, error);
}

bool actor_for_owner(Db *db, int64_t user_id, Actor *owner, GError **error)
{
    g_autoptr(Rows) row = db_query_one(db,
                                       "SELECT 0 AS token_id, 0 AS token_expires_ms, " ACTOR_COLUMNS
                                       " FROM users u WHERE id = $1",
                                       WITH(INT(user_id)), error, "its owner has been removed");
    if (row && rows_integer(row, "disabled")) {
        return fail(error, ERROR_CONFLICT, "its owner %s is disabled", rows_text(row, "name"));
    }
    return row && actor_from_row(row, owner, error);
}

bool token_reauthenticate(Db *db, Actor *actor, GError **error)
{
    return authenticate(db, TOKEN_SELECT " WHERE t.id = $1", INT(actor->token_id), actor, error);
}

json_t *token_to_json(Rows *token)
{
    return json_pack("{sI ss ss so so}", "id", (json_int_t)rows_integer(token, "id"), "user",
                     rows_text(token, "user_name"), "name", rows_text(token, "name"), "created_at",
                     json_time(rows_integer(token, "created_ms")), "expires_at",
                     json_time(rows_integer(token, "expires_ms")));
}

typedef struct {
    const char *user, *name, *hash;
    int64_t lifetime_s;
    Rows *stored;
} NewToken;

static bool insert_token(Txn *txn, void *data, GError **error)
{
    NewToken *token = data;
    int64_t id = 0, user_id = 0;
    if (!user_find_id(txn->db, token->user, &user_id, error) ||
        !db_next_id(txn->db, "token", &id, error)) {
        return false;
    }
    live_announce_after_commit(txn, TOPIC_ACCOUNTS);
    token->stored = db_query_one(
        txn->db,
        "INSERT INTO tokens (id, user_id, name, hash, created_ms, expires_ms)"
        " VALUES ($1, $2, $3, $4, $5, $6)"
        " RETURNING id, CAST($7 AS TEXT) AS user_name, name, created_ms, expires_ms",
        WITH(INT(id), INT(user_id), TEXT(token->name), TEXT(token->hash), INT(txn->now_ms),
             INT_IF(token->lifetime_s, txn->now_ms + token->lifetime_s * 1000), TEXT(token->user)),
        error, "the token was not stored");
    return token->stored;
}

json_t *token_issue(Server *server, const char *user, const char *name, int64_t lifetime_s,
                    GError **error)
{
    g_autofree char *secret = token_generate();
    g_autofree char *hash = token_hash(secret);
    NewToken token = {user, name, hash, lifetime_s};
    bool committed = writer_run(server->writer, insert_token, &token, error);
    g_autoptr(Rows) stored = token.stored;
    if (!committed) {
        return NULL;
    }
    json_t *json = token_to_json(stored);
    json_object_set_new(json, "token", json_string(secret));
    return json;
}

static bool is_valid(Server *server, const char *token)
{
    Actor actor;
    g_auto(DbReader) reader = db_read(server->readers, NULL);
    return reader.db && token_authenticate(reader.db, token, &actor, NULL);
}

char *token_for_first_administrator(Server *server, GError **error)
{
    g_autofree char *path = state_path(server->state, "keys/admin.token");
    g_autofree char *kept = file_read(path, 1024, NULL, NULL);
    if (kept && is_valid(server, kept)) {
        return g_steal_pointer(&kept);
    }
    g_autoptr(json_t) issued = token_issue(server, FIRST_ADMINISTRATOR, "admin.env", 0, error);
    const char *token = json_get_text(issued, "token");
    return token && file_write(path, token, strlen(token), 0600, error) ? g_strdup(token) : NULL;
}
