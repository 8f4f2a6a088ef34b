#include "cli/commands/all.h"
#include "cli/job.h"
#include "cli/resource.h"

/* Each is a switch, and the route of that name. */
static const struct {
    const char *name, *outcome;
} actions[] = {
    {"hold", "is held"},
    {"release", "is released"},
    {"first", "is first in its pool's queue"},
};

static bool change_terms(Cli *cli, int64_t id, const json_t *terms, GError **error)
{
    g_autofree char *path = api_path("/jobs/%" PRId64, id);
    if (!api_change(cli, "PATCH", path, terms, error)) {
        return false;
    }
    say("Changed job %" PRId64 ".", id);
    return true;
}

static bool set_one(Cli *cli, const char *operand, void *terms, GError **error)
{
    int64_t id = 0;
    if (!job_find(cli, operand, &id, error) ||
        (json_object_size(terms) > 0 && !change_terms(cli, id, terms, error))) {
        return false;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(actions); i++) {
        if (!arguments_have(cli->arguments, actions[i].name)) {
            continue;
        }
        g_autofree char *path = api_path("/jobs/%" PRId64 "/%s", id, actions[i].name);
        if (!api_change(cli, "POST", path, NULL, error)) {
            return false;
        }
        say("Job %" PRId64 " %s.", id, actions[i].outcome);
    }
    return true;
}

static bool set(Cli *cli, GError **error)
{
    if (cli->arguments->flags->len == 0) {
        return fail_usage(error, "nothing to change; give at least one flag");
    }
    g_autoptr(json_t) terms = arguments_to_json(cli->arguments);
    return arguments_exclude(cli->arguments, "hold", "release", error) &&
           for_each_operand(cli, set_one, terms, error);
}

const Command set_command = {
    .name = "set",
    .summary = "Change jobs' time limit, priority or place in the queue",
    .operands = "JOB...",
    .description = "A time limit must stay within the pool's maximum. Owners of a job's group can "
                   "raise it to high or highest; urgent needs a permission of its own.",
    .synonyms = "update hold release extend",
    .flags =
        FLAGS({"time", "DURATION", "The limit, from the attempt's start", .key = "time"},
              {"priority", PRIORITIES, "The new priority", .key = "priority"},
              {"hold", NULL, "Keep a pending job from starting"}, {"release", NULL, "End a hold"},
              {"first", NULL, "Put it at the front of the queue; for administrators"}),
    .examples = EXAMPLES({"Allow a running job twelve hours in all", "berth set 12 --time 12h"},
                         {"Keep two jobs waiting", "berth set 13 14 --hold"}),
    .run = set,
};
