#include "server/environments/environment.h"

#include "base/error.h"
#include "server/accounts/tokens.h"
#include "server/live/live.h"

#include <inttypes.h>
#include <string.h>

static const char *const warning_names[] = {[WARNING_IDLE] = "idle", [WARNING_AGE] = "age"};

const char *warning_name(Warning warning)
{
    return warning_names[warning];
}

static Warning warning_parse(const char *name)
{
    Warning warning = WARNING_AGE;
    while (warning > WARNING_NONE && g_strcmp0(warning_names[warning], name) != 0) {
        warning--;
    }
    return warning;
}

void environment_free(Environment *environment)
{
    g_free(environment->user);
    g_free(environment->name);
    g_free(environment->image);
    g_free(environment->save_problem);
    json_decref(environment->spec);
    g_clear_pointer(&environment->job, job_unref);
    g_free(environment);
}

Environment *environment_from_row(Db *db, Rows *row, GError **error)
{
    Job *job = job_load(db, rows_integer(row, "job_id"), error);
    if (!job) {
        return NULL;
    }
    Environment *environment = g_new(Environment, 1);
    *environment = (Environment){
        .id = rows_integer(row, "id"),
        .user_id = rows_integer(row, "user_id"),
        .user = g_strdup(rows_text(row, "user_name")),
        .name = g_strdup(rows_text(row, "name")),
        .created_ms = rows_integer(row, "created_ms"),
        .removed_ms = rows_integer(row, "removed_ms"),
        .spec = json_loads(rows_text(row, "spec"), 0, NULL),
        .amounts.gpu_milli = rows_integer(row, "gpu_milli"),
        .amounts.cpu_milli = rows_integer(row, "cpu_milli"),
        .amounts.memory_bytes = rows_integer(row, "memory_bytes"),
        .image = g_strdup(rows_text(row, "image")),
        .image_job_id = rows_integer(row, "image_job_id"),
        .job = job,
        .layer_id = rows_integer(row, "layer_id"),
        .first_job_id = rows_integer(row, "first_job_id"),
        .saved_ms = rows_integer(row, "saved_ms"),
        .save_problem = g_strdup(rows_text(row, "save_problem")),
        .extended_ms = rows_integer(row, "extended_ms"),
        .warning = warning_parse(rows_text(row, "warning")),
        .stops_ms = rows_integer(row, "stops_ms"),
    };
    return environment;
}

Environment *environment_load(Db *db, int64_t id, GError **error)
{
    g_autoptr(Rows) row = db_query_one(db, ENVIRONMENT_SELECT " WHERE e.id = $1", WITH(INT(id)),
                                       error, "there is no environment %" PRId64, id);
    return row ? environment_from_row(db, row, error) : NULL;
}

static Environment *find(Db *db, const Actor *actor, const char *name, bool or_removed,
                         GError **error)
{
    const char *slash = strchr(name, '/');
    g_autofree char *user = slash ? g_strndup(name, slash - name) : g_strdup(actor->name);
    g_autoptr(Rows) row = db_query_one(
        db,
        ENVIRONMENT_SELECT " WHERE u.name = $1 AND e.name = $2 AND (u.id = $3 OR $4 = 1)"
                           " AND (e.removed_ms IS NULL OR $5 = 1) ORDER BY e.id DESC LIMIT 1",
        WITH(TEXT(user), TEXT(slash ? slash + 1 : name), INT(actor->user_id),
             INT(actor->administrator), INT(or_removed)),
        error, "there is no environment \"%.100s\"; see \"berth env ls\"", name);
    return row ? environment_from_row(db, row, error) : NULL;
}

Environment *environment_find(Db *db, const Actor *actor, const char *name, GError **error)
{
    return find(db, actor, name, false, error);
}

Environment *environment_find_past(Db *db, const Actor *actor, const char *name, GError **error)
{
    return find(db, actor, name, true, error);
}

bool environment_store(Txn *txn, const Environment *environment, GError **error)
{
    const Environment *e = environment;
    g_autofree char *spec = json_encode(e->spec);
    live_announce_after_commit(txn, TOPIC_JOBS);
    return db_run(
        txn->db,
        "INSERT INTO environments (id, user_id, name, created_ms, removed_ms, spec, image,"
        " gpu_milli, cpu_milli, memory_bytes, job_id, image_job_id, layer_id, first_job_id,"
        " saved_ms, save_problem, extended_ms, warning, stops_ms)"
        " VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17, $18,"
        " $19) ON CONFLICT (id) DO UPDATE SET removed_ms = $5, spec = $6, image = $7,"
        " gpu_milli = $8, cpu_milli = $9, memory_bytes = $10, job_id = $11, image_job_id = $12,"
        " layer_id = $13, first_job_id = $14, saved_ms = $15, save_problem = $16,"
        " extended_ms = $17, warning = $18, stops_ms = $19",
        WITH(INT(e->id), INT(e->user_id), TEXT(e->name), INT(e->created_ms),
             INT_IF(e->removed_ms, e->removed_ms), TEXT(spec), TEXT(e->image),
             INT(e->amounts.gpu_milli), INT(e->amounts.cpu_milli), INT(e->amounts.memory_bytes),
             INT(e->job->id), INT_IF(e->image_job_id, e->image_job_id),
             INT_IF(e->layer_id, e->layer_id), INT(e->first_job_id), INT(e->saved_ms),
             TEXT(e->save_problem), INT(e->extended_ms), TEXT(warning_name(e->warning)),
             INT(e->stops_ms)),
        error);
}

bool environment_owner(Db *db, const Environment *environment, Actor *owner, GError **error)
{
    return actor_for_owner(db, environment->user_id, owner, error);
}
