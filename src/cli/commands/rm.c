#include "cli/commands/all.h"
#include "cli/job.h"
#include "cli/resource.h"

static bool stop_and_await(Cli *cli, int64_t id, GError **error)
{
    g_autofree char *path = api_path("/jobs/%" PRId64 "/stop", id);
    g_autoptr(json_t) job = api_call(cli, "POST", path, NULL, error);
    return job && job_await_end(cli, &job, error);
}

/* Removing is tried first, so that someone who may only stop the job leaves it running. */
static bool remove_job(Cli *cli, int64_t id, GError **error)
{
    g_autofree char *path = api_path("/jobs/%" PRId64, id);
    g_autoptr(GError) problem = NULL;
    if (api_change(cli, "DELETE", path, NULL, &problem)) {
        return true;
    }
    if (error_code(problem) != ERROR_CONFLICT) {
        g_propagate_error(error, g_steal_pointer(&problem));
        return false;
    }
    if (!arguments_have(cli->arguments, "force")) {
        return fail(error, ERROR_CONFLICT, "%s, or add --force", problem->message);
    }
    return stop_and_await(cli, id, error) && api_change(cli, "DELETE", path, NULL, error);
}

static bool remove_one(Cli *cli, const char *operand, void *data G_GNUC_UNUSED, GError **error)
{
    int64_t id = 0;
    if (!job_find(cli, operand, &id, error) || !remove_job(cli, id, error)) {
        return false;
    }
    say("Removed job %" PRId64 ".", id);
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
