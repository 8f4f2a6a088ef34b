#include "server/runner/report.h"

#include "base/units.h"
#include "server/checks/quarantine.h"
#include "server/jobs/lifecycle.h"
#include "server/jobs/warner.h"
#include "server/progress/progress.h"

typedef struct Report Report;

/* Each step reads what it needs. */
struct Report {
    WorkerId worker;
    bool (*step)(Txn *txn, Job *job, const Report *report, GError **error);
    Ending ending;
    Remark remark;
    const char *kind;
    char *devices, *progress, *message;
    WorkerNote note;
};

static void report_free(void *data)
{
    Report *report = data;
    ending_clear(&report->ending);
    g_free(report->devices);
    g_free(report->progress);
    g_free(report->message);
    g_free(report->note.addresses);
    g_free(report);
}

static bool apply(Txn *txn, void *data, GError **error)
{
    const Report *report = data;
    g_autoptr(Job) job = NULL;
    return job_load_attempt(txn->db, report->worker.job, report->worker.attempt, &job, error) &&
           (!job || report->step(txn, job, report, error));
}

static Report *report_copy(Report report)
{
    report.ending = ending_copy(&report.ending);
    report.message = g_strdup(report.message);
    report.devices = g_strdup(report.devices);
    report.note.addresses = g_strdup(report.note.addresses);
    return g_memdup2(&report, sizeof report);
}

static void post(Server *server, Report report)
{
    writer_post(server->writer, apply, report_copy(report), report_free);
}

static bool mark_running(Txn *txn, Job *job, const Report *report, GError **error)
{
    return job_mark_running(txn, job, report->ending.started_ms, error);
}

static bool start(Txn *txn, Job *job, const Report *report, GError **error)
{
    return mark_running(txn, job, report, error) &&
           ledger_note_worker(txn, report->worker, &report->note, error);
}

void report_start(Server *server, WorkerId worker, int64_t started_ms, const WorkerNote *note)
{
    post(server, (Report){worker, start, .ending.started_ms = started_ms, .note = *note});
}

/* It does without the job, whose reading takes as long as its gang is large. */
static bool note_worker(Txn *txn, void *data, GError **error)
{
    const Report *report = data;
    return ledger_note_worker(txn, report->worker, &report->note, error);
}

void report_worker(Server *server, WorkerId worker, const WorkerNote *note)
{
    writer_post(server->writer, note_worker, report_copy((Report){worker, .note = *note}),
                report_free);
}

static bool stop_at_limit(Txn *txn, Job *job, const Report *report G_GNUC_UNUSED, GError **error)
{
    const Server *server = txn->context;
    /* The limit may have been raised since the runner looked. */
    if (job->state != JOB_RUNNING ||
        txn->now_ms < job->started_ms + job->request.time_limit_s * 1000) {
        return true;
    }
    g_autofree char *limit = duration_format(job->request.time_limit_s);
    g_autofree char *reason =
        g_strdup_printf("reached its time limit of %s; ask for more with --time", limit);
    return job_warn_late(txn, job, error) &&
           job_stop(txn, job, CAUSE_TIME_LIMIT, reason, server->config->stop_grace_s, error);
}

void report_time_limit(Server *server, WorkerId worker)
{
    post(server, (Report){worker, stop_at_limit});
}

static bool lose_worker(Txn *txn, Job *job, const Report *report, GError **error)
{
    return job_lose_worker(txn, job, &report->ending, error);
}

void report_failure(Server *server, WorkerId worker, const Ending *ending)
{
    post(server, (Report){worker, lose_worker, *ending});
}

static bool lose_node(Txn *txn, Job *job, const Report *report, GError **error)
{
    if (!job_state_is_active(job->state)) {
        return true;
    }
    const char *node = job->placement->workers[report->worker.rank].node;
    g_autoptr(GArray) docket = quarantine_load(txn->db, node, error);
    /* Each of its workers there reports it, and once is enough for its history. */
    bool is_news = docket && (job_can_break(job) || !docket_find(docket, NULL));
    return docket &&
           (!is_news || quarantine_impose(txn, node, NULL, report->message, job, error)) &&
           (!report->ending.fault || job_lose_worker(txn, job, &report->ending, error));
}

void report_node_fault(Server *server, WorkerId worker, const char *reason, const Ending *ending)
{
    post(server,
         (Report){worker, lose_node, ending ? *ending : (Ending){0}, .message = (char *)reason});
}

static bool dismiss(Txn *txn, Job *job, const Report *report, GError **error)
{
    const Server *server = txn->context;
    return mark_running(txn, job, report, error) &&
           (job->state != JOB_RUNNING ||
            job_stop(txn, job, CAUSE_NONE, "its work is done; ending the workers that served it",
                     server->config->stop_grace_s, error));
}

void report_work_done(Server *server, WorkerId worker, const Ending *ending)
{
    post(server, (Report){worker, dismiss, *ending});
}

static bool end(Txn *txn, Job *job, const Report *report, GError **error)
{
    g_free(job->progress);
    job->progress = g_strdup(report->progress);
    return job_end(txn, job, &report->ending, error);
}

static void post_end(Server *server, const char *progress, void *report)
{
    ((Report *)report)->progress = g_strdup(progress);
    writer_post(server->writer, apply, report, report_free);
}

void report_end(Server *server, WorkerId worker, const Ending *ending)
{
    progress_conclude(server->progress, worker, post_end,
                      report_copy((Report){worker, end, *ending}));
}

static bool note_devices(Txn *txn, Job *job, const Report *report, GError **error)
{
    return job_note_devices(txn, job, report->worker.rank, report->devices, error);
}

void report_devices(Server *server, WorkerId worker, const char *ids)
{
    post(server, (Report){worker, note_devices, .devices = (char *)ids});
}

static bool note_remark(Txn *txn, Job *job, const Report *report, GError **error)
{
    return job_remark(txn, job, report->worker.rank, report->remark, error);
}

void report_remark(Server *server, WorkerId worker, Remark remark)
{
    post(server, (Report){worker, note_remark, .remark = remark});
}

static bool note_once(Txn *txn, Job *job, const Report *report, GError **error)
{
    return job_remark_once(txn, job, report->kind, report->message, error);
}

void report_once(Server *server, WorkerId worker, const char *kind, const char *message)
{
    post(server, (Report){worker, note_once, .kind = kind, .message = (char *)message});
}
