#include "cli/commands/all.h"
#include "cli/explanation.h"
#include "cli/job.h"

static bool why(Cli *cli, GError **error)
{
    int64_t id = 0;
    if (!job_find(cli, arguments_operand(cli->arguments, 0), &id, error)) {
        return false;
    }
    g_autofree char *path = api_path("/jobs/%" PRId64 "/why", id);
    g_autoptr(json_t) explanation = api_get(cli, path, error);
    if (!explanation) {
        return false;
    }
    (arguments_have(cli->arguments, "json") ? print_json : explanation_print)(explanation);
    return true;
}

const Command why_command = {
    .name = "why",
    .summary = "Explain why a job waits, and until when",
    .operands = "JOB",
    .description = "Names what the job lacks and who holds it, and the smallest changes with which "
                   "it would start now. The expected start assumes that every job runs to its time "
                   "limit.",
    .synonyms = "explain",
    .flags = FLAGS(JSON_FLAG),
    .examples = EXAMPLES({"Why has job 212 not started?", "berth why 212"}),
    .run = why,
};
