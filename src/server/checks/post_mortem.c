/* The checks between a suspicious end and its verdict. The attempt keeps its nodes and cards
 * meanwhile. A new server hears of the same end, and so begins them again. */
#include "server/checks/checks.h"
#include "server/checks/examiners.h"
#include "server/checks/job_exam.h"
#include "server/checks/sequel.h"
#include "server/checks/suspicion.h"
#include "server/datasets/inquest.h"
#include "server/jobs/lifecycle.h"

typedef struct {
    Job *job;
    Ending ending;
    bool was_supplied;
    char *suspicion;
    Exam *exam;
    GError *failure; /* Why there is no exam. */
} PostMortem;

static bool note_suspicion(Txn *txn, Job *job, const char *why, GError **error)
{
    g_free(job->checks.suspicion);
    job->checks.suspicion = g_strdup(why);
    return job_store_checks(txn, job, error);
}

bool checks_suspect(Txn *txn, Job *job, const char *why, GError **error)
{
    if (job->checks.suspicion) {
        return true;
    }
    g_autofree char *message =
        g_strconcat("its hardware is to be checked before the command runs again: ", why, NULL);
    return note_suspicion(txn, job, why, error) &&
           job_record(txn, job, "check", CAUSE_NONE, message, error);
}

bool checks_drop_suspicion(Txn *txn, Job *job, GError **error)
{
    return !job->checks.suspicion || note_suspicion(txn, job, NULL, error);
}

/* That replaces the attempt's own failure as the cause of its end. */
static bool blame_hardware(Txn *txn, const PostMortem *post_mortem, Job *job, GError **error)
{
    g_autofree char *reason = sequel_count_failure(txn, post_mortem->exam, job, error);
    int64_t started_ms = post_mortem->ending.started_ms;
    return reason && (!started_ms || job_mark_running(txn, job, started_ms, error)) &&
           (!job_can_break(job) || job_stop(txn, job, CAUSE_CHECK_FAILED, reason, 0, error));
}

static bool conclude(Txn *txn, void *data, GError **error)
{
    PostMortem *post_mortem = data;
    const Exam *exam = post_mortem->exam;
    g_autoptr(Job) job = NULL;
    if (!job_load_attempt(txn->db, post_mortem->job->id, post_mortem->job->attempt, &job, error)) {
        return false;
    }
    if (!job) {
        return true;
    }
    if (!exam) {
        g_autofree char *message = g_strconcat(
            "after the failure: the checks were broken off: ", post_mortem->failure->message, NULL);
        return note_suspicion(txn, job, post_mortem->suspicion, error) &&
               job_record(txn, job, "check", CAUSE_NONE, message, error);
    }
    const Result *culprit = results_gravest(exam->results);
    bool is_the_hardwares = culprit && culprit->blame == BLAME_HARDWARE;
    /* Lesser evidence is left for the next attempt's preflight to weigh. */
    if (!note_suspicion(txn, job, culprit && !is_the_hardwares ? post_mortem->suspicion : NULL,
                        error) ||
        !sequel_record(txn, exam, job, "after the failure", error)) {
        return false;
    }
    return !is_the_hardwares || blame_hardware(txn, post_mortem, job, error);
}

static void post_mortem_free(PostMortem *post_mortem)
{
    job_unref(post_mortem->job);
    ending_clear(&post_mortem->ending);
    g_free(post_mortem->suspicion);
    g_clear_pointer(&post_mortem->exam, exam_free);
    g_clear_error(&post_mortem->failure);
    g_free(post_mortem);
}

static bool reload(Txn *txn, void *data, GError **error)
{
    PostMortem *post_mortem = data;
    Job *job = job_load(txn->db, post_mortem->job->id, error);
    if (job) {
        job_unref(post_mortem->job);
        post_mortem->job = job;
    }
    return job;
}

static void hold(Server *server, void *data)
{
    PostMortem *post_mortem = data;
    /* What the runner has reported of the job may have yet to be committed. */
    writer_run(server->writer, reload, post_mortem, NULL);
    post_mortem->exam = job_exam_insist(server, post_mortem->job, false, &post_mortem->failure);
    if (!examiners_are_stopping(server->examiners)) {
        writer_run(server->writer, conclude, post_mortem, NULL);
        inquest_into_end(server->inquests, post_mortem->job, &post_mortem->ending,
                         post_mortem->was_supplied);
    }
    post_mortem_free(post_mortem);
}

bool checks_take_end(Server *server, Job *job, const Ending *ending, bool was_supplied)
{
    Verdict verdict = verdict_for(job, ending);
    g_autofree char *message G_GNUC_UNUSED = verdict.message;
    const char *suspicion = suspicion_of(job, &verdict);
    if (!suspicion) {
        return false;
    }
    PostMortem *post_mortem = g_new(PostMortem, 1);
    *post_mortem =
        (PostMortem){job_ref(job), ending_copy(ending), was_supplied, g_strdup(suspicion)};
    examiners_add(server->examiners, hold, post_mortem);
    return true;
}
