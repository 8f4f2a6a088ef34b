#include "server/environments/origin.h"

#include "server/environments/environment.h"
#include "server/environments/keeping.h"
#include "server/environments/settings.h"

#include <string.h>

static Environment *find_environment(Server *server, const Actor *actor, const char *name,
                                     GError **error)
{
    g_auto(DbReader) reader = db_read(server->readers, error);
    return reader.db ? environment_find_past(reader.db, actor, name, error) : NULL;
}

bool origin_bring_up_to_date(Server *server, const Actor *actor, const char *name, GError **error)
{
    if (strchr(name, '@')) {
        return true;
    }
    g_autoptr(Environment) environment = find_environment(server, actor, name, error);
    return environment && keeping_save_now(server, environment, error);
}

static bool take_snapshot(Db *db, const Environment *environment, const char *name, Origin *origin,
                          GError **error)
{
    g_autoptr(Rows) row = db_query_one(
        db, "SELECT * FROM environment_snapshots WHERE environment_id = $1 AND name = $2",
        WITH(INT(environment->id), TEXT(name)), error,
        "the environment %s has no snapshot \"%.100s\"; \"berth env show\" lists them",
        environment->name, name);
    if (!row || !(origin->image_of = job_load(db, rows_integer(row, "job_id"), error))) {
        return false;
    }
    origin->settings = settings_of_job_spec(origin->image_of->spec_json);
    origin->layer_id = rows_integer(row, "layer_id");
    origin->saved_ms = rows_integer(row, "created_ms");
    return true;
}

bool origin_find(Db *db, const Actor *actor, const char *name, Origin *origin, GError **error)
{
    g_auto(GStrv) parts = g_strsplit(name, "@", 2);
    g_autoptr(Environment) environment = environment_find_past(db, actor, parts[0] ?: "", error);
    if (!environment) {
        return false;
    }
    origin->environment_id = environment->id;
    if (parts[1]) {
        return take_snapshot(db, environment, parts[1], origin, error);
    }
    origin->settings = json_incref(environment->spec);
    origin->layer_id = environment->layer_id;
    origin->saved_ms = environment->saved_ms;
    return job_find(db, environment->image_job_id, &origin->image_of, error);
}

void origin_lend(const Origin *origin, Submission *submission)
{
    JobSpec *spec = submission->spec;
    g_free(spec->image);
    spec->image = g_strdup(json_get_text(origin->settings, "image"));
    json_object_update_missing(spec->env, json_object_get(origin->settings, "env"));
    submission->image_of = origin->image_of;
    submission->layer_id = origin->layer_id;
}

void origin_clear(Origin *origin)
{
    json_decref(origin->settings);
    g_clear_pointer(&origin->image_of, job_unref);
}
