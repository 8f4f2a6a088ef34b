#include "server/services/steps.h"

#include "base/error.h"
#include "base/units.h"
#include "server/services/replica.h"
#include "server/services/rollout.h"

#include <inttypes.h>

enum {
    /* A replica that has served for this long ends a row of failures. */
    STEADY_MS = 60000,
    FAILURES_WORTH_NOTICE = 3,
};

typedef struct Task Task;
typedef bool Deed(Txn *txn, Service *service, const Task *task, GError **error);

struct Task {
    const Service *seen;
    Deed *deed;
    const Glimpse *glimpse;
    Step step;
    int wanted;
    const char *text;
};

static bool carry_out(Txn *txn, void *data, GError **error)
{
    const Task *task = data;
    const Service *seen = task->seen;
    g_autoptr(GError) problem = NULL;
    g_autoptr(Service) service = service_load(txn->db, seen->id, &problem);
    if (!service) {
        return error_code(problem) == ERROR_NOT_FOUND ||
               fail(error, error_code(problem), "%s", problem->message);
    }
    /* A replica's row goes with its job, which its owner may have removed. */
    if (service->version != seen->version || service->replicas->len != seen->replicas->len) {
        return service_announce(txn, service->id, error);
    }
    return task->deed(txn, service, task, error);
}

static Replica *subject_of(const Service *service, const Task *task)
{
    return &g_array_index(service->replicas, Replica, task->step.replica);
}

static const ReplicaFacts *facts_of(const Task *task)
{
    return &g_array_index(task->glimpse->facts, ReplicaFacts, task->step.replica);
}

static char *describe_failure(const Service *service, const Task *task)
{
    const Job *job = subject_of(service, task)->job;
    const ReplicaFacts *facts = facts_of(task);
    if (facts->phase == REPLICA_CRASHED) {
        return g_strdup_printf("replica %" PRId64 " ended: %s", job->id,
                               job->reason ?: "its command returned");
    }
    const char *symptom = facts->phase == REPLICA_QUEUED
                              ? "there was no room for it"
                              : task->glimpse->symptoms->pdata[task->step.replica];
    g_autofree char *timeout = duration_format(facts->timeout_ms / 1000);
    g_autofree char *what = facts->phase == REPLICA_SILENT
                                ? g_strdup("stopped answering")
                                : g_strconcat("was not ready within ", timeout, NULL);
    return g_strdup_printf("replica %" PRId64 " %s%s%s", job->id, what, symptom ? ": " : "",
                           symptom ?: "");
}

/* `replica` is NULL if it could not even be submitted. */
static bool count_failure(Txn *txn, Service *service, const Replica *replica, const char *why,
                          GError **error)
{
    bool had_served = replica && replica->ready_attempt;
    bool was_steady = had_served && txn->now_ms - replica->job->started_ms >= STEADY_MS;
    service->failures = was_steady ? 1 : service->failures + 1;
    service->failed_ms = txn->now_ms;
    if (!had_served && (!replica || replica->revision == service->revision->number)) {
        g_free(service->problem);
        service->problem = g_strdup(why);
    }
    return (service->failures != FAILURES_WORTH_NOTICE ||
            service_tell_owner(txn, service, "keeps failing", why, error)) &&
           service_record(txn, service, error, "%s", why);
}

static bool go_back(Txn *txn, Service *service, const char *why, GError **error)
{
    return service_tell_owner(txn, service, "was not updated", why, error) &&
           rollout_abandon(txn, service, why, error);
}

static bool start(Txn *txn, Service *service, const Task *task, GError **error)
{
    int64_t job = 0;
    return replica_start(txn, service, task->step.revision, &job, error) &&
           service_record(txn, service, error, "submitted replica %" PRId64 ", of revision %d", job,
                          task->step.revision);
}

static bool note_refusal(Txn *txn, Service *service, const Task *task, GError **error)
{
    g_autofree char *why = g_strconcat("a replica cannot be submitted: ", task->text, NULL);
    return service->settled && task->step.revision != service->settled
               ? go_back(txn, service, why, error)
               : count_failure(txn, service, NULL, why, error);
}

static bool admit(Txn *txn, Service *service, const Task *task, GError **error)
{
    Replica *replica = subject_of(service, task);
    const Job *probed = task->glimpse->jobs->pdata[task->step.replica];
    replica->ready_attempt = probed->attempt;
    g_clear_pointer(&service->problem, g_free);
    return replica_store(txn, replica, error) &&
           revision_mark_proven(txn, service->id, replica->revision, probed->image_digest, error) &&
           service_record(txn, service, error, "replica %" PRId64 " is ready", probed->id);
}

