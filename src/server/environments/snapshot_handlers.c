/* Snapshots: an environment's image and layer as they once were, under a name. */
#include "server/environments/calls.h"
#include "server/environments/handlers.h"
#include "server/environments/keeping.h"
#include "server/environments/layers.h"
#include "server/environments/life.h"
#include "server/environments/origin.h"
#include "server/environments/settings.h"
#include "server/live/live.h"

#define UNDO_SNAPSHOT "before-restore"

enum {
    SNAPSHOTS_MAX = 20
};

static bool save_now(const Call *call, GError **error)
{
    if (server_is_single_user(call->server)) {
        return fail(error, ERROR_INVALID,
                    "this server is in single-user mode, where an environment has no files of its "
                    "own to keep; \"berth doctor\" says why");
    }
    g_autoptr(Environment) environment = call_environment(call, error);
    return environment && keeping_save_now(call->server, environment, error);
}

static bool add_snapshot(Txn *txn, const Environment *environment, const char *name, GError **error)
{
    int64_t id = 0;
    live_announce_after_commit(txn, TOPIC_JOBS);
    return db_next_id(txn->db, "environment_snapshot", &id, error) &&
           db_run(txn->db,
                  "INSERT INTO environment_snapshots (id, environment_id, name, job_id, layer_id,"
                  " created_ms) VALUES ($1, $2, $3, $4, $5, $6)",
                  WITH(INT(id), INT(environment->id), TEXT(name),
                       INT(environment->image_job_id ?: environment->job->id),
                       INT_IF(environment->layer_id, environment->layer_id), INT(txn->now_ms)),
                  error);
}

static bool snapshot(Txn *txn, Environment *environment, Call *call G_GNUC_UNUSED, void *given,
                     GError **error)
{
    g_autoptr(GDateTime) now = g_date_time_new_from_unix_utc(txn->now_ms / 1000);
    g_autofree char *name = g_strdup(given) ?: g_date_time_format(now, "%Y%m%d-%H%M%S");
    g_autoptr(Rows) others =
        db_query(txn->db, "SELECT name FROM environment_snapshots WHERE environment_id = $1",
                 WITH(INT(environment->id)), error);
    while (others && rows_next(others)) {
        if (g_str_equal(rows_text(others, "name"), name)) {
            return fail(error, ERROR_CONFLICT, "%s@%s exists; choose another name, or remove it",
                        environment->name, name);
        }
    }
    return others &&
           (rows_count(others) < SNAPSHOTS_MAX ||
            fail(error, ERROR_CONFLICT,
                 "%s has its limit of %d snapshots; remove one with \"berth env rm %s@NAME\"",
                 environment->name, SNAPSHOTS_MAX, environment->name)) &&
           add_snapshot(txn, environment, name, error);
}

bool snapshot_environment(Call *call, GError **error)
{
    static const Field fields[] = {{"name", field_environment_name, 0}, {0}};
    g_autofree char *name = NULL;
    return fields_read(fields, call->body, &name, error) && save_now(call, error) &&
           call_change_environment(call, snapshot, name, error);
}

static bool keep_for_undo(Txn *txn, const Environment *environment, GError **error)
{
    return db_run(txn->db,
                  "DELETE FROM environment_snapshots WHERE environment_id = $1 AND name = $2",
                  WITH(INT(environment->id), TEXT(UNDO_SNAPSHOT)), error) &&
           add_snapshot(txn, environment, UNDO_SNAPSHOT, error);
}

static bool restore(Txn *txn, Environment *environment, Call *call, void *name, GError **error)
{
    g_autofree char *full_name = g_strconcat(call->name, "@", name, NULL);
    g_auto(Origin) origin = {0};
    if (!origin_find(txn->db, &call->actor, full_name, &origin, error) ||
        !keep_for_undo(txn, environment, error)) {
        return false;
    }
    json_object_del(environment->spec, "image");
    json_object_set(environment->spec, "image", json_object_get(origin.settings, "image"));
    environment->image_job_id = origin.image_of->id;
    environment->layer_id = origin.layer_id;
    environment->first_job_id = environment->job->id + 1;
    environment->saved_ms = txn->now_ms;
    g_clear_pointer(&environment->save_problem, g_free);
    return (environment_is_wanted(environment)
                ? environment_restart(txn, environment, call->actor.name, NULL, error)
                : environment_vet(txn, environment, NULL, error)) &&
           layers_sweep(txn, NULL, error);
}

bool restore_environment(Call *call, GError **error)
{
    static const Field fields[] = {
        {"snapshot", field_environment_name, 0, .required = true},
        {0},
    };
    g_autofree char *name = NULL;
    return fields_read(fields, call->body, &name, error) && save_now(call, error) &&
           call_change_environment(call, restore, name, error);
}

static bool remove_snapshot(Txn *txn, Environment *environment, Call *call,
                            void *data G_GNUC_UNUSED, GError **error)
{
    g_autoptr(Rows) gone = db_query_one(
        txn->db,
        "DELETE FROM environment_snapshots WHERE environment_id = $1 AND id = $2 RETURNING id",
        WITH(INT(environment->id), INT(call->id)), error, "%s has no such snapshot",
        environment->name);
    live_announce_after_commit(txn, TOPIC_JOBS);
    return gone && layers_sweep(txn, NULL, error);
}

bool remove_environment_snapshot(Call *call, GError **error)
{
    return call_change_environment(call, remove_snapshot, NULL, error);
}
