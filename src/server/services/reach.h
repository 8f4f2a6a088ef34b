/* Services whose URLs do not answer, since another program has the port, or the site's settings for
 * addresses have changed. */
#pragma once

#include "server/services/service.h"

/* What its owner should know, or NULL if requests reach it. */
const char *service_address_problem(const Server *server, const Service *service);

/* Tells the owners, once the server listens wherever it can. Blocks. */
void services_report_unreachable(Server *server);
