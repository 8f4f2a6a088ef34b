#include "cli/commands/all.h"
#include "cli/job.h"
#include "cli/resource.h"

static bool remove_one(Cli *cli, const char *operand, void *data G_GNUC_UNUSED, GError **error)
{
    g_autoptr(json_t) job = arguments_have(cli->arguments, "force")
                                ? job_act(cli, operand, "stop", NULL, error)
                                : job_get(cli, operand, error);
    if (!job || (arguments_have(cli->arguments, "force") && !job_await_end(cli, &job, error))) {
        return false;
    }
    if (!job_has_ended(job)) {
        return fail(error, ERROR_CONFLICT, "job %" PRId64 " is %s; stop it first, or add --force",
                    job_id(job), json_get_text(job, "state"));
    }
    g_autofree char *path = api_path("/jobs/%" PRId64, job_id(job));
    if (!api_change(cli, "DELETE", path, NULL, error)) {
        return false;
    }
    say("Removed job %" PRId64 ".", job_id(job));
    return true;
}

static bool remove_jobs(Cli *cli, GError **error)
{
    return for_each_operand(cli, remove_one, NULL, error);
}

const Command rm_command = {
    .name = "rm",
    .summary = "Remove jobs, with their logs and uploaded files",
    .operands = "JOB...",
    .description = "Results in an uploaded working directory go too, so fetch them first. A "
                   "folder that was used in place is left alone.",
    .synonyms = "remove delete",
    .flags = FLAGS({"force", NULL, "Stop a job that has not ended", 'f'}),
    .examples = EXAMPLES({"Tidy up", "berth rm 10 11 12"}),
    .run = remove_jobs,
};
