#include "cli/environment.h"

#include "cli/job.h"

json_t *environment_get(Cli *cli, const char *name, GError **error)
{
    g_autofree char *path = api_path("/environments/%s", name);
    return api_get(cli, path, error);
}

json_t *environment_act(Cli *cli, const char *name, const char *action, const json_t *body,
                        GError **error)
{
    g_autofree char *path = api_path("/environments/%s/%s", name, action);
    const HttpCall call = {"POST", path, body, .patience_s = API_SLOW_S};
    return api_ask(cli, &call, error);
}

static json_t *get_job(Cli *cli, const json_t *environment, GError **error)
{
    g_autofree char *path = api_path("/jobs/%" PRId64, json_get_integer(environment, "job"));
    return api_get(cli, path, error);
}

bool environment_await_ready(Cli *cli, const json_t *environment, GError **error)
{
    const char *name = json_get_text(environment, "name");
    g_autoptr(json_t) job = get_job(cli, environment, error);
    g_autofree char *said = NULL;
    while (job && !job_is(job, "running") && !job_has_ended(job)) {
        const char *reason = json_get_text(job, "reason");
        if (job_is(job, "pending") && reason && g_strcmp0(reason, said) != 0) {
            say("Environment %s is pending: %s", name, reason);
            g_free(said);
            said = g_strdup(reason);
        }
        if (!job_await_change(cli, &job, error)) {
            return false;
        }
    }
    return job && (job_is(job, "running") ||
                   fail(error, ERROR_CONFLICT, "the environment %s did not start: %s", name,
                        json_get_text(job, "reason") ?: "its job ended"));
}

bool environment_await_end(Cli *cli, const json_t *environment, GError **error)
{
    g_autoptr(json_t) job = get_job(cli, environment, error);
    return job && job_await_end(cli, &job, error);
}

static bool require_running(const json_t *environment, const char *name, GError **error)
{
    const char *reason = json_get_text(environment, "reason");
    if (job_is(environment, "pending")) {
        return !reason ||
               fail(error, ERROR_CONFLICT, "the environment %s is pending: %s", name, reason);
    }
    return job_is(environment, "running") || job_is(environment, "starting") ||
           fail(error, ERROR_CONFLICT,
                "the environment %s is not running (%s); start it with \"berth env start %s\"",
                name, reason ?: json_get_text(environment, "state"), name);
}

json_t *environment_get_running(Cli *cli, const char *name, GError **error)
{
    g_autoptr(json_t) environment = environment_get(cli, name, error);
    return environment && require_running(environment, name, error) ? g_steal_pointer(&environment)
                                                                    : NULL;
}
