#include "cli/commands/all.h"
#include "cli/resource.h"

static bool retain(Cli *cli, GError **error)
{
    g_autoptr(json_t) defaults = json_pack("{ss ss ss ss}", "audit", "for ever", "logs", "for ever",
                                           "metrics", "for ever", "history", "for ever");
    return resource_show_or_set_policy(cli, "/retention",
                                       COLUMNS({"logs", "logs"}, {"metrics", "metrics"},
                                               {"history", "history"}, {"audit", "audit"}),
                                       defaults, error);
}

const Command retention_command = {
    .name = "retention",
    .summary = "Show or set how long finished jobs are kept",
    .description =
        "Each time counts from the job's end. A job that has checkpoints, or that an environment "
        "needs, is never removed. Only an administrator can give the flags that set.",
    .flags =
        FLAGS({"logs", "DURATION", "Delete its output after this", .key = "logs"},
              {"metrics", "DURATION", "Delete its readings after this", .key = "metrics"},
              {"history", "DURATION", "Remove the job, as \"berth rm\" does, after this",
               .key = "history"},
              {"audit", "DURATION", "Delete an entry of the audit log at this age", .key = "audit"},
              UNSET_FLAG, JSON_FLAG),
    .examples = EXAMPLES({"Keep output for a quarter, and jobs for two years",
                          "berth retention --logs 90d --history 730d"}),
    .run = retain,
};
