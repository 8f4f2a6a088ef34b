#include "cli/commands/all.h"
#include "cli/commands/service/verbs.h"
#include "cli/resource.h"

const Resource service_resource = {"service", "/services"};

char *service_path(const Cli *cli, const char *rest)
{
    g_autofree char *path = api_path("/services/%s", arguments_operand(cli->arguments, 0));
    return g_strconcat(path, rest, NULL);
}

const Command service_command = {
    .name = "service",
    .summary = "Serve a model, or any HTTP server, at one URL",
    .description = "A service's replicas are jobs. Berth balances requests over those that are "
                   "ready, replaces those that die, and updates them one at a time.\n"
                   "Another user's is named USER/NAME.",
    .synonyms = "serve deploy deployment endpoint inference",
    .verbs =
        VERBS(&service_create_verb, &service_ls_verb, &service_show_verb, &service_try_verb,
              &service_logs_verb, &service_set_verb, &service_rollback_verb, &service_history_verb,
              &service_events_verb, &service_start_verb, &service_stop_verb, &service_restart_verb,
              &service_token_verb, &service_tokens_verb, &service_revoke_verb, &service_share_verb,
              &service_rm_verb),
};
