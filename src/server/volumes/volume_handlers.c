/* Listing, showing and removing volumes. */
#include "base/clock.h"
#include "base/error.h"
#include "server/api/page.h"
#include "server/labelling/project.h"
#include "server/live/live.h"
#include "server/site/janitor.h"
#include "server/volumes/copies/depot.h"
#include "server/volumes/handlers.h"
#include "server/volumes/quota.h"
#include "server/volumes/surveyor.h"

#include <inttypes.h>

static const char *const access_names[] = {"none", "read", "write", "own"};

static void add_usage(json_t *json, const Server *server, const Volume *volume, Rows *row)
{
    Usage used = surveyor_usage(server->surveyor, volume);
    bool is_known = volume->folder;
    json_object_set_new(json, "used_bytes", is_known ? json_integer(used.bytes) : json_null());
    json_object_set_new(json, "used_files", is_known ? json_integer(used.files) : json_null());
    json_object_set_new(json, "max_bytes", json_integer_or_null(volume->quota.bytes));
    json_object_set_new(json, "max_files", json_integer_or_null(volume->quota.files));
    json_object_set_new(json, "over_quota", json_boolean(!quota_check_kept(volume, used, NULL)));
    json_object_set_new(json, "measured_at", json_time(rows_integer(row, "measured_ms")));
    json_object_set_new(json, "measure_problem", json_text(rows_text(row, "measure_problem")));
}

static void add_copying(json_t *json, const Server *server, const Volume *volume, Rows *row)
{
    json_object_set_new(json, "can_copy",
                        json_boolean(server->config->volume_copies && volume->folder));
    json_object_set_new(json, "copy_every_seconds",
                        json_integer_or_null(rows_integer(row, "copy_every_s")));
    json_object_set_new(json, "copy_keep",
                        json_integer(rows_integer(row, "copy_keep") ?: COPIES_KEPT_DEFAULT));
    json_object_set_new(json, "copied_at", json_time(rows_integer(row, "copied_ms")));
    json_object_set_new(json, "copy_problem", json_text(rows_text(row, "copy_problem")));
}

/* Only its owners see whom it is shared with. */
static json_t *volume_to_json(Db *db, Rows *row, void *data, GError **error)
{
    const Call *call = data;
    g_autoptr(Volume) volume = volume_from_row(call->server, row, &call->actor);
    json_t *shares = volume->access == VOLUME_OWN
                         ? shares_list(db, &volume_shares, volume->id, error)
                         : json_array();
    if (!shares) {
        return NULL;
    }
    const char *kind = volume->is_home ? "home" : volume->user_id ? "personal" : "group";
    bool shows_path = volume->is_placed || call->actor.administrator;
    g_autoptr(json_t) json = json_pack(
        "{ss ss ss? ss? ss ss so ss? ss? so so}", "name", volume->name, "kind", kind, "user",
        rows_text(row, "user_name"), "group", rows_text(row, "group_name"), "access",
        access_names[volume->access], "public", access_names[rows_integer(row, "public_level")],
        "shares", shares, "path", shows_path ? volume->folder : NULL, "claim", volume->claim, "gid",
        json_integer_or_null(volume->gid), "created_at", json_time(volume->created_ms));
    add_usage(json, call->server, volume, row);
    add_copying(json, call->server, volume, row);
    /* Everybody's home has the same name, and none can be removed. */
    json_t *projects = volume->access == VOLUME_OWN && !volume->is_home
                           ? projects_in_volume(db, volume->name, error)
                           : json_array();
    return json_object_set_new(json, "label_projects", projects) == 0 ? g_steal_pointer(&json)
                                                                      : NULL;
}

bool list_volumes(Call *call, GError **error)
{
    bool all = false;
    if (!call_query_bool(call, "all", &all, error)) {
        return false;
    }
    const Listing listing = {
        .key = PAGE_BY_NAME,
        .sql = "SELECT * FROM (" VOLUME_SELECT(
            "$3") ") AS listed"
                  " WHERE (level > 0 OR $4 = 1) AND name > $1 ORDER BY name LIMIT $2",
        .values = WITH(INT(call->actor.user_id), INT(all && call->actor.administrator)),
        .to_json = volume_to_json,
        .data = call,
    };
    return call_reply_page(call, &listing, error);
}

bool call_reply_volume(Call *call, int status, const char *name, GError **error)
{
    g_auto(DbReader) reader = db_read(call->server->readers, error);
    g_autoptr(Volume) volume =
        reader.db ? volume_find(call->server, reader.db, &call->actor, name, VOLUME_READ, error)
                  : NULL;
    g_autoptr(Rows) row =
        volume ? db_query_one(reader.db, VOLUME_SELECT("$2") " WHERE v.id = $1",
                              WITH(INT(volume->id), INT(call->actor.user_id)), error, "it has gone")
               : NULL;
    return row && call_reply(call, status, volume_to_json(reader.db, row, call, error));
}

