/* Finding environments and waiting for them. An environment is the API's JSON object. */
#pragma once

#include "cli/api.h"

json_t *environment_get(Cli *cli, const char *name, GError **error);

/* POSTs to /environments/NAME/ACTION, and gives the environment as it then is. It may take as long
 * as saving a layer does. `body` may be NULL. */
json_t *environment_act(Cli *cli, const char *name, const char *action, const json_t *body,
                        GError **error);

/* Returns once its job runs, saying meanwhile why it waits. Fails if the job ends instead. */
bool environment_await_ready(Cli *cli, const json_t *environment, GError **error);
bool environment_await_end(Cli *cli, const json_t *environment, GError **error);

/* Fails, with the remedy, unless it runs or soon will. */
json_t *environment_get_running(Cli *cli, const char *name, GError **error);
