#include "server/services/calls.h"

#include "server/services/services.h"
#include "server/services/view.h"

Service *call_service(const Call *call, ServiceAccess needed, GError **error)
{
    g_auto(DbReader) reader = db_read(call->server->readers, error);
    return reader.db ? service_find(reader.db, &call->actor, call->name, needed, error) : NULL;
}

Outlet *call_outlet(const Call *call, GError **error)
{
    g_autoptr(Service) service = call_service(call, SERVICE_USE, error);
    Outlet *outlet = service ? services_find(call->server->services, service->id) : NULL;
    if (service && !outlet) {
        error_set(error, ERROR_NOT_FOUND, "the service is just being made or removed");
    }
    return outlet;
}

typedef struct {
    const Call *call;
    ServiceAccess needed;
    ServiceChange *change;
    void *data;
} Errand;

static bool load_and_change(Txn *txn, void *data, GError **error)
{
    const Errand *errand = data;
    const Call *call = errand->call;
    g_autoptr(Service) service =
        service_find(txn->db, &call->actor, call->name, errand->needed, error);
    return service && errand->change(txn, service, call, errand->data, error);
}

bool call_change_service(Call *call, ServiceAccess needed, ServiceChange *change, void *data,
                         GError **error)
{
    return writer_run(call->server->writer, load_and_change, &(Errand){call, needed, change, data},
                      error);
}

bool call_reply_service(Call *call, int status, GError **error)
{
    g_autoptr(Outlet) outlet = call_outlet(call, error);
    g_auto(DbReader) reader = outlet ? db_read(call->server->readers, error) : (DbReader){0};
    return reader.db && call_reply(call, status, service_to_json(reader.db, call, outlet, error));
}