bool get_volume(Call *call, GError **error)
{
    g_autoptr(Volume) volume =
        volume_look_up(call->server, &call->actor, call->name, VOLUME_READ, error);
    if (volume) {
        surveyor_settle(call->server->surveyor, volume, SETTLE_PATIENCE_MS);
    }
    return volume && call_reply_volume(call, 200, call->name, error);
}

bool measure_volume(Call *call, GError **error)
{
    int64_t deadline_ms = 0;
    g_autoptr(Volume) volume =
        volume_look_up(call->server, &call->actor, call->name, VOLUME_WRITE, error);
    if (!volume || !volume_require_folder(volume, error) ||
        !call_deadline(call, &deadline_ms, error)) {
        return false;
    }
    bool done = surveyor_measure(call->server->surveyor, volume->id, deadline_ms);
    return call_reply_volume(call, done ? 200 : 202, call->name, error);
}

typedef struct {
    const Volume *volume;
    bool by_force;
} Removal;

static bool check_unused(Db *db, const Removal *removal, GError **error)
{
    const Volume *volume = removal->volume;
    g_autoptr(Rows) uses = db_query_one(
        db,
        "SELECT (SELECT min(job_id) FROM volume_mounts WHERE volume_id = $1) AS job,"
        " (SELECT min(id) FROM volume_tasks WHERE volume_id = $1 AND state = 'waiting') AS task,"
        " (SELECT count(*) FROM volume_copies WHERE volume_id = $1) AS copies",
        WITH(INT(volume->id)), error, "nothing was counted");
    if (!uses) {
        return false;
    }
    if (!rows_is_null(uses, "job")) {
        return fail(error, ERROR_CONFLICT, "job %" PRId64 " has volume %s mounted; stop it first",
                    rows_integer(uses, "job"), volume->name);
    }
    if (!rows_is_null(uses, "task")) {
        return fail(error, ERROR_CONFLICT,
                    "task %" PRId64 " is at work on volume %s; wait for it, or cancel it",
                    rows_integer(uses, "task"), volume->name);
    }
    return removal->by_force || rows_integer(uses, "copies") == 0 ||
           fail(error, ERROR_CONFLICT, "volume %s has copies; with --force they are deleted too",
                volume->name);
}

static bool delete_volume(Txn *txn, void *data, GError **error)
{
    const Removal *removal = data;
    const Volume *volume = removal->volume;
    g_autofree char *copies = depot_path(txn->context, volume);
    live_announce_after_commit(txn, TOPIC_VOLUMES);
    return check_unused(txn->db, removal, error) &&
           (volume->is_placed || janitor_discard(txn, volume->folder, error)) &&
           (!copies || janitor_discard(txn, copies, error)) &&
           db_run(txn->db, "DELETE FROM volumes WHERE id = $1", WITH(INT(volume->id)), error);
}

static bool check_has_no_project(const Server *server, const Volume *volume, GError **error)
{
    g_auto(DbReader) reader = db_read(server->readers, error);
    g_autoptr(json_t) projects =
        reader.db ? projects_in_volume(reader.db, volume->name, error) : NULL;
    return projects &&
           (json_array_size(projects) == 0 ||
            fail(error, ERROR_CONFLICT,
                 "volume %s has the images of the labelling project %s; with --force the project "
                 "loses them, and keeps only its labels",
                 volume->name, json_string_value(json_array_get(projects, 0))));
}

bool remove_volume(Call *call, GError **error)
{
    g_autoptr(Volume) volume =
        volume_look_up(call->server, &call->actor, call->name, VOLUME_OWN, error);
    Removal removal = {volume};
    if (!volume || !call_query_bool(call, "force", &removal.by_force, error)) {
        return false;
    }
    if (volume->is_home) {
        return fail(error, ERROR_CONFLICT, "a home lasts as long as its user; delete its files");
    }
    if (!removal.by_force && !check_has_no_project(call->server, volume, error)) {
        return false;
    }
    g_autoptr(GDir) names = volume->is_placed ? NULL : g_dir_open(volume->folder, 0, NULL);
    if (!removal.by_force && names && g_dir_read_name(names)) {
        return fail(error, ERROR_CONFLICT, "volume %s has files; with --force they are deleted too",
                    volume->name);
    }
    return writer_run(call->server->writer, delete_volume, &removal, error) &&
           call_reply_done(call);
}
