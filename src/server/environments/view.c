#include "server/environments/view.h"

#include "server/environments/settings.h"
#include "server/jobs/explanation.h"
#include "server/monitor/monitor.h"

static json_t *snapshots_to_json(Db *db, const Environment *environment, GError **error)
{
    g_autoptr(Rows) rows =
        db_query(db,
                 "SELECT s.id, s.name, s.created_ms, j.image, l.size_bytes"
                 " FROM environment_snapshots s JOIN jobs j ON j.id = s.job_id"
                 " LEFT JOIN layers l ON l.id = s.layer_id WHERE s.environment_id = $1"
                 " ORDER BY s.id",
                 WITH(INT(environment->id)), error);
    json_t *snapshots = rows ? json_array() : NULL;
    while (rows && rows_next(rows)) {
        json_array_append_new(
            snapshots, json_pack("{sI ss ss sI so}", "id", (json_int_t)rows_integer(rows, "id"),
                                 "name", rows_text(rows, "name"), "image", rows_text(rows, "image"),
                                 "size_bytes", (json_int_t)rows_integer(rows, "size_bytes"),
                                 "created_at", json_time(rows_integer(rows, "created_ms"))));
    }
    return snapshots;
}

static void put(json_t *json, const char *key, json_t *value)
{
    json_object_set_new(json, key, value);
}

/* What it has now; or, once its job has ended, what the next will ask for. */
static void add_terms(json_t *json, const Environment *environment)
{
    const Job *job = environment->job;
    bool ended = job_state_is_finished(job->state);
    const Resources amounts = ended ? environment->amounts : job->request.each;
    g_autoptr(json_t) in_force = settings_of_job_spec(job->spec_json);
    put(json, "spec", json_incref(environment->spec));
    put(json, "needs_restart", json_boolean(!ended && !json_equal(in_force, environment->spec)));
    put(json, "image", json_text(ended ? environment->image : job->image));
    put(json, "gpus", json_milli(amounts.gpu_milli));
    put(json, "cpus", json_milli(amounts.cpu_milli));
    put(json, "memory_bytes", json_integer(amounts.memory_bytes));
}

static void add_state(json_t *json, Server *server, const Environment *environment)
{
    const Job *job = environment->job;
    bool running = job->state == JOB_RUNNING;
    g_autofree char *waiting = job->state == JOB_PENDING ? job_waiting_reason(server, job) : NULL;
    put(json, "job", json_integer(job->id));
    put(json, "state", json_text(job_state_name(job->state)));
    put(json, "reason", json_text(waiting ?: job->reason));
    put(json, "node",
        json_text(job_state_is_active(job->state) ? job->placement->workers[0].node : NULL));
    put(json, "usage", monitor_usage(server->monitor, job->id));
    put(json, "simulated", json_boolean(job->simulated));
    put(json, "started_at", json_time(job->started_ms));
    put(json, "finished_at", json_time(job->finished_ms));
    put(json, "warning", json_text(running ? warning_name(environment->warning) : NULL));
    put(json, "stops_at", json_time(running ? environment->stops_ms : 0));
    put(json, "extended_until", json_time(running ? environment->extended_ms : 0));
}

json_t *environment_to_json(Server *server, Db *db, const Environment *environment, GError **error)
{
    g_autoptr(Rows) layer = db_query(db, "SELECT size_bytes FROM layers WHERE id = $1",
                                     WITH(INT(environment->layer_id)), error);
    json_t *snapshots = layer ? snapshots_to_json(db, environment, error) : NULL;
    if (!snapshots) {
        return NULL;
    }
    json_t *json = json_pack("{sI ss ss}", "id", (json_int_t)environment->id, "name",
                             environment->name, "user", environment->user);
    add_state(json, server, environment);
    add_terms(json, environment);
    put(json, "saved_at", json_time(environment->saved_ms));
    put(json, "saved_bytes",
        json_integer_or_null(rows_next(layer) ? rows_integer(layer, "size_bytes") : 0));
    put(json, "save_problem", json_text(environment->save_problem));
    put(json, "snapshots", snapshots);
    put(json, "created_at", json_time(environment->created_ms));
    put(json, "removed_at", json_time(environment->removed_ms));
    return json;
}
