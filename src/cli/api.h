/* Calls to the server's API, all over one connection. Paths are given without /api/v1. */
#pragma once

#include "cli/cli.h"
#include "cli/settings.h"

#include <inttypes.h>

/* How long the server may work in silence on an upload, or on finding an image. */
#define API_SLOW_S 3600

/* How long a call that waits for a change is held by the server. */
#define API_WAIT "30"

/* Takes only %s, which it escapes, and PRId64. */
char *api_path(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* Adds a query parameter, unless `value` is NULL. */
void api_add_query(GString *path, const char *name, const char *value);

/* Uses these settings from now on, instead of the user's own. */
bool api_connect(Cli *cli, const Settings *settings, GError **error);

HttpResponse *api_send(Cli *cli, const HttpCall *call, GError **error);

/* Repeats the call while the server is unavailable, saying so once; forever if `limit_s` is 0. */
HttpResponse *api_insist(Cli *cli, const HttpCall *call, int limit_s, GError **error);

/* Consumes a response, which may be NULL after a failure. An empty body gives an empty object. */
json_t *api_parse(HttpResponse *response, GError **error);

/* api_send() and api_parse() in one. */
json_t *api_ask(Cli *cli, const HttpCall *call, GError **error);

json_t *api_get(Cli *cli, const char *path, GError **error);

/* A GET that waits out an outage, as api_insist() does. */
json_t *api_poll(Cli *cli, const char *path, int limit_s, GError **error);

/* `body` may be NULL. */
json_t *api_call(Cli *cli, const char *method, const char *path, const json_t *body,
                 GError **error);

/* The same, for a caller that needs nothing from the answer. */
bool api_change(Cli *cli, const char *method, const char *path, const json_t *body, GError **error);

/* Sends an open file, showing progress. */
json_t *api_upload(Cli *cli, const char *method, const char *path, int fd, GError **error);

/* What /info says; borrowed, and asked for once. */
const json_t *api_info(Cli *cli, GError **error);

WebSocket *api_websocket(Cli *cli, const char *path, GError **error);
