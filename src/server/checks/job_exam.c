#include "server/checks/job_exam.h"

#include "base/error.h"
#include "server/checks/checks.h"
#include "server/checks/examiners.h"
#include "server/checks/sequel.h"
#include "server/checks/stages.h"
#include "server/nodes/nodes.h"

#include <inttypes.h>

enum {
    TRIES = 8,
    PAUSE_MS = 1000,
};

/* Whether the job is still in the state and the attempt in which the exam found it. */
static bool exam_job_is_as_it_was(const Exam *exam)
{
    const Job *job = exam->job;
    g_autoptr(Rows) row =
        db_pool_query(exam->server->readers,
                      "SELECT 1 FROM jobs WHERE id = $1 AND attempt = $2 AND state = $3"
                      " AND coalesce(cause, '') = $4",
                      WITH(INT(job->id), INT(job->attempt), TEXT(job_state_name(job->state)),
                           TEXT(cause_name(job->cause) ?: "")),
                      NULL);
    return !row || rows_count(row) > 0;
}

static bool agents_are_there(const Exam *exam, GError **error)
{
    for (guint i = 0; i < exam->subjects->len; i++) {
        g_autoptr(Link) link = nodes_link(exam->server->nodes, exam_subject(exam, i)->node, error);
        if (!link) {
            return false;
        }
    }
    return true;
}

Exam *job_exam_insist(Server *server, Job *job, bool containers, GError **error)
{
    for (int tries = 0;;) {
        g_autoptr(Exam) exam = exam_of_job(server, job, containers, error);
        if (!exam) {
            return NULL;
        }
        exam->is_wanted = exam_job_is_as_it_was;
        bool begins = exam_goes_on(exam) && agents_are_there(exam, &exam->interruption);
        if (begins && stages_run(exam, NULL)) {
            return g_steal_pointer(&exam);
        }
        tries += begins || !containers;
        if (tries == TRIES || error_code(exam->interruption) == ERROR_CONFLICT ||
            !examiners_pause(server->examiners, PAUSE_MS)) {
            g_propagate_error(error, g_steal_pointer(&exam->interruption));
            return NULL;
        }
    }
}

typedef struct {
    const Exam *exam;
    const char *occasion;
} Checkup;

static bool record_checkup(Txn *txn, void *data, GError **error)
{
    const Checkup *checkup = data;
    const Job *examined = checkup->exam->job;
    g_autoptr(Job) job = NULL;
    return job_load_attempt(txn->db, examined->id, examined->attempt, &job, error) &&
           sequel_record(txn, checkup->exam, job, checkup->occasion, error);
}

static Job *load_running(Server *server, int64_t id, GError **error)
{
    g_auto(DbReader) reader = db_read(server->readers, error);
    g_autoptr(Job) job = reader.db ? job_load(reader.db, id, error) : NULL;
    if (job && job->state != JOB_RUNNING) {
        error_set(error, ERROR_CONFLICT,
                  "job %" PRId64 " is not running; to check before a start, use --preflight", id);
        return NULL;
    }
    return g_steal_pointer(&job);
}

json_t *checks_run_on_job(Server *server, int64_t id, const char *by, GError **error)
{
    g_autofree char *name = g_strdup_printf("job %" PRId64, id);
    g_auto(ExamTurn) turn = exam_turn_take(server->examiners, name, error);
    g_autoptr(Job) job = turn.subject ? load_running(server, id, error) : NULL;
    g_autoptr(Exam) exam = job ? exam_of_job(server, job, true, error) : NULL;
    if (!exam) {
        return NULL;
    }
    exam->in_use = exam->light = true;
    exam->is_wanted = exam_job_is_as_it_was;
    g_autofree char *occasion = g_strconcat("asked for by ", by, NULL);
    return stages_run(exam, error) &&
                   writer_run(server->writer, record_checkup, &(Checkup){exam, occasion}, error)
               ? results_to_json(exam->results)
               : NULL;
}
