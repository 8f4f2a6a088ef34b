#include "server/api/page.h"
#include "server/live/live.h"
#include "server/ssh/handlers.h"
#include "server/ssh/keys.h"

#include <inttypes.h>
#include <string.h>

enum {
    KEYS_MAX = 100,
    NAME_CHARACTERS_MAX = 100,
};

typedef struct {
    char *text, *name;
} KeyForm;

static const Field key_fields[] = {
    {"key", field_text, offsetof(KeyForm, text), 0, PUBLIC_KEYS_BYTES_MAX, .required = true},
    {"name", field_text, offsetof(KeyForm, name), 0, 4 * NAME_CHARACTERS_MAX},
    {0},
};

static void key_form_clear(KeyForm *form)
{
    fields_clear(key_fields, form);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(KeyForm, key_form_clear)

static json_t *key_to_json(Db *db G_GNUC_UNUSED, Rows *key, void *data G_GNUC_UNUSED,
                           GError **error G_GNUC_UNUSED)
{
    return json_pack("{sI ss ss ss so}", "id", (json_int_t)rows_integer(key, "id"), "name",
                     rows_text(key, "name"), "fingerprint", rows_text(key, "fingerprint"), "key",
                     rows_text(key, "line"), "created_at",
                     json_time(rows_integer(key, "created_ms")));
}

bool list_ssh_keys(Call *call, GError **error)
{
    const char *user = call_query(call, "user") ?: call->actor.name;
    const Listing listing = {
        .key = PAGE_BY_ID,
        .sql = "SELECT k.* FROM ssh_keys k JOIN users u ON u.id = k.user_id"
               " WHERE u.name = $3 AND k.id > $1 ORDER BY k.id LIMIT $2",
        .values = WITH(TEXT(user)),
        .to_json = key_to_json,
    };
    if (!call->actor.administrator && !g_str_equal(user, call->actor.name)) {
        return fail(error, ERROR_FORBIDDEN, "only an administrator can see another user's keys");
    }
    return call_reply_page(call, &listing, error);
}

typedef struct {
    int64_t user_id;
    const char *name, *line, *fingerprint;
    Rows *stored;
} NewKey;

static bool check_is_new(Db *db, const NewKey *key, GError **error)
{
    g_autoptr(Rows) others = db_query(db, "SELECT id, line FROM ssh_keys WHERE user_id = $1",
                                      WITH(INT(key->user_id)), error);
    while (others && rows_next(others)) {
        if (g_str_equal(rows_text(others, "line"), key->line)) {
            return fail(error, ERROR_CONFLICT, "you have this key already, as key %" PRId64,
                        rows_integer(others, "id"));
        }
    }
    return others && (rows_count(others) < KEYS_MAX ||
                      fail(error, ERROR_CONFLICT, "you have %d keys; remove one first", KEYS_MAX));
}

static bool insert_key(Txn *txn, void *data, GError **error)
{
    NewKey *key = data;
    int64_t id = 0;
    if (!check_is_new(txn->db, key, error) || !db_next_id(txn->db, "ssh_key", &id, error)) {
        return false;
    }
    live_announce_after_commit(txn, TOPIC_ACCOUNTS);
    key->stored =
        db_query_one(txn->db,
                     "INSERT INTO ssh_keys (id, user_id, name, line, fingerprint, created_ms)"
                     " VALUES ($1, $2, $3, $4, $5, $6) RETURNING *",
                     WITH(INT(id), INT(key->user_id), TEXT(key->name), TEXT(key->line),
                          TEXT(key->fingerprint), INT(txn->now_ms)),
                     error, "the key was not stored");
    return key->stored;
}

static bool store_key(Call *call, const PublicKey *given, const char *name, GError **error)
{
    g_autofree char *line = key_check(given, error);
    g_autofree char *fingerprint = public_key_fingerprint(given->base64);
    g_autofree char *short_name =
        g_utf8_substring(name, 0, MIN(g_utf8_strlen(name, -1), NAME_CHARACTERS_MAX));
    NewKey key = {call->actor.user_id, short_name, line, fingerprint};
    bool committed = line && writer_run(call->server->writer, insert_key, &key, error);
    g_autoptr(Rows) stored = key.stored;
    return committed && call_reply(call, 201, key_to_json(NULL, stored, NULL, error));
}

bool add_ssh_key(Call *call, GError **error)
{
    g_auto(KeyForm) form = {0};
    g_autoptr(GPtrArray) keys = fields_read(key_fields, call->body, &form, error)
                                    ? public_keys_parse(form.text, strlen(form.text), error)
                                    : NULL;
    if (!keys) {
        return false;
    }
    if (keys->len > 1) {
        return fail(error, ERROR_INVALID, "these are %u keys; add them one at a time", keys->len);
    }
    const PublicKey *key = keys->pdata[0];
    return store_key(call, key, form.name && *form.name ? form.name : key->comment, error);
}

static bool delete_key(Txn *txn, void *data, GError **error)
{
    const Call *call = data;
    g_autoptr(Rows) deleted = db_query_one(
        txn->db, "DELETE FROM ssh_keys WHERE id = $1 AND (user_id = $2 OR $3 = 1) RETURNING id",
        WITH(INT(call->id), INT(call->actor.user_id), INT(call->actor.administrator)), error,
        "you have no SSH key %" PRId64 "; see \"berth ssh-key ls\"", call->id);
    live_announce_after_commit(txn, TOPIC_ACCOUNTS);
    return deleted;
}

bool remove_ssh_key(Call *call, GError **error)
{
    return writer_run(call->server->writer, delete_key, call, error) && call_reply_done(call);
}
