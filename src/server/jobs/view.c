#include "server/jobs/view.h"

#include "server/jobs/queue.h"

typedef enum {
    KEY_ID,
    KEY_NAME,
    KEY_USER,
    KEY_STATE,
    KEY_EXIT_CODE,
    KEY_ATTEMPT,
    KEY_REASON,
    KEY_CAUSE,
    KEY_WORKERS,
    KEY_GPUS,
    KEY_CPUS,
    KEY_MEMORY_BYTES,
    KEY_SIMULATED,
    KEY_SINGLE_USER,
    KEY_IMAGE,
    KEY_IMAGE_DIGEST,
    KEY_SPEC,
    KEY_SHARES,
    KEY_SUBMITTED_AT,
    KEY_STARTED_AT,
    KEY_FINISHED_AT,
    KEY_VERSION,
    KEY_COUNT,
} Key;

static const char *const key_names[KEY_COUNT] = {
    [KEY_ID] = "id",
    [KEY_NAME] = "name",
    [KEY_USER] = "user",
    [KEY_STATE] = "state",
    [KEY_EXIT_CODE] = "exit_code",
    [KEY_ATTEMPT] = "attempt",
    [KEY_REASON] = "reason",
    [KEY_CAUSE] = "cause",
    [KEY_WORKERS] = "workers",
    [KEY_GPUS] = "gpus",
    [KEY_CPUS] = "cpus",
    [KEY_MEMORY_BYTES] = "memory_bytes",
    [KEY_SIMULATED] = "simulated",
    [KEY_SINGLE_USER] = "single_user",
    [KEY_IMAGE] = "image",
    [KEY_IMAGE_DIGEST] = "image_digest",
    [KEY_SPEC] = "spec",
    [KEY_SHARES] = "shares",
    [KEY_SUBMITTED_AT] = "submitted_at",
    [KEY_STARTED_AT] = "started_at",
    [KEY_FINISHED_AT] = "finished_at",
    [KEY_VERSION] = "version",
};

bool job_keys_parse(const char *names, JobKeys *keys, GError **error)
{
    g_auto(GStrv) list = g_strsplit(names, ",", -1);
    JobKeys parsed = 0;
    for (char **name = list; *name; name++) {
        Key key = 0;
        while (key < KEY_COUNT && !g_str_equal(key_names[key], *name)) {
            key++;
        }
        if (key == KEY_COUNT) {
            return fail(error, ERROR_INVALID, "fields: a job has no key \"%.40s\"", *name);
        }
        parsed |= 1U << key;
    }
    *keys = parsed;
    return true;
}

/* Why a job waits changes with every other job, so it is worked out when asked and never stored. */
static json_t *reason_to_json(Server *server, const Job *job)
{
    if (job->state != JOB_PENDING) {
        return json_text(job->reason);
    }
    g_autofree char *reason = job_awaits_image(job)
                                  ? g_strconcat("waits for the image ", job->image, NULL)
                                  : queue_explain(server->queue, job->id);
    return json_text(reason);
}

static json_t *workers_to_json(const Job *job)
{
    if (!job->placement) {
        return json_array();
    }
    return json_pack("[{si ss so}]", "rank", 0, "node", job->placement->node, "gpus",
                     json_from_strv(job->placement->gpus));
}

static json_t *shares_to_json(Db *db, const Job *job, GError **error)
{
    g_autoptr(Rows) rows = db_query(db,
                                    "SELECT g.name, s.access FROM job_shares s"
                                    " JOIN user_groups g ON g.id = s.group_id"
                                    " WHERE s.job_id = $1 ORDER BY g.name",
                                    WITH(INT(job->id)), error);
    if (!rows) {
        return NULL;
    }
    json_t *shares = json_array();
    while (rows_next(rows)) {
        json_array_append_new(shares, json_pack("{ss ss}", "group", rows_text(rows, "name"),
                                                "access", rows_text(rows, "access")));
    }
    return shares;
}

static json_t *value_of(Server *server, Db *db, const Job *job, Key key, GError **error)
{
    switch (key) {
    case KEY_ID:
        return json_integer(job->id);
    case KEY_NAME:
        return json_text(job->name);
    case KEY_USER:
        return json_text(job->user);
    case KEY_STATE:
        return json_text(job_state_name(job->state));
    case KEY_EXIT_CODE:
        return job->exit_code == NO_EXIT_CODE ? json_null() : json_integer(job->exit_code);
    case KEY_ATTEMPT:
        return json_integer(job->attempt);
    case KEY_REASON:
        return reason_to_json(server, job);
    case KEY_CAUSE:
        return json_text(cause_name(job->cause));
    case KEY_WORKERS:
        return workers_to_json(job);
    case KEY_GPUS:
        return json_milli(job->resources.gpu_milli);
    case KEY_CPUS:
        return json_milli(job->resources.cpu_milli);
    case KEY_MEMORY_BYTES:
        return json_integer(job->resources.memory_bytes);
    case KEY_SIMULATED:
        return json_boolean(job->simulated);
    case KEY_SINGLE_USER:
        return json_boolean(job->single_user);
    case KEY_IMAGE:
        return json_text(job->image);
    case KEY_IMAGE_DIGEST:
        return json_text(job->image_digest);
    case KEY_SPEC:
        return json_loads(job->spec_json, 0, NULL) ?: json_object();
    case KEY_SHARES:
        return shares_to_json(db, job, error);
    case KEY_SUBMITTED_AT:
        return json_time(job->submitted_ms);
    case KEY_STARTED_AT:
        return json_time(job->started_ms);
    case KEY_FINISHED_AT:
        return json_time(job->finished_ms);
    case KEY_VERSION:
        return json_integer(job->version);
    case KEY_COUNT:
        break;
    }
    g_assert_not_reached();
}

json_t *job_to_json(Server *server, Db *db, const Job *job, JobKeys keys, GError **error)
{
    g_autoptr(json_t) json = json_object();
    for (Key key = 0; key < KEY_COUNT; key++) {
        if (!(keys & (1U << key))) {
            continue;
        }
        json_t *value = value_of(server, db, job, key, error);
        if (!value) {
            return NULL;
        }
        json_object_set_new_nocheck(json, key_names[key], value);
    }
    return g_steal_pointer(&json);
}

bool call_reply_job(Call *call, int status, const Job *job, GError **error)
{
    g_auto(DbReader) reader = db_read(call->server->readers, error);
    return reader.db &&
           call_reply(call, status, job_to_json(call->server, reader.db, job, JOB_ALL_KEYS, error));
}

Job *call_job(const Call *call, GError **error)
{
    g_auto(DbReader) reader = db_read(call->server->readers, error);
    return reader.db ? job_load(reader.db, call->id, error) : NULL;
}
