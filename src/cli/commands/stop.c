#include "cli/commands/all.h"
#include "cli/job.h"
#include "cli/resource.h"

static bool ask_to_stop(Cli *cli, const char *operand, void *stopping, GError **error)
{
    g_autoptr(json_t) body = arguments_to_json(cli->arguments);
    json_t *job = job_act(cli, operand, "stop", body, error);
    return job && json_array_append_new(stopping, job) == 0;
}

static bool stop(Cli *cli, GError **error)
{
    /* All are asked first, so that their grace periods pass together. */
    g_autoptr(json_t) stopping = json_array();
    if (!for_each_operand(cli, ask_to_stop, stopping, error)) {
        return false;
    }
    for (size_t i = 0; i < json_array_size(stopping); i++) {
        g_autoptr(json_t) job = json_incref(json_array_get(stopping, i));
        if (!arguments_have(cli->arguments, "no-wait") && !job_await_end(cli, &job, error)) {
            return false;
        }
        bool ended_by_itself = job_has_ended(job) && !job_is(job, "stopped");
        say("Job %" PRId64 " %s %s.", job_id(job), ended_by_itself ? "had already" : "is",
            json_get_text(job, "state"));
    }
    return true;
}

const Command stop_command = {
    .name = "stop",
    .summary = "Stop jobs",
    .operands = "JOB...",
    .description = "Every process gets SIGTERM, and SIGKILL after the grace period. Returns once "
                   "the jobs have ended. Their logs and files stay.",
    .synonyms = "cancel kill",
    .flags = FLAGS({"grace", "DURATION", "How long to allow before SIGKILL", .key = "grace"},
                   {"no-wait", NULL, "Return without waiting for the end"}),
    .examples = EXAMPLES({"Allow time for a last checkpoint", "berth stop --grace 2m 12"}),
    .run = stop,
};