static bool withdraw(Txn *txn, const Service *service, const Task *task, GError **error)
{
    Replica *replica = subject_of(service, task);
    replica->retired_ms = txn->now_ms;
    return replica_store(txn, replica, error);
}

static bool retire(Txn *txn, Service *service, const Task *task, GError **error)
{
    return withdraw(txn, service, task, error) &&
           service_record(txn, service, error, "retired replica %" PRId64,
                          subject_of(service, task)->job->id);
}

static bool make_room(Txn *txn, Service *service, const Task *task, GError **error)
{
    Replica *beneficiary = &g_array_index(service->replicas, Replica, task->step.beneficiary);
    beneficiary->given_room = true;
    return replica_store(txn, beneficiary, error) && withdraw(txn, service, task, error) &&
           service_record(txn, service, error,
                          "retired replica %" PRId64 ", to make room for replica %" PRId64,
                          subject_of(service, task)->job->id, beneficiary->job->id);
}

static bool give_up(Txn *txn, Service *service, const Task *task, GError **error)
{
    g_autofree char *why = describe_failure(service, task);
    return withdraw(txn, service, task, error) &&
           count_failure(txn, service, subject_of(service, task), why, error);
}

static bool stop(Txn *txn, Service *service, const Task *task, GError **error)
{
    return replica_stop(txn, subject_of(service, task), "its service has retired it", error);
}

static bool forget(Txn *txn, Service *service, const Task *task, GError **error)
{
    const Replica *replica = subject_of(service, task);
    if (!replica_forget(txn, service, replica, error)) {
        return false;
    }
    if (replica->retired_ms || service->stop_reason) {
        return service_record(txn, service, error, NULL);
    }
    if (facts_of(task)->phase == REPLICA_ENDED) {
        return service_record(txn, service, error, "replica %" PRId64 " ended: %s",
                              replica->job->id, replica->job->reason ?: "it was stopped");
    }
    g_autofree char *why = describe_failure(service, task);
    return count_failure(txn, service, replica, why, error);
}

static bool revert(Txn *txn, Service *service, const Task *task, GError **error)
{
    g_autofree char *why = describe_failure(service, task);
    return withdraw(txn, service, task, error) && go_back(txn, service, why, error);
}

static bool settle(Txn *txn, Service *service, const Task *task G_GNUC_UNUSED, GError **error)
{
    return rollout_settle(txn, service, error);
}

bool step_take(Server *server, const Glimpse *glimpse, Step step, GError **error)
{
    static Deed *const deeds[] = {
        [STEP_START] = start,         [STEP_ADMIT] = admit,     [STEP_RETIRE] = retire,
        [STEP_MAKE_ROOM] = make_room, [STEP_GIVE_UP] = give_up, [STEP_STOP] = stop,
        [STEP_FORGET] = forget,       [STEP_REVERT] = revert,   [STEP_SETTLE] = settle,
    };
    Task task = {glimpse->service, deeds[step.kind], glimpse, step};
    if (step.kind != STEP_START) {
        return writer_run(server->writer, carry_out, &task, error);
    }
    g_autoptr(GError) refusal = NULL;
    if (writer_run(server->writer, carry_out, &task, &refusal)) {
        return true;
    }
    task.deed = note_refusal;
    task.text = refusal->message;
    return writer_run(server->writer, carry_out, &task, error);
}

static bool scale(Txn *txn, Service *service, const Task *task, GError **error)
{
    int before = service->wanted;
    service->wanted = task->wanted;
    if (task->wanted == 0 && service->settled) {
        service_forgive(service);
    }
    return service_record(txn, service, error, "scaled from %d to %d by its load", before,
                          task->wanted);
}

bool step_scale(Server *server, const Service *service, int wanted, GError **error)
{
    return writer_run(server->writer, carry_out, &(Task){service, scale, .wanted = wanted}, error);
}

static bool halt(Txn *txn, Service *service, const Task *task, GError **error)
{
    return service_stop(txn, service, task->text, error);
}

bool step_halt(Server *server, const Service *service, const char *reason, GError **error)
{
    return writer_run(server->writer, carry_out, &(Task){service, halt, .text = reason}, error);
}
