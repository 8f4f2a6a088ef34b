/* What the handlers share. The service is the one that the call's path names. */
#pragma once

#include "server/api/call.h"
#include "server/services/outlet.h"

Service *call_service(const Call *call, ServiceAccess needed, GError **error);

/* For anybody who may use it. */
Outlet *call_outlet(const Call *call, GError **error);

/* Runs inside a Change, on the service as that has loaded it. */
typedef bool ServiceChange(Txn *txn, Service *service, const Call *call, void *data,
                           GError **error);
bool call_change_service(Call *call, ServiceAccess needed, ServiceChange *change, void *data,
                         GError **error);

bool call_reply_service(Call *call, int status, GError **error);
