/* Making, listing, starting, stopping, sharing and removing services. */
#include "server/services/handlers.h"

#include "server/api/page.h"
#include "server/apps/apps.h"
#include "server/apps/ports.h"
#include "server/environments/calls.h"
#include "server/environments/settings.h"
#include "server/live/live.h"
#include "server/services/calls.h"
#include "server/services/replica.h"
#include "server/services/rights.h"
#include "server/services/rollout.h"
#include "server/services/services.h"
#include "server/services/settings.h"
#include "server/services/terms.h"
#include "server/services/view.h"

#include <inttypes.h>

static bool check_name_is_free(Db *db, const Call *call, GError **error)
{
    g_autoptr(Service) other = service_find(db, &call->actor, call->name, SERVICE_OWN, NULL);
    return !other || fail(error, ERROR_CONFLICT,
                          "there is a service %s; change it with \"berth service set\", or choose "
                          "another name",
                          call->name);
}

static bool create(Txn *txn, const Call *call, PortOffer *offer, GError **error)
{
    g_autoptr(Service) service = service_new();
    service->user_id = call->actor.user_id;
    service->user = g_strdup(call->actor.name);
    service->name = g_strdup(call->name);
    service->created_ms = service->started_ms = txn->now_ms;
    service->scaling = SCALING_DEFAULTS;
    service->wanted = 1;
    g_autoptr(Revision) revision = g_new0(Revision, 1);
    return check_name_is_free(txn->db, call, error) &&
           (revision->settings = service_settings_amend(NULL, call->body, error)) &&
           service_terms_amend(service, call->body, txn->now_ms, error) &&
           db_next_id(txn->db, "service", &service->id, error) &&
           replica_rehearse(txn, service, revision, call->body, error) &&
           service_store(txn, service, error) &&
           app_origin_add_for_service(txn, call->http, service->id, service->user_id, service->name,
                                      offer, error) &&
           rollout_begin(txn, service, g_steal_pointer(&revision), call->actor.name, "created",
                         error);
}

static bool create_under_domain(Txn *txn, void *call, GError **error)
{
    return create(txn, call, NULL, error);
}

typedef struct {
    const Call *call;
    bool had_offer;
    GError *problem;
} PortSearch;

static bool take_port(Txn *txn, PortOffer *offer, void *data, GError **error)
{
    PortSearch *search = data;
    search->had_offer = true;
    return create(txn, search->call, offer, error);
}

/* Never commits. */
static bool refuse(Txn *txn, void *data, GError **error)
{
    const PortSearch *search = data;
    return create(txn, search->call, NULL, error) &&
           fail(error, ERROR_CONFLICT, "%s", search->problem->message);
}

/* A fault in the request, or a name that is taken, tells more than that no port is free. */
static bool create_on_port(Call *call, GError **error)
{
    const Server *server = call->server;
    PortSearch search = {call};
    if (ports_offer(server->apps->ports, call->actor.user_id, take_port, &search,
                    &search.problem)) {
        return true;
    }
    g_autoptr(GError) problem = search.problem;
    if (!search.had_offer && error_code(problem) == ERROR_CONFLICT) {
        return writer_run(server->writer, refuse, &search, error);
    }
    g_propagate_error(error, g_steal_pointer(&problem));
    return false;
}

static bool start(Txn *txn, Service *service, const Call *call, void *data G_GNUC_UNUSED,
                  GError **error)
{
    service_forgive(service);
    if (!service->stop_reason) {
        return service_record(txn, service, error, NULL);
    }
    g_clear_pointer(&service->stop_reason, g_free);
    service->started_ms = txn->now_ms;
    /* Its model may have been shared with it anew. */
    return rollout_hold_models(txn, service, error) &&
           service_record(txn, service, error, "started by %s", call->actor.name);
}

/* It has no port if the site's settings have changed. */
static bool lend_port_and_start(Call *call, GError **error)
{
    const Server *server = call->server;
    g_autoptr(Service) service = call_service(call, SERVICE_OWN, error);
    return service &&
           (server->config->app_domain ||
            ports_lend(server->apps->ports, service->origin->id, service->user_id, error)) &&
           call_change_service(call, SERVICE_OWN, start, NULL, error);
}

