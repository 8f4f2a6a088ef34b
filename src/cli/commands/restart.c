#include "cli/commands/all.h"
#include "cli/job.h"
#include "cli/resource.h"

static bool restart_one(Cli *cli, const char *operand, void *data G_GNUC_UNUSED, GError **error)
{
    g_autoptr(json_t) job = job_act(cli, operand, "restart", NULL, error);
    if (!job) {
        return false;
    }
    say("Job %" PRId64 " starts again; \"berth logs -f %" PRId64 "\" follows it.", job_id(job),
        job_id(job));
    return true;
}

static bool restart(Cli *cli, GError **error)
{
    return for_each_operand(cli, restart_one, NULL, error);
}

const Command restart_command = {
    .name = "restart",
    .summary = "Run jobs again, in the same working directory",
    .operands = "JOB...",
    .description = "Queues a new attempt under the same id, stopping a running one first. What "
                   "earlier attempts wrote, such as checkpoints, is still there.",
    .synonyms = "retry requeue resume",
    .examples = EXAMPLES({"Go on from the last checkpoint", "berth restart 12"}),
    .run = restart,
};
