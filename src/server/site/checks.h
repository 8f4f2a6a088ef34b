/* What /doctor and /status both answer with: an array of {name, status, detail, remedy}. */
#pragma once

#include "server/server.h"

/* Takes over `detail`. `remedy` is NULL when all is well. */
void add_check(json_t *checks, const char *name, const char *status, char *detail,
               const char *remedy);

/* Of the state folder's. */
void check_disk(const Server *server, json_t *checks);
