/* Submitting, cloning and dry runs. Everything that can be checked is checked in or before the one
 * change that stores the job, so a refusal leaves nothing behind. */
#include "base/clock.h"
#include "server/images/resolve.h"
#include "server/jobs/admission.h"
#include "server/jobs/dependencies.h"
#include "server/jobs/explanation.h"
#include "server/jobs/handlers.h"
#include "server/jobs/queue.h"
#include "server/jobs/view.h"
#include "server/secrets/vault.h"
#include "server/storage/snapshots.h"
#include "server/storage/workdir.h"

#include <inttypes.h>
#include <string.h>

enum {
    IDEMPOTENCY_KEY_MAX = 200
};

typedef struct {
    Call *call;
    JobSpec *spec;
    Job *original;    /* Of a clone. */
    bool keeps_image; /* The very one that the original ran on. */
    const char *idempotency_key;
    char *request_sha256;
    Job *job;
    char *fitted;
    bool repeated;
} Submission;

static void submission_clear(Submission *submission)
{
    g_clear_pointer(&submission->spec, job_spec_free);
    g_clear_pointer(&submission->original, job_unref);
    g_clear_pointer(&submission->job, job_unref);
    g_free(submission->request_sha256);
    g_free(submission->fitted);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Submission, submission_clear)

/* Names the key and its line. A thing that the spec names and that does not exist makes the spec
 * invalid; a 404 would say that the route's own subject is missing. */
static bool blame(const Submission *submission, const char *key, GError **error)
{
    if (error && error_code(*error) == ERROR_NOT_FOUND) {
        (*error)->code = ERROR_INVALID;
    }
    if (key) {
        fields_blame(submission->call->body, key, error);
    }
    return false;
}

static bool read_idempotency_key(Submission *submission, GError **error)
{
    const Call *call = submission->call;
    const char *key = http_request_header(call->http, "Idempotency-Key");
    if (!key) {
        return true;
    }
    if (!*key || strlen(key) > IDEMPOTENCY_KEY_MAX || !g_str_is_ascii(key)) {
        return fail(error, ERROR_INVALID, "Idempotency-Key: give 1 to %d ASCII characters",
                    IDEMPOTENCY_KEY_MAX);
    }
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
    g_checksum_update(checksum, (const guchar *)http_request_path(call->http), -1);
    g_checksum_update(checksum, call->received->data, call->received->len);
    submission->idempotency_key = key;
    submission->request_sha256 = g_strdup(g_checksum_get_string(checksum));
    return true;
}

static bool find_earlier(Db *db, Submission *submission, GError **error)
{
    if (!submission->idempotency_key) {
        return true;
    }
    g_autoptr(Rows) row = db_query(
        db, JOB_SELECT " WHERE j.user_id = $1 AND j.idempotency_key = $2",
        WITH(INT(submission->call->actor.user_id), TEXT(submission->idempotency_key)), error);
    if (!row || !rows_next(row)) {
        return row;
    }
    if (!g_str_equal(rows_text(row, "request_sha256"), submission->request_sha256)) {
        return fail(error, ERROR_CONFLICT,
                    "Idempotency-Key: it was used for a different request; make a new one");
    }
    submission->job = job_from_row(row);
    submission->repeated = true;
    return true;
}

static Job *draft_job(const Submission *submission)
{
    const Call *call = submission->call;
    const JobSpec *spec = submission->spec;
    g_autoptr(json_t) spec_json = job_spec_to_json(spec);
    Job *job = job_new();
    job->user_id = call->actor.user_id;
    job->user = g_strdup(call->actor.name);
    job->identity = (Uid){call->actor.uid, call->actor.gid};
    job->name = spec->name ? g_strdup(spec->name) : job_spec_default_name(spec);
    job->spec_json = json_encode(spec_json);
    job->framework = spec->framework;
    job->snapshot = g_strdup(spec->snapshot);
    job->retries_left = spec->retries;
    job->simulated = call->server->config->simulation.enabled;
    job->single_user = server_is_single_user(call->server);
    return job;
}

static bool choose_image(Db *db, const Submission *submission, Job *job, GError **error)
{
    const Call *call = submission->call;
    const Job *original = submission->original;
    if (submission->keeps_image && original->image_digest) {
        job->image = g_strdup(original->image);
        job->image_digest = g_strdup(original->image_digest);
        return true;
    }
    return image_resolve(call->server, db, &call->actor, submission->spec->image, &job->image,
                         &job->image_digest, error);
}

static bool claim_code(Db *db, const Submission *submission, const Job *job, GError **error)
{
    bool inherited =
        submission->original && g_strcmp0(submission->original->snapshot, job->snapshot) == 0;
    if (!job->snapshot || inherited) {
        return true;
    }
    g_autoptr(Rows) snapshot = snapshot_find(db, job->user_id, job->snapshot, error);
    return snapshot;
}

static bool check_secrets(Db *db, const Submission *submission, GError **error)
{
    const Call *call = submission->call;
    for (char **name = submission->spec->secrets; *name; name++) {
        g_autofree char *value =
            vault_get(call->server->vault, db, call->actor.user_id, *name, error);
        if (!value) {
            return false;
        }
    }
    return true;
}

