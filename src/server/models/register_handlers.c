/* Adding a version. Its files are in place before the one change that names them. */
#include "server/models/details.h"
#include "server/models/handlers.h"
#include "server/models/model.h"
#include "server/models/sources.h"
#include "server/sweeps/sweep.h"

#include <inttypes.h>

typedef struct {
    Details details;
    JobOutput output;
    char *sweep, *volume, *file_name;

    Call *call;
    ModelDraft *draft;
    json_t *lineage, *reported; /* The second has the job's own metrics. */
    NextVersion next;
} Registration;

static void registration_clear(Registration *registration)
{
    details_clear(&registration->details);
    g_free(registration->output.checkpoint);
    g_free(registration->output.path);
    g_free(registration->sweep);
    g_free(registration->volume);
    g_free(registration->file_name);
    g_clear_pointer(&registration->draft, model_draft_free);
    json_decref(registration->lineage);
    json_decref(registration->reported);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Registration, registration_clear)

static bool measure_room(const Server *server, Db *db, int64_t owner_id, int64_t *room_bytes,
                         GError **error)
{
    int64_t quota = server->config->model_quota_bytes;
    g_autoptr(Rows) kept =
        db_query_one(db,
                     "SELECT CAST(coalesce(sum(bytes), 0) AS BIGINT) AS bytes FROM model_versions v"
                     " JOIN artifacts a ON a.id = v.model_id WHERE a.user_id = $1",
                     WITH(INT(owner_id)), error, "nothing was counted");
    if (kept) {
        *room_bytes = quota ? MAX(quota - rows_integer(kept, "bytes"), 0) : G_MAXINT64;
    }
    return kept;
}

/* Refuses what it can before any file is copied. */
static bool foresee(const Call *call, int64_t *room_bytes, GError **error)
{
    NextVersion next;
    g_auto(DbReader) reader = db_read(call->server->readers, error);
    return reader.db &&
           artifact_foresee(reader.db, &call->actor, ARTIFACT_MODEL, call->name, &next, error) &&
           measure_room(call->server, reader.db, next.owner_id, room_bytes, error);
}

static bool insert(Txn *txn, void *data, GError **error)
{
    Registration *registration = data;
    const Call *call = registration->call;
    const ModelDraft *draft = registration->draft;
    NextVersion *next = &registration->next;
    int64_t id = 0, room_bytes = 0;
    if (!artifact_extend(txn, &call->actor, ARTIFACT_MODEL, call->name, next, error) ||
        !measure_room(call->server, txn->db, next->owner_id, &room_bytes, error) ||
        !db_next_id(txn->db, "model_version", &id, error)) {
        return false;
    }
    g_autofree char *lineage = json_encode(registration->lineage);
    g_autofree char *metrics = json_encode(registration->reported);
    return (draft->bytes <= room_bytes || model_fail_quota(call->server, error)) &&
           db_run(txn->db,
                  "INSERT INTO model_versions (id, model_id, number, folder, digest, files, bytes,"
                  " framework, metrics, lineage, created_by, created_ms)"
                  " VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12)",
                  WITH(INT(id), INT(next->artifact_id), INT(next->number), TEXT(draft->folder),
                       TEXT(draft->digest), INT(draft->contents->len), INT(draft->bytes),
                       TEXT(framework_guess(draft->contents)), TEXT(metrics), TEXT(lineage),
                       TEXT(call->actor.name), INT(txn->now_ms)),
                  error) &&
           details_store(txn, id, &registration->details, error);
}

static json_t *take_files(const Registration *registration, GError **error)
{
    const Call *call = registration->call;
    ModelDraft *draft = registration->draft;
    if (call->upload) {
        return model_take_from_upload(call, registration->file_name, draft, error);
    }
    return registration->volume ? model_take_from_volume(call, registration->volume, draft, error)
                                : model_take_from_job(call, &registration->output, draft,
                                                      registration->reported, error);
}

static bool enter(Registration *registration, GError **error)
{
    Call *call = registration->call;
    int64_t room_bytes = 0;
    registration->reported = json_object();
    if (!foresee(call, &room_bytes, error) ||
        !(registration->draft = model_draft_new(call->server, room_bytes, error)) ||
        !(registration->lineage = take_files(registration, error))) {
        return false;
    }
    if (registration->draft->contents->len == 0) {
        return fail(error, ERROR_INVALID, "there is no file there to make a model of");
    }
    if (!model_draft_seal(registration->draft, error)) {
        return false;
    }
    bool stored = writer_run(call->server->writer, insert, registration, error);
    registration->draft->fate = stored                                    ? DRAFT_NAMED
                                : error_code(*error) == ERROR_UNAVAILABLE ? DRAFT_IN_DOUBT
                                                                          : DRAFT_ABANDONED;
    g_autofree char *reference =
        g_strdup_printf("%s:%" PRId64, call->name, registration->next.number);
    return stored && call_reply_model_version(call, 201, reference, error);
}

static bool choose_best(Registration *registration, GError **error)
{
    const Call *call = registration->call;
    g_auto(DbReader) reader = db_read(call->server->readers, error);
    return reader.db && sweep_find_best_job(reader.db, &call->actor, registration->sweep,
                                            &registration->output.job_id, error);
}

#define SLOT(member) offsetof(Registration, member)

bool register_model(Call *call, GError **error)
{
    static const Field fields[] = {
        {"job", field_integer, SLOT(output.job_id), 1, G_MAXINT64},
        {"sweep", field_text, SLOT(sweep), 1, 100},
        {"checkpoint", field_text, SLOT(output.checkpoint), 1, 200},
        {"path", field_text, SLOT(output.path), 1, 4095},
        {"volume", field_text, SLOT(volume), 1, 4095},
        DETAIL_FIELDS,
        {0},
    };
    g_auto(Registration) registration = {.call = call};
    const JobOutput *output = &registration.output;
    if (!fields_read(fields, call->body, &registration, error)) {
        return false;
    }
    if ((output->job_id > 0) + (registration.sweep != NULL) + (registration.volume != NULL) != 1) {
        return fail(error, ERROR_INVALID, "give one of job, sweep and volume");
    }
    if (registration.volume && (output->checkpoint || output->path)) {
        return fail(error, ERROR_INVALID,
                    "path and checkpoint go with a job; write volume as VOLUME:PATH");
    }
    return (!registration.sweep || choose_best(&registration, error)) &&
           enter(&registration, error);
}

bool upload_model(Call *call, GError **error)
{
    static const Field fields[] = {
        {"file", field_text, SLOT(file_name), 1, 255},
        DETAIL_FIELDS,
        {0},
    };
    g_auto(Registration) registration = {.call = call};
    g_autoptr(json_t) query = json_object();
    for (const Field *field = fields; field->name; field++) {
        json_object_set_new(query, field->name, json_text(call_query(call, field->name)));
    }
    bool is_dry = false;
    if (!call_query_bool(call, "dry_run", &is_dry, error) ||
        !fields_read(fields, &(Document){.root = query}, &registration, error)) {
        return false;
    }
    return is_dry ? foresee(call, &(int64_t){0}, error) && call_reply_done(call)
                  : enter(&registration, error);
}
