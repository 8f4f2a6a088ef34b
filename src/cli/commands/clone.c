#include "cli/commands/all.h"
#include "cli/job.h"
#include "cli/submit.h"

static bool try_clone(Cli *cli, const Draft *draft, GError **error)
{
    g_autoptr(json_t) job = job_get(cli, arguments_operand(cli->arguments, 0), error);
    return job && submit_dry_run(cli, draft, json_object_get(job, "spec"), error);
}

static bool clone_job(Cli *cli, GError **error)
{
    g_autoptr(Draft) draft = draft_read(cli->arguments, error);
    if (draft && arguments_have(cli->arguments, "dry-run")) {
        return try_clone(cli, draft, error);
    }
    int64_t id = 0;
    if (!draft || !job_find(cli, arguments_operand(cli->arguments, 0), &id, error)) {
        return false;
    }
    g_autofree char *path = api_path("/jobs/%" PRId64 "/clone", id);
    return submit_draft(cli, draft, path, error);
}

const Command clone_command = {
    .name = "clone",
    .summary = "Run a new job like an earlier one",
    .operands = "JOB [-- COMMAND...]",
    .description = "The new job is yours. It has the settings of JOB, with any flags laid over "
                   "them, and the code as it was submitted. --workdir sends other code instead. "
                   "Dependencies and --begin are not inherited.",
    .synonyms = "resubmit rerun",
    .flags = draft_flags,
    .examples = EXAMPLES(
        {"Again, with more memory", "berth clone 12 --memory 64G"},
        {"The same settings, with the code as it is now", "berth clone 12 --workdir . --detach"}),
    .run = clone_job,
};
