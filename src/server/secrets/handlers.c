#include "server/secrets/handlers.h"

#include "server/api/page.h"
#include "server/live/live.h"
#include "server/secrets/vault.h"
#include "spec/variables.h"

typedef struct {
    Call *call;
    char *value;
} SecretForm;

static const Field secret_fields[] = {
    {"value", field_text, offsetof(SecretForm, value), 1, 64 << 10, .required = true},
    {0},
};

static json_t *secret_to_json(Db *db G_GNUC_UNUSED, Rows *secret, void *data G_GNUC_UNUSED,
                              GError **error G_GNUC_UNUSED)
{
    return json_pack("{ss so}", "name", rows_text(secret, "name"), "updated_at",
                     json_time(rows_integer(secret, "updated_ms")));
}

bool list_secrets(Call *call, GError **error)
{
    const Listing listing = {
        .key = PAGE_BY_NAME,
        .sql = "SELECT name, updated_ms FROM secrets"
               " WHERE user_id = $3 AND name > $1 ORDER BY name LIMIT $2",
        .values = WITH(INT(call->actor.user_id)),
        .to_json = secret_to_json,
    };
    return call_reply_page(call, &listing, error);
}

static bool store_secret(Txn *txn, void *data, GError **error)
{
    const SecretForm *form = data;
    const Call *call = form->call;
    live_announce_after_commit(txn, TOPIC_ACCOUNTS);
    return vault_put(call->server->vault, txn, call->actor.user_id, call->name, form->value, error);
}

bool put_secret(Call *call, GError **error)
{
    SecretForm form = {.call = call};
    bool stored = variable_check_name(call->name, error) &&
                  fields_read(secret_fields, call->body, &form, error) &&
                  writer_run(call->server->writer, store_secret, &form, error);
    fields_clear(secret_fields, &form);
    return stored && call_reply_done(call);
}

static bool delete_secret(Txn *txn, void *data, GError **error)
{
    const Call *call = data;
    g_autoptr(Rows) deleted =
        db_query_one(txn->db, "DELETE FROM secrets WHERE user_id = $1 AND name = $2 RETURNING name",
                     WITH(INT(call->actor.user_id), TEXT(call->name)), error,
                     "you have no secret %.60s; see \"berth secret ls\"", call->name);
    live_announce_after_commit(txn, TOPIC_ACCOUNTS);
    return deleted;
}

bool remove_secret(Call *call, GError **error)
{
    return writer_run(call->server->writer, delete_secret, call, error) && call_reply_done(call);
}
