#include "cli/commands/all.h"
#include "cli/job.h"

static bool wait_for_jobs(Cli *cli, GError **error)
{
    /* A mistyped job should be reported now, not hours later. */
    g_autoptr(json_t) jobs = json_array();
    for (guint i = 0; i < cli->arguments->operands->len; i++) {
        json_t *job = job_get(cli, arguments_operand(cli->arguments, i), error);
        if (!job) {
            return false;
        }
        json_array_append_new(jobs, job);
    }
    for (size_t i = 0; i < json_array_size(jobs); i++) {
        g_autoptr(json_t) job = json_incref(json_array_get(jobs, i));
        if (!job_await_end(cli, &job, error)) {
            return false;
        }
        json_array_set(jobs, i, job);
        int code = job_conclude(job);
        cli->exit_code = cli->exit_code ? cli->exit_code : code;
    }
    if (arguments_have(cli->arguments, "json")) {
        print_json(jobs);
    }
    return true;
}

const Command wait_command = {
    .name = "wait",
    .summary = "Wait until jobs have ended",
    .operands = "JOB...",
    .description = "Exits with the code of the first one named that did not succeed: 1 if it has "
                   "no code of its own.",
    .flags = FLAGS({"json", NULL, "Print the ended jobs as a JSON array"}),
    .examples =
        EXAMPLES({"Fetch the model if all went well", "berth wait 12 && berth cp 12:model.pt ."}),
    .run = wait_for_jobs,
};
