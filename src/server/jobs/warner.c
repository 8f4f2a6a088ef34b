#include "server/jobs/warner.h"

#include "base/units.h"
#include "server/nodes/nodes.h"
#include "server/site/alarm.h"

#include <string.h>

enum {
    DEFAULT_NOTICE_MS = 5 * 60 * 1000,
    AGENT_RETRY_MS = 500,
};

struct Warner {
    Server *server;
    GHashTable *alarms; /* By job id. */
};

static bool is_to_be_warned(const Job *job)
{
    return job->state == JOB_RUNNING && job->request.time_limit_s && !job->warned;
}

static int64_t warning_time(const Job *job, const JobSpec *spec)
{
    int64_t limit_ms = job->request.time_limit_s * 1000, notice_ms = spec->warn_before_s * 1000;
    if (notice_ms == 0 || notice_ms >= limit_ms) {
        notice_ms = MIN(DEFAULT_NOTICE_MS, limit_ms / 2);
    }
    return job->started_ms + limit_ms - notice_ms;
}

static bool record_warning(Txn *txn, Job *job, int signal, GError **error)
{
    int64_t left_ms = job->started_ms + job->request.time_limit_s * 1000 - txn->now_ms;
    g_autofree char *left = duration_format(MAX(left_ms + 500, 0) / 1000);
    g_autofree char *limit = duration_format(job->request.time_limit_s);
    g_autofree char *message =
        g_strconcat("has ", left, " left of its time limit of ", limit, signal ? "; sent SIG" : "",
                    signal ? sigabbrev_np(signal) : "", NULL);
    job->warned = true;
    return job_record(txn, job, "warning", CAUSE_NONE, message, error);
}

bool job_warn_late(Txn *txn, Job *job, GError **error)
{
    return job->warned || record_warning(txn, job, 0, error);
}

static void send_signal(void *context, void *data)
{
    const Server *server = context;
    const Job *job = data;
    g_autoptr(JobSpec) spec = job_spec(job, NULL);
    for (int rank = 0; spec && rank < job->placement->count; rank++) {
        json_t *message = node_message("signal", job_worker(job, rank));
        json_object_set_new(message, "signal", json_integer(spec->warn_signal));
        nodes_send(server->nodes, job->placement->workers[rank].node, message);
    }
}

static bool agents_are_connected(const Server *server, const Job *job)
{
    for (int rank = 0; rank < job->placement->count; rank++) {
        g_autoptr(Link) link = nodes_link(server->nodes, job->placement->workers[rank].node, NULL);
        if (!link) {
            return false;
        }
    }
    return true;
}

static Change warn_if_due;

static void set_alarm(Warner *warner, int64_t job, int64_t at_ms)
{
    g_hash_table_insert(warner->alarms, g_memdup2(&job, sizeof job),
                        alarm_set(warner->server->writer, at_ms, warn_if_due, job));
}

static bool warn_if_due(Txn *txn, void *data, GError **error)
{
    const Server *server = txn->context;
    g_autoptr(Job) job = NULL;
    if (!job_find(txn->db, *(int64_t *)data, &job, error)) {
        return false;
    }
    g_autoptr(JobSpec) spec = job && is_to_be_warned(job) ? job_spec(job, NULL) : NULL;
    if (!spec || txn->now_ms < warning_time(job, spec)) {
        return true;
    }
    /* A message to an agent that is away is dropped, as it would be just after a restart. */
    if (spec->warn_signal && !agents_are_connected(server, job)) {
        set_alarm(server->warner, job->id, txn->now_ms + AGENT_RETRY_MS);
        return true;
    }
    if (spec->warn_signal) {
        txn_after_commit(txn, send_signal, job_ref(job), (GDestroyNotify)job_unref);
    }
    return record_warning(txn, job, (int)spec->warn_signal, error);
}

Warner *warner_new(Server *server)
{
    Warner *warner = g_new(Warner, 1);
    *warner = (Warner){server, g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free,
                                                     (GDestroyNotify)alarm_cancel)};
    return warner;
}

void warner_update(Warner *warner, const Job *job)
{
    g_autoptr(JobSpec) spec = is_to_be_warned(job) ? job_spec(job, NULL) : NULL;
    if (spec) {
        set_alarm(warner, job->id, warning_time(job, spec));
    } else {
        g_hash_table_remove(warner->alarms, &job->id);
    }
}

void warner_free(Warner *warner)
{
    g_hash_table_unref(warner->alarms);
    g_free(warner);
}