static void forget(void *server, void *id)
{
    services_forget(((Server *)server)->services, *(int64_t *)id);
}

/* Stopping it first turns away the requests that wait. */
static bool remove_one(Txn *txn, Service *service, const Call *call, void *data G_GNUC_UNUSED,
                       GError **error)
{
    g_autofree char *reason = g_strconcat("its service was removed by ", call->actor.name, NULL);
    for (guint i = 0; i < service->replicas->len; i++) {
        if (!replica_stop(txn, &g_array_index(service->replicas, Replica, i), reason, error)) {
            return false;
        }
    }
    if (!service_stop(txn, service, reason, error) ||
        !rollout_release_models(txn, service, error)) {
        return false;
    }
    txn_after_commit(txn, forget, g_memdup2(&service->id, sizeof service->id), g_free);
    live_announce_after_commit(txn, TOPIC_JOBS);
    return db_run(txn->db, "DELETE FROM services WHERE id = $1", WITH(INT(service->id)), error);
}

bool create_service(Call *call, GError **error)
{
    static const Field fields[] = {{"name", field_environment_name, 0, .required = true}, {0}};
    const Server *server = call->server;
    if (!fields_read_some(fields, call->body, &call->name, error) ||
        !call_check_workdir(call, &call->actor, error)) {
        return false;
    }
    bool created = server->config->app_domain
                       ? writer_run(server->writer, create_under_domain, call, error)
                       : create_on_port(call, error);
    return created && call_reply_service(call, 201, error);
}

static json_t *row_to_json(Db *db, Rows *row, void *data, GError **error)
{
    const Call *call = data;
    g_autoptr(Outlet) outlet = services_find(call->server->services, rows_integer(row, "id"));
    if (!outlet) { /* It is just being made or removed. */
        g_autoptr(Service) service = service_load(db, rows_integer(row, "id"), error);
        outlet = service ? outlet_new(service, NULL) : NULL;
    }
    return outlet ? service_to_json(db, call, outlet, error) : NULL;
}

bool list_services(Call *call, GError **error)
{
    bool all = false, shared = false;
    if (!call_query_bool(call, "all", &all, error) ||
        !call_query_bool(call, "shared", &shared, error)) {
        return false;
    }
    const Listing listing = {
        .key = PAGE_BY_ID,
        .sql = "SELECT id FROM services s WHERE ($4 = 1 OR s.user_id = $3 OR ($5 = 1 "
               "AND " SERVICE_IS_OPEN_TO("$3") ")) AND id > $1 ORDER BY id LIMIT $2",
        .values =
            WITH(INT(call->actor.user_id), INT(all && call->actor.administrator), INT(shared)),
        .to_json = row_to_json,
        .data = call,
    };
    return call_reply_page(call, &listing, error);
}

bool get_service(Call *call, GError **error)
{
    return call_reply_service(call, 200, error);
}

bool start_service(Call *call, GError **error)
{
    return lend_port_and_start(call, error) && call_reply_service(call, 200, error);
}

static bool stop(Txn *txn, Service *service, const Call *call, void *data G_GNUC_UNUSED,
                 GError **error)
{
    g_autofree char *reason = g_strconcat("stopped by ", call->actor.name, NULL);
    return service_stop(txn, service, reason, error);
}

bool stop_service(Call *call, GError **error)
{
    return call_change_service(call, SERVICE_OWN, stop, NULL, error) &&
           call_reply_service(call, 200, error);
}

static bool share(Txn *txn, Service *service, const Call *call, void *data G_GNUC_UNUSED,
                  GError **error)
{
    live_announce_after_commit(txn, TOPIC_RIGHTS);
    return shares_amend(txn->db, &service_shares, service->id, call->body, error) &&
           service_record(txn, service, error, NULL) && services_revoke_lapsed_tokens(txn, error);
}

bool share_service(Call *call, GError **error)
{
    return call_change_service(call, SERVICE_OWN, share, NULL, error) &&
           call_reply_service(call, 200, error);
}

bool remove_service(Call *call, GError **error)
{
    return call_change_service(call, SERVICE_OWN, remove_one, NULL, error) && call_reply_done(call);
}
