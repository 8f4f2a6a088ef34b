/* A whole server in this process, on loopback and on SQLite in a temporary folder. It starts at the
 * first call, and stops when the process exits. A warning in its log is a fault. */
#pragma once

#include "http/client/client.h"
#include "server/server.h"

typedef struct {
    Server *server;
    HttpClient *administrator, *agent;
} Site;

const Site *site_get(void);

/* As the administrator; `body` may be NULL. A refusal gives NULL, and the server's own failure is a
 * fault. An answer that is not JSON is JSON's null. */
json_t *site_call(const char *method, const char *body, const char *path_format, ...)
    G_GNUC_PRINTF(3, 4);
