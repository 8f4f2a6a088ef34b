#include "server/apps/target.h"

#include "base/error.h"
#include "server/apps/viewers.h"
#include "server/jobs/watchers.h"

#include <inttypes.h>

static bool needs_viewer(const Job *subject, const App *app)
{
    return app && app->viewer && !subject->environment_id && job_state_is_finished(subject->state);
}

static char *describe(const Job *job)
{
    return job->environment_id ? g_strdup_printf("the environment %s", job->name)
                               : g_strdup_printf("job %" PRId64, job->id);
}

static bool check_not_over(const Job *job, GError **error)
{
    if (job->state <= JOB_RUNNING) {
        return true;
    }
    if (job->environment_id) {
        return fail(error, ERROR_CONFLICT,
                    "the environment %s is not running; start it in the console, or with \"berth "
                    "env start %s\"",
                    job->name, job->name);
    }
    return fail(error, ERROR_CONFLICT, "job %" PRId64 " is not running any more%s%s", job->id,
                job->reason ? ": " : "", job->reason ?: "");
}

static bool choose(const Server *server, const Job *subject, const char *app, Instance *instance,
                   GError **error)
{
    return catalog_choose(server->config->apps, app, &instance->app, &instance->port, error) &&
           (needs_viewer(subject, instance->app) || check_not_over(subject, error));
}

/* The job, once it is past starting or the time is up. */
static Job *await_start(const Server *server, int64_t id, int64_t deadline_ms, GError **error)
{
    g_autoptr(Watch) watch = watch_begin(server->watchers, id);
    for (;;) {
        g_autoptr(Job) job = NULL;
        {
            g_auto(DbReader) reader = db_read(server->readers, error);
            job = reader.db ? job_load(reader.db, id, error) : NULL;
        }
        if (!job || job->state >= JOB_RUNNING || !watch_wait(watch, deadline_ms)) {
            return g_steal_pointer(&job);
        }
    }
}

bool target_reach(Target *target, Server *server, const Job *subject, int rank, const char *app,
                  int64_t deadline_ms, GError **error)
{
    Instance *instance = &target->instance;
    *instance = (Instance){server, .rank = rank};
    if (!choose(server, subject, app, instance, error)) {
        return false;
    }
    int64_t id = subject->id;
    if (needs_viewer(subject, instance->app)) {
        instance->rank = 0;
        id = viewer_provide(server, subject, error);
    }
    instance->job = target->job = id ? await_start(server, id, deadline_ms, error) : NULL;
    if (!target->job || !check_not_over(target->job, error)) {
        return false;
    }
    if (target->job->state != JOB_RUNNING) {
        g_autofree char *name = describe(target->job);
        target->holdup =
            g_strdup_printf("%s is %s%s%s", name, job_state_name(target->job->state),
                            target->job->reason ? ": " : "", target->job->reason ?: "");
        return true;
    }
    if (instance->app && !instance_await(instance, deadline_ms, error)) {
        return false;
    }
    if (instance->app && instance->state != APP_READY) {
        target->holdup = g_strdup_printf("%s is starting", instance->app->title);
    }
    return true;
}

void target_clear(Target *target)
{
    instance_clear(&target->instance);
    g_clear_pointer(&target->job, job_unref);
    g_clear_pointer(&target->holdup, g_free);
}
