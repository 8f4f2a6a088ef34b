/* A service's own tokens, which are good for its URL and for nothing else. A guest has to do
 * only with those that they have made. */
#include "server/accounts/tokens.h"
#include "server/api/page.h"
#include "server/live/live.h"
#include "server/services/calls.h"
#include "server/services/handlers.h"

#include <inttypes.h>

enum {
    TOKENS_MAX = 1000,
    TOKENS_OF_GUEST_MAX = 20,
};

typedef struct {
    char *name, *secret;
    int64_t lifetime_s;
    json_t *stored;
} Form;

static void form_clear(Form *form)
{
    g_free(form->name);
    g_free(form->secret);
    json_decref(form->stored);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Form, form_clear)

static json_t *row_to_json(Db *db G_GNUC_UNUSED, Rows *row, void *data G_GNUC_UNUSED,
                           GError **error G_GNUC_UNUSED)
{
    return json_pack("{sI ss ss? so so}", "id", (json_int_t)rows_integer(row, "id"), "name",
                     rows_text(row, "name"), "guest", rows_text(row, "guest"), "created_at",
                     json_time(rows_integer(row, "created_ms")), "expires_at",
                     json_time(rows_integer(row, "expires_ms")));
}

/* 0 for an owner. */
static int64_t guest_of(const Service *service, const Call *call)
{
    return service_is_owned_by(service, &call->actor) ? 0 : call->actor.user_id;
}

/* Each has a limit of their own, so that guests cannot use up the owner's. */
static bool check_room(Db *db, const Service *service, int64_t guest_id, GError **error)
{
    int most = guest_id ? TOKENS_OF_GUEST_MAX : TOKENS_MAX;
    return db_check_count(db,
                          "SELECT 1 FROM service_tokens WHERE service_id = $1 AND guest_id = $2",
                          WITH(INT(service->id), INT(guest_id)), most - 1, error,
                          "you have %d tokens for the service; revoke some", most);
}

static bool issue(Txn *txn, Service *service, const Call *call, void *data, GError **error)
{
    Form *form = data;
    int64_t id = 0, guest_id = guest_of(service, call);
    if (!check_room(txn->db, service, guest_id, error) ||
        !db_next_id(txn->db, "service_token", &id, error)) {
        return false;
    }
    g_autofree char *hash = token_hash(form->secret);
    int64_t expires_ms = form->lifetime_s ? txn->now_ms + form->lifetime_s * 1000 : 0;
    g_autoptr(Rows) row = db_query_one(
        txn->db,
        "INSERT INTO service_tokens (id, service_id, name, hash, created_ms, expires_ms, guest_id)"
        " VALUES ($1, $2, $3, $4, $5, $6, $7) RETURNING id, name, created_ms, expires_ms,"
        " (SELECT u.name FROM users u WHERE u.id = $7) AS guest",
        WITH(INT(id), INT(service->id), TEXT(form->name ?: call->actor.name), TEXT(hash),
             INT(txn->now_ms), INT(expires_ms), INT(guest_id)),
        error, "the token was not stored");
    return row && (form->stored = row_to_json(txn->db, row, NULL, error)) &&
           service_record(txn, service, error, "%s made token %" PRId64, call->actor.name, id);
}

bool create_service_token(Call *call, GError **error)
{
    static const Field fields[] = {
        {"name", field_text, offsetof(Form, name), 1, 200},
        {"expires", field_duration, offsetof(Form, lifetime_s), 1, INT64_C(3650) * 86400},
        {0},
    };
    g_auto(Form) form = {.secret = token_generate()};
    if (!fields_read(fields, call->body, &form, error) ||
        !call_change_service(call, SERVICE_USE, issue, &form, error)) {
        return false;
    }
    json_object_set_new(form.stored, "token", json_string(form.secret));
    return call_reply_secret(call, 201, g_steal_pointer(&form.stored));
}

bool list_service_tokens(Call *call, GError **error)
{
    g_autoptr(Service) service = call_service(call, SERVICE_USE, error);
    if (!service) {
        return false;
    }
    const Listing listing = {
        .key = PAGE_BY_ID,
        .sql = "SELECT t.*, u.name AS guest FROM service_tokens t LEFT JOIN users u"
               " ON u.id = t.guest_id WHERE service_id = $3 AND $4 IN (guest_id, 0) AND t.id > $1"
               " ORDER BY t.id LIMIT $2",
        .values = WITH(INT(service->id), INT(guest_of(service, call))),
        .to_json = row_to_json,
    };
    return call_reply_page(call, &listing, error);
}

static bool revoke_one(Txn *txn, Service *service, const Call *call, void *data G_GNUC_UNUSED,
                       GError **error)
{
    g_autoptr(Rows) gone = db_query_one(
        txn->db,
        "DELETE FROM service_tokens WHERE service_id = $1 AND id = $2 AND $3 IN (guest_id, 0)"
        " RETURNING id",
        WITH(INT(service->id), INT(call->id), INT(guest_of(service, call))), error,
        "the service has no token %" PRId64 "; see \"berth service tokens\"", call->id);
    bool revoked = gone && service_record(txn, service, error, "%s revoked token %" PRId64,
                                          call->actor.name, call->id);
    /* After the outlet has been told, so that open requests find it gone when they look. */
    live_announce_after_commit(txn, TOPIC_RIGHTS);
    return revoked;
}

bool revoke_service_token(Call *call, GError **error)
{
    return call_change_service(call, SERVICE_USE, revoke_one, NULL, error) && call_reply_done(call);
}
