/* The verbs that start, enter, stop and remove an environment. */
#include "cli/commands/env/verbs.h"
#include "cli/commands/exec.h"
#include "cli/environment.h"
#include "cli/job.h"
#include "cli/resource.h"

#include <string.h>

bool env_conclude_start(Cli *cli, const json_t *environment, GError **error)
{
    const char *name = json_get_text(environment, "name");
    if (arguments_have(cli->arguments, "detach")) {
        say("Environment %s is %s.", name, json_get_text(environment, "state"));
        return true;
    }
    if (!environment_await_ready(cli, environment, error)) {
        return false;
    }
    say("Environment %s is ready%s.", name,
        json_get_bool(environment, "simulated") ? ", on simulated capacity" : "");
    return true;
}

static bool start_one(Cli *cli, const char *name, void *action, GError **error)
{
    g_autoptr(json_t) body = arguments_to_json(cli->arguments);
    g_autoptr(json_t) environment =
        environment_act(cli, name, action, json_object_size(body) ? body : NULL, error);
    return environment && env_conclude_start(cli, environment, error);
}

static bool start(Cli *cli, GError **error)
{
    return for_each_operand(cli, start_one, (char *)cli->arguments->command->name, error);
}

static bool stop_and_wait(Cli *cli, const char *name, bool force, GError **error)
{
    g_autoptr(json_t) body = json_pack("{sb}", "force", force);
    g_autoptr(json_t) environment = environment_act(cli, name, "stop", body, error);
    return environment && environment_await_end(cli, environment, error);
}

static bool stop_one(Cli *cli, const char *name, void *data G_GNUC_UNUSED, GError **error)
{
    g_autoptr(json_t) environment =
        stop_and_wait(cli, name, arguments_have(cli->arguments, "force"), error)
            ? environment_get(cli, name, error)
            : NULL;
    if (!environment) {
        return false;
    }
    const char *problem = json_get_text(environment, "save_problem");
    say("Environment %s is stopped%s%s.", name, problem ? ", but Berth " : "", problem ?: "");
    return true;
}

static bool stop(Cli *cli, GError **error)
{
    return for_each_operand(cli, stop_one, NULL, error);
}

static bool remove_one(Cli *cli, const char *name, void *data G_GNUC_UNUSED, GError **error)
{
    if (strchr(name, '@')) {
        return env_remove_snapshot(cli, name, error);
    }
    bool purge = arguments_have(cli->arguments, "purge");
    g_autoptr(json_t) environment = environment_get(cli, name, NULL);
    if (environment && !job_has_ended(environment) &&
        !stop_and_wait(cli, name, purge || arguments_have(cli->arguments, "force"), error)) {
        return false;
    }
    g_autofree char *path = api_path("/environments/%s?purge=%s", name, purge ? "true" : "false");
    if (!api_change(cli, "DELETE", path, NULL, error)) {
        return false;
    }
    say(purge ? "Removed environment %s."
              : "Removed environment %s. \"berth env recreate\" brings it back.",
        name);
    return true;
}

static bool remove_all(Cli *cli, GError **error)
{
    return for_each_operand(cli, remove_one, NULL, error);
}

static bool exec(Cli *cli, GError **error)
{
    g_autoptr(json_t) environment =
        environment_get_running(cli, arguments_operand(cli->arguments, 0), error);
    return environment && exec_in_job(cli, json_get_integer(environment, "job"), error);
}

const Command env_start_verb = {
    .name = "start",
    .summary = "Start stopped environments",
    .operands = "ENV...",
    .description = "Returns once each is ready, on whichever node has room.",
    .synonyms = "resume up",
    .flags = FLAGS(ENV_DETACH_FLAG),
    .examples = EXAMPLES({"Carry on", "berth env start dev"}),
    .run = start,
};

const Command env_restart_verb = {
    .name = "restart",
    .summary = "Stop environments and start them again",
    .operands = "ENV...",
    .flags = FLAGS(ENV_DETACH_FLAG, ENV_FORCE_FLAG),
    .examples = EXAMPLES({"End everything that runs in it", "berth env restart dev"}),
    .run = start,
};

const Command env_stop_verb = {
    .name = "stop",
    .summary = "Free an environment's resources, and keep its files",
    .operands = "ENV...",
    .description = "Its processes end. Your home folder stays, and so does all that you wrote "
                   "elsewhere in it.",
    .synonyms = "pause down",
    .flags = FLAGS(ENV_FORCE_FLAG),
    .examples = EXAMPLES({"For the night", "berth env stop dev"}),
    .run = stop,
};

const Command env_rm_verb = {
    .name = "rm",
    .summary = "Remove environments, stopping them first, or snapshots",
    .operands = "ENV...",
    .description = "Your home folder is not touched. What was installed is kept for a week, for "
                   "\"berth env recreate\".",
    .synonyms = "remove delete",
    .flags = FLAGS({"purge", NULL, "Keep nothing; also for one that was removed earlier"},
                   ENV_FORCE_FLAG),
    .examples = EXAMPLES({"An environment", "berth env rm trial"},
                         {"One snapshot", "berth env rm dev@before-upgrade"}),
    .run = remove_all,
};

const Command env_exec_verb = {
    .name = "exec",
    .summary = "Run a command or a shell in an environment",
    .operands = "ENV [-- COMMAND...]",
    .description = "The command gets your stdin, and a terminal if you are on one. Exits with its "
                   "exit code. Disconnecting ends it, unless it was started with nohup or tmux.",
    .synonyms = "shell enter",
    .flags = FLAGS(TERMINAL_FLAGS),
    .examples = EXAMPLES({"A shell", "berth env exec dev"},
                         {"Install a package", "berth env exec dev -- pip install einops"}),
    .run = exec,
};
