#include "server/services/reach.h"

#include "server/apps/apps.h"
#include "server/services/services.h"

#define NO_PORT                                                                                    \
    "the server does not listen on its port, so its URL does not answer; \"berth service start\" " \
    "gives it another"

const char *service_address_problem(const Server *server, const Service *service)
{
    return server->config->app_domain || ports_is_open(server->apps->ports, service->origin->port)
               ? NULL
               : NO_PORT;
}

static bool tell_owner(Txn *txn, void *id, GError **error)
{
    g_autoptr(Service) service = service_load(txn->db, *(int64_t *)id, error);
    return service && service_record(txn, service, error, NO_PORT) &&
           service_tell_owner(txn, service, "has lost its port", NO_PORT, error);
}

void services_report_unreachable(Server *server)
{
    g_autoptr(GPtrArray) outlets = services_list(server->services);
    for (guint i = 0; i < outlets->len; i++) {
        g_autoptr(Service) service = outlet_service(outlets->pdata[i]);
        if (service->stop_reason || !service_address_problem(server, service)) {
            continue;
        }
        g_warning("the service %s/%s has lost its port", service->user, service->name);
        g_autoptr(GError) error = NULL;
        if (!writer_run(server->writer, tell_owner, &service->id, &error)) {
            g_warning("cannot tell its owner: %s", error->message);
        }
    }
}
