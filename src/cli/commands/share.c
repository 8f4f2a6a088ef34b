#include "cli/commands/all.h"
#include "cli/job.h"

static bool share(Cli *cli, GError **error)
{
    const Arguments *arguments = cli->arguments;
    const char *group = arguments_value(arguments, "group");
    if (!group) {
        return fail_usage(error, "--group is missing");
    }
    int64_t id = 0;
    if (!arguments_exclude(arguments, "access", "remove", error) ||
        !job_find(cli, arguments_operand(arguments, 0), &id, error)) {
        return false;
    }
    bool removing = arguments_have(arguments, "remove");
    const char *access =
        arguments_have(arguments, "access") ? arguments_value(arguments, "access") : "view";
    g_autofree char *path = api_path("/jobs/%" PRId64 "/shares/%s", id, group);
    g_autoptr(json_t) body = removing ? NULL : json_pack("{ss}", "access", access);
    if (!api_change(cli, removing ? "DELETE" : "PUT", path, body, error)) {
        return false;
    }
    if (removing) {
        say("Job %" PRId64 " is no longer shared with group %s.", id, group);
    } else {
        say("Group %s can %s job %" PRId64 ".", group, access, id);
    }
    return true;
}

const Command share_command = {
    .name = "share",
    .summary = "Let a group view or operate a job",
    .operands = "JOB",
    .description = "To view is to see the job and its output. To operate is also to stop, restart, "
                   "clone and enter it and to copy its files, which gives access to whatever the "
                   "job can read, its secrets and your home folder included.",
    .flags = FLAGS({"group", "GROUP", "The group"},
                   {"access", "view|operate", "What its members may do; view by default"},
                   {"remove", NULL, "Stop sharing with the group"}),
    .examples =
        EXAMPLES({"Let the team watch", "berth share 12 --group vision"},
                 {"Let them look after it", "berth share 12 --group vision --access operate"}),
    .run = share,
};
