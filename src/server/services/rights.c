#include "server/services/rights.h"

#include "server/live/live.h"
#include "server/services/rollout.h"

/* Follows FROM. */
#define LAPSED_TOKENS                                                                              \
    "service_tokens AS t WHERE t.guest_id <> 0 AND NOT EXISTS"                                     \
    " (SELECT 1 FROM service_guests g JOIN users u ON u.id = g.user_id"                            \
    " WHERE g.service_id = t.service_id AND u.id = t.guest_id AND u.disabled = 0)"

/* $1 is a model's name, or NULL for any. */
#define LAPSED_MODELS                                                                              \
    "SELECT s.id, min(a.name) AS model FROM services s JOIN users u ON u.id = s.user_id"           \
    " JOIN model_holds h ON h.holder = '" SERVICE_AS_HOLDER "' || u.name || '/' || s.name"         \
    " JOIN model_versions v ON v.id = h.version_id JOIN artifacts a ON a.id = v.model_id"          \
    " WHERE a.name = coalesce($1, a.name) AND a.user_id <> s.user_id"                              \
    " AND NOT EXISTS (SELECT 1 FROM artifact_rights r"                                             \
    " WHERE r.artifact_id = a.id AND r.user_id = s.user_id) GROUP BY s.id"

const ShareTable service_shares = SHARE_TABLE("services", "service_shares", "service_id", "use");

static bool revoke_tokens(Txn *txn, int64_t service_id, GError **error)
{
    g_autoptr(Service) service = service_load(txn->db, service_id, error);
    bool revoked = service &&
                   db_run(txn->db, "DELETE FROM " LAPSED_TOKENS " AND t.service_id = $1",
                          WITH(INT(service_id)), error) &&
                   service_record(txn, service, error, "revoked the tokens of former guests");
    /* After the outlet has been told, so that open requests find them gone when they look. */
    live_announce_after_commit(txn, TOPIC_RIGHTS);
    return revoked;
}

bool services_revoke_lapsed_tokens(Txn *txn, GError **error)
{
    g_autoptr(Rows) services =
        db_query(txn->db, "SELECT DISTINCT service_id FROM " LAPSED_TOKENS, NULL, error);
    while (services && rows_next(services)) {
        if (!revoke_tokens(txn, rows_integer(services, "service_id"), error)) {
            return false;
        }
    }
    return services;
}

/* It also lets go of the model, or the model's owner could never remove that. */
static bool stop_for(Txn *txn, Service *service, const char *model, json_t *stopped, GError **error)
{
    if (!rollout_hold_models(txn, service, error)) {
        return false;
    }
    if (service->stop_reason) {
        return true;
    }
    g_autofree char *reason =
        g_strdup_printf("stopped, since the model %s is no longer shared with its owner", model);
    json_array_append_new(stopped, json_sprintf("the service %s/%s served it, and has been stopped",
                                                service->user, service->name));
    return service_stop(txn, service, reason, error) &&
           service_tell_owner(txn, service, "was stopped", reason, error);
}

bool services_stop_for_lapsed_models(Txn *txn, const char *model, json_t *stopped, GError **error)
{
    g_autoptr(Rows) rows = db_query(txn->db, LAPSED_MODELS, WITH(TEXT(model)), error);
    while (rows && rows_next(rows)) {
        g_autoptr(Service) service = service_load(txn->db, rows_integer(rows, "id"), error);
        if (!service || !stop_for(txn, service, rows_text(rows, "model"), stopped, error)) {
            return false;
        }
    }
    return rows;
}

static bool enforce(Txn *txn, void *data G_GNUC_UNUSED, GError **error)
{
    return services_revoke_lapsed_tokens(txn, error) &&
           services_stop_for_lapsed_models(txn, NULL, NULL, error);
}

bool services_review_rights(Server *server, GError **error)
{
    g_autoptr(Rows) lapses = db_pool_query(server->readers,
                                           "SELECT 1 WHERE EXISTS (SELECT 1 FROM " LAPSED_TOKENS
                                           ") OR EXISTS (" LAPSED_MODELS ")",
                                           WITH(TEXT(NULL)), error);
    return lapses && (!rows_next(lapses) || writer_run(server->writer, enforce, NULL, error));
}