/* Makes submission->job, which has no id yet. */
static bool admit(Db *db, bool in_change, Submission *submission, GError **error)
{
    const Call *call = submission->call;
    Job *job = submission->job = draft_job(submission);
    Admission admission = {call->server, db, in_change};
    bool admitted = admission_of_new_job(&admission, &call->actor, submission->spec, job, error);
    submission->fitted = admission.fitted;
    return (admitted || blame(submission, admission.key, error)) &&
           (choose_image(db, submission, job, error) || blame(submission, "image", error)) &&
           (claim_code(db, submission, job, error) || blame(submission, "snapshot", error)) &&
           (check_secrets(db, submission, error) || blame(submission, "secret", error));
}

static bool insert(Txn *txn, const Submission *submission, GError **error)
{
    Job *job = submission->job;
    if (!job_insert(txn, job, submission->idempotency_key, submission->request_sha256, error)) {
        return false;
    }
    queue_expect(txn, job);
    g_autofree char *fitted = submission->fitted ? g_strconcat("shrunk to ", submission->fitted,
                                                               ", the largest that can run", NULL)
                                                 : NULL;
    return (!fitted || job_record(txn, job, "fitted", CAUSE_NONE, fitted, error)) &&
           dependencies_add(txn, job, submission->spec, error);
}

static bool store(Txn *txn, void *data, GError **error)
{
    Submission *submission = data;
    if (!find_earlier(txn->db, submission, error) || submission->repeated) {
        return submission->repeated;
    }
    /* While the original exists, so do its code and its image. */
    g_autoptr(Job) original =
        submission->original ? job_load(txn->db, submission->original->id, error) : NULL;
    if (submission->original && !original) {
        return false;
    }
    return admit(txn->db, true, submission, error) && insert(txn, submission, error);
}

/* A share may be on slow storage, so this is kept off the writer thread. */
static bool check_workdir(const Submission *submission, GError **error)
{
    const Call *call = submission->call;
    JobSpec *spec = submission->spec;
    return !spec->workdir ||
           workdir_check(call->server, (Uid){call->actor.uid, call->actor.gid}, &spec->workdir,
                         error) ||
           blame(submission, "workdir", error);
}

static bool read_spec(const Submission *submission, GError **error)
{
    return job_spec_apply(submission->spec, submission->call->body, error) &&
           job_spec_check(submission->spec, error) && check_workdir(submission, error);
}

static bool submit(Submission *submission, GError **error)
{
    Call *call = submission->call;
    return read_spec(submission, error) && read_idempotency_key(submission, error) &&
           writer_run(call->server->writer, store, submission, error) &&
           call_reply_job(call, submission->repeated ? 200 : 201, submission->job, error);
}

bool submit_job(Call *call, GError **error)
{
    g_auto(Submission) submission = {.call = call, .spec = job_spec_new()};
    return submit(&submission, error);
}

/* Refuses a dependency that could not be met, since the job would fail at once. */
static bool find_awaited(Db *db, const Submission *submission, GError **error)
{
    for (After after = 0; after < AFTER_COUNT; after++) {
        const GArray *ids = submission->spec->after[after];
        for (guint i = 0; i < ids->len; i++) {
            g_autoptr(Job) other = job_load(db, g_array_index(ids, int64_t, i), error);
            if (!other) {
                return false;
            }
            if (!job_state_is_finished(other->state)) {
                submission->job->awaited_job = other->id;
            } else if (after == (other->state == JOB_SUCCEEDED ? AFTER_FAILURE : AFTER_SUCCESS)) {
                return fail(error, ERROR_CONFLICT, "%s: job %" PRId64 " has already %s",
                            after_key(after), other->id, job_state_name(other->state));
            }
        }
    }
    return true;
}

static bool rehearse(Submission *submission, GError **error)
{
    g_auto(DbReader) reader = db_read(submission->call->server->readers, error);
    return reader.db && admit(reader.db, false, submission, error) &&
           find_awaited(reader.db, submission, error);
}

bool try_job(Call *call, GError **error)
{
    g_auto(Submission) submission = {.call = call, .spec = job_spec_new()};
    if (!read_spec(&submission, error) || !rehearse(&submission, error)) {
        return false;
    }
    submission.job->queued_ms = clock_now_ms();
    json_t *explanation = job_explain(call, submission.job, error);
    json_object_set_new(explanation, "fitted", json_text(submission.fitted));
    return call_reply(call, 200, explanation);
}

/* When the original could start was its own affair, and so was its group if it is another's. */
static JobSpec *inherit_spec(const Job *original, const Actor *actor, GError **error)
{
    JobSpec *spec = job_spec_as_given(original, error);
    if (!spec) {
        return NULL;
    }
    for (After after = 0; after < AFTER_COUNT; after++) {
        g_array_set_size(spec->after[after], 0);
    }
    g_clear_pointer(&spec->begin, g_free);
    if (original->user_id != actor->user_id) {
        g_clear_pointer(&spec->group, g_free);
        g_clear_pointer(&spec->priority, g_free);
    }
    return spec;
}

bool clone_job(Call *call, GError **error)
{
    bool replaces = false;
    if (!call_query_bool(call, "replace", &replaces, error)) {
        return false;
    }
    g_auto(Submission) submission = {.call = call, .original = call_job(call, error)};
    g_autoptr(JobSpec) inherited =
        submission.original ? inherit_spec(submission.original, &call->actor, error) : NULL;
    if (!inherited) {
        return false;
    }
    const char *image = json_get_text(call->body->root, "image");
    submission.keeps_image = replaces ? g_strcmp0(image, inherited->image) == 0 : !image;
    submission.spec = replaces ? job_spec_new() : g_steal_pointer(&inherited);
    return submit(&submission, error);
}
