/* The verbs of `berth service`, and what they share. A service is the API's JSON object. */
#pragma once

#include "cli/api.h"

extern const Resource service_resource;

extern const Command service_create_verb, service_set_verb, service_ls_verb, service_show_verb,
    service_history_verb, service_events_verb, service_start_verb, service_stop_verb,
    service_restart_verb, service_rollback_verb, service_rm_verb, service_token_verb,
    service_tokens_verb, service_revoke_verb, service_logs_verb, service_try_verb,
    service_share_verb;

/* clang-format off */
#define SERVICE_DETACH_FLAG {"detach", NULL, "Return at once", 'd'}
/* clang-format on */

/* Of the one that the first operand names; `rest` is "" or such as "/start". */
char *service_path(const Cli *cli, const char *rest);

/* Unless --detach is given, waits until its revision is rolled out to all its replicas or has
 * failed. Then says how it is. */
bool service_conclude(Cli *cli, const char *name, const json_t *service, GError **error);

bool service_await_stop(Cli *cli, const char *name, GError **error);
