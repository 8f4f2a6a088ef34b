/* The container is changed first, since that is the likelier to be refused, and is changed back if
 * the commit then is. */
#include "server/environments/resize.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/units.h"
#include "sched/resize.h"
#include "server/environments/settings.h"
#include "server/jobs/ledger.h"
#include "server/jobs/queue.h"
#include "server/monitor/monitor.h"

enum {
    COMMIT_TRIES_MAX = 100
};

typedef struct {
    const Job *job;
    const json_t *settings;
    Resources amounts;
    const char *by;
} Resize;

static bool has_room(Server *server, const Resize *resize, GError **error)
{
    g_auto(QueueLock) locked = queue_lock(server->queue);
    return scheduler_may_resize(locked.scheduler, resize->job->id, resize->amounts, clock_now_ms(),
                                error);
}

/* Below what it holds, the kernel would kill its largest process. */
static bool spares_processes(Server *server, const Resize *resize, GError **error)
{
    g_autoptr(json_t) usage = monitor_usage(server->monitor, resize->job->id);
    int64_t used_bytes = (int64_t)json_number_value(json_object_get(usage, "memory_bytes"));
    g_autofree char *used = size_format_rounded(used_bytes);
    return resize->amounts.memory_bytes >=
               MIN(used_bytes, resize->job->request.each.memory_bytes) ||
           fail(error, ERROR_CONFLICT,
                "memory: it is using %s; end some processes, or add --restart", used);
}

static bool set_limits(Server *server, const Job *job, Resources amounts, GError **error)
{
    g_autoptr(Policy) policy = queue_policy(server->queue);
    const PoolRule *pool = policy_pool(policy, job->request.pool);
    const ContainerSpec limits = {
        .id = job_worker(job, 0),
        .node = job->placement->workers[0].node,
        .cpu_milli = amounts.cpu_milli,
        .cpu_overcommit_milli = pool ? pool->cpu_overcommit_milli : 0,
        .memory_bytes = amounts.memory_bytes,
    };
    return engine_resize(server->engine, &limits, error);
}

static void take_amounts(json_t *spec, const json_t *settings)
{
    json_object_set(spec, "cpus", json_object_get(settings, "cpus"));
    json_object_set(spec, "memory", json_object_get(settings, "memory"));
}

static bool record(Txn *txn, Job *job, const Resize *resize, GError **error)
{
    g_autoptr(json_t) spec = json_loads(job->spec_json, 0, NULL);
    take_amounts(spec, resize->settings);
    g_free(job->spec_json);
    job->spec_json = json_encode(spec);
    job->request.each = resize->amounts;
    g_autofree char *cpus = milli_format(resize->amounts.cpu_milli);
    g_autofree char *memory = size_format(resize->amounts.memory_bytes);
    g_autofree char *message =
        g_strdup_printf("set to %s CPUs and %s of memory by %s", cpus, memory, resize->by);
    return ledger_resize(txn, job, error) &&
           job_record(txn, job, "changed", CAUSE_NONE, message, error);
}

static bool commit(Txn *txn, void *data, GError **error)
{
    const Resize *resize = data;
    Server *server = txn->context;
    g_autoptr(Environment) environment =
        environment_load(txn->db, resize->job->environment_id, error);
    if (!environment) {
        return false;
    }
    Job *job = environment->job;
    if (job->id != resize->job->id || job->attempt != resize->job->attempt ||
        job->state != JOB_RUNNING) {
        return fail(error, ERROR_CONFLICT, "it has stopped meanwhile; try again");
    }
    if (queue_is_deferring(server->queue)) {
        return fail(error, ERROR_UNAVAILABLE, "the scheduler is busy; try again");
    }
    if (!has_room(server, resize, error)) {
        return false;
    }
    queue_defer_decisions(txn);
    take_amounts(environment->spec, resize->settings);
    environment->amounts.cpu_milli = resize->amounts.cpu_milli;
    environment->amounts.memory_bytes = resize->amounts.memory_bytes;
    return record(txn, job, resize, error) && environment_store(txn, environment, error);
}

/* Room may have been given away earlier in the same group of changes, but not in the next. */
static bool commit_in_turn(Server *server, Resize *resize, GError **error)
{
    for (int tries = 1;; tries++) {
        g_autoptr(GError) problem = NULL;
        if (writer_run(server->writer, commit, resize, &problem)) {
            return true;
        }
        if (error_code(problem) != ERROR_UNAVAILABLE || tries == COMMIT_TRIES_MAX) {
            g_propagate_error(error, g_steal_pointer(&problem));
            return false;
        }
    }
}

bool environment_resize(Server *server, const Environment *environment, const json_t *settings,
                        const char *by, GError **error)
{
    const Job *job = environment->job;
    g_autoptr(JobSpec) spec = settings_to_job_spec(settings, environment->name, error);
    if (!spec) {
        return false;
    }
    Resize resize = {job, settings, job->request.each, by};
    resize.amounts.cpu_milli = spec->cpu_milli ?: resize.amounts.cpu_milli;
    resize.amounts.memory_bytes = spec->memory_bytes ?: resize.amounts.memory_bytes;
    if (!has_room(server, &resize, error) || !spares_processes(server, &resize, error)) {
        return false;
    }
    if (set_limits(server, job, resize.amounts, error) && commit_in_turn(server, &resize, error)) {
        return true;
    }
    set_limits(server, job, job->request.each, NULL);
    return false;
}
