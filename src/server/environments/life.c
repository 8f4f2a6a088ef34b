#include "server/environments/life.h"

#include "base/error.h"
#include "server/environments/layers.h"
#include "server/environments/settings.h"
#include "server/jobs/lifecycle.h"
#include "server/jobs/submission.h"
#include "server/site/janitor.h"

#include <inttypes.h>

bool environment_is_wanted(const Environment *environment)
{
    return environment->job->state < JOB_STOPPING;
}

static bool list_unfinished_jobs(Db *db, const Environment *environment, GArray *ids,
                                 GError **error)
{
    g_autoptr(Rows) rows = db_query(db,
                                    "SELECT id FROM jobs WHERE environment_id = $1"
                                    " AND state IN ('pending', 'starting', 'running', 'stopping')",
                                    WITH(INT(environment->id)), error);
    while (rows && rows_next(rows)) {
        int64_t id = rows_integer(rows, "id");
        g_array_append_val(ids, id);
    }
    return rows;
}

static bool submit(Txn *txn, Environment *environment, const Document *source, bool for_real,
                   GError **error)
{
    Actor owner;
    g_autoptr(Job) model = NULL;
    if (!environment_owner(txn->db, environment, &owner, error) ||
        !job_find(txn->db, environment->image_job_id, &model, error)) {
        return false;
    }
    g_auto(Submission) submission = {
        .server = txn->context,
        .owner = &owner,
        .spec = settings_to_job_spec(environment->spec, environment->name, error),
        .source = source,
        .image_of = model,
        .environment_id = environment->id,
    };
    if (!submission.spec ||
        !list_unfinished_jobs(txn->db, environment, submission.spec->after[AFTER_ANY], error) ||
        !(for_real ? submission_store(txn, &submission, error)
                   : submission_rehearse(txn->db, &submission, error))) {
        return false;
    }
    environment->amounts = submission.job->request.each;
    g_free(environment->image);
    environment->image = g_strdup(submission.job->image);
    if (for_real) {
        g_clear_pointer(&environment->job, job_unref);
        environment->job = job_ref(submission.job);
    }
    return true;
}

bool environment_start(Txn *txn, Environment *environment, const Document *source, GError **error)
{
    if (!submit(txn, environment, source, true, error)) {
        return false;
    }
    environment->image_job_id = environment->job->id;
    environment->warning = WARNING_NONE;
    environment->stops_ms = environment->extended_ms = 0;
    return environment_store(txn, environment, error);
}

bool environment_vet(Txn *txn, Environment *environment, const Document *source, GError **error)
{
    return submit(txn, environment, source, false, error) &&
           environment_store(txn, environment, error);
}

bool environment_stop(Txn *txn, const Environment *environment, const char *reason, GError **error)
{
    const Server *server = txn->context;
    return job_stop(txn, environment->job, CAUSE_STOPPED, reason, server->config->stop_grace_s,
                    error);
}

bool environment_restart(Txn *txn, Environment *environment, const char *by, const Document *source,
                         GError **error)
{
    g_autofree char *reason = g_strconcat("restarted by ", by, NULL);
    return environment_stop(txn, environment, reason, error) &&
           environment_start(txn, environment, source, error);
}

bool environment_remove(Txn *txn, Environment *environment, bool purge, GError **error)
{
    g_autoptr(GArray) unfinished = g_array_new(false, false, sizeof(int64_t));
    if (!list_unfinished_jobs(txn->db, environment, unfinished, error)) {
        return false;
    }
    if (unfinished->len > 0) {
        return fail(error, ERROR_CONFLICT, "the environment %s has not stopped; stop it first",
                    environment->name);
    }
    g_autofree char *kept = g_strdup_printf(KEPT_LAYERS_OF "%" PRId64, environment->id);
    environment->removed_ms = environment->removed_ms ?: txn->now_ms;
    return environment_store(txn, environment, error) && janitor_discard(txn, kept, error) &&
           (!purge || (db_run(txn->db, "DELETE FROM environments WHERE id = $1",
                              WITH(INT(environment->id)), error) &&
                       layers_sweep(txn, NULL, error)));
}

bool environment_equip_job(Txn *txn, Job *job, GError **error)
{
    if (!job->environment_id) {
        return true;
    }
    g_autoptr(Environment) environment = environment_load(txn->db, job->environment_id, error);
    if (environment) {
        job->layer_id = environment->layer_id;
    }
    return environment;
}

bool environments_spare_job(Db *db, const Job *job, GError **error)
{
    g_autoptr(Rows) rows =
        db_query(db,
                 "SELECT name FROM environments WHERE removed_ms IS NULL AND (job_id = $1"
                 " OR image_job_id = $1"
                 " OR id IN (SELECT environment_id FROM environment_snapshots WHERE job_id = $1))",
                 WITH(INT(job->id)), error);
    return rows && (!rows_next(rows) || fail(error, ERROR_CONFLICT,
                                             "the environment %s needs job %" PRId64
                                             "; remove the environment with \"berth env rm\"",
                                             rows_text(rows, "name"), job->id));
}
