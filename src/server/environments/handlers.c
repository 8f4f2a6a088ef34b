/* Making, listing, starting, stopping and removing environments. */
#include "server/environments/handlers.h"

#include "server/api/page.h"
#include "server/environments/calls.h"
#include "server/environments/life.h"
#include "server/environments/origin.h"
#include "server/environments/settings.h"
#include "server/environments/view.h"

#include <string.h>

typedef struct {
    Call *call;
    char *name, *from;
    bool for_its_owner;
    int64_t id;
} Creation;

static const Field creation_fields[] = {
    {"name", field_environment_name, offsetof(Creation, name)},
    {"from", field_text, offsetof(Creation, from), 1, 200},
    {0},
};

static void creation_clear(Creation *creation)
{
    g_free(creation->name);
    g_free(creation->from);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Creation, creation_clear)

static bool read_creation(Creation *creation, GError **error)
{
    const Document *body = creation->call->body;
    g_autoptr(json_t) own = json_pack("{sO* sO*}", "name", json_object_get(body->root, "name"),
                                      "from", json_object_get(body->root, "from"));
    /* An administrator brings another's back under its whole name. */
    const char *name = json_get_text(own, "name");
    if (name && strchr(name, '/') && g_strcmp0(name, json_get_text(own, "from")) == 0) {
        creation->for_its_owner = true;
        json_object_set_new(own, "name", json_string(strchr(name, '/') + 1));
    }
    return fields_read(creation_fields, &(Document){own, body->text}, creation, error) &&
           (creation->name || fail(error, ERROR_INVALID, "name: the environment needs one"));
}

static bool check_name_is_free(Db *db, const Creation *creation, GError **error)
{
    const char *name = creation->for_its_owner ? creation->from : creation->name;
    g_autoptr(Environment) other = environment_find(db, &creation->call->actor, name, NULL);
    return !other || fail(error, ERROR_CONFLICT,
                          "there is an environment %s, which is %s; use \"berth env %s %s\", or "
                          "choose another name",
                          name, job_state_name(other->job->state),
                          environment_is_wanted(other) ? "exec" : "start", name);
}

static bool blame_origin(const Call *call, GError **error)
{
    return submission_blame(&(Submission){.source = call->body}, "from", error);
}

/* One that is made from its own past takes up its record again, and so its snapshots. */
static Environment *make_record(Txn *txn, const Creation *creation, GError **error)
{
    const Actor *actor = &creation->call->actor;
    g_autoptr(Environment) past =
        creation->from ? environment_find_past(txn->db, actor, creation->from, NULL) : NULL;
    if (past && past->removed_ms && g_str_equal(past->name, creation->name) &&
        (past->user_id == actor->user_id || creation->for_its_owner)) {
        past->removed_ms = 0;
        g_clear_pointer(&past->spec, json_decref);
        return g_steal_pointer(&past);
    }
    g_autoptr(Environment) fresh = g_new(Environment, 1);
    *fresh = (Environment){
        .user_id = actor->user_id,
        .user = g_strdup(actor->name),
        .name = g_strdup(creation->name),
        .created_ms = txn->now_ms,
    };
    return db_next_id(txn->db, "environment", &fresh->id, error) ? g_steal_pointer(&fresh) : NULL;
}

static bool create(Txn *txn, void *data, GError **error)
{
    static const char *const own_keys[] = {"name", "from", NULL};
    Creation *creation = data;
    const Call *call = creation->call;
    g_auto(Origin) origin = {0};
    if (!check_name_is_free(txn->db, creation, error)) {
        return false;
    }
    if (creation->from && !origin_find(txn->db, &call->actor, creation->from, &origin, error)) {
        return blame_origin(call, error);
    }
    g_autoptr(Environment) environment = make_record(txn, creation, error);
    if (!environment) {
        return false;
    }
    bool keeps_image = origin.image_of && !json_object_get(call->body->root, "image");
    environment->image_job_id = keeps_image ? origin.image_of->id : 0;
    environment->layer_id = origin.layer_id;
    environment->saved_ms = origin.saved_ms;
    environment->spec = settings_amend(origin.settings, call->body, own_keys, error);
    creation->id = environment->id;
    return environment->spec && environment_start(txn, environment, call->body, error);
}

bool create_environment(Call *call, GError **error)
{
    g_auto(Creation) creation = {call};
    if (!read_creation(&creation, error) || !call_check_workdir(call, &call->actor, error)) {
        return false;
    }
    if (creation.from &&
        !origin_bring_up_to_date(call->server, &call->actor, creation.from, error)) {
        return blame_origin(call, error);
    }
    return writer_run(call->server->writer, create, &creation, error) &&
           call_reply_environment(call, 201, creation.id, error);
}

static bool rehearse(Submission *submission, GError **error)
{
    g_auto(DbReader) reader = db_read(submission->server->readers, error);
    return reader.db && submission_rehearse(reader.db, submission, error);
}

bool try_environment(Call *call, GError **error)
{
    g_autoptr(json_t) settings =
        settings_amend(NULL, call->body, (const char *const[]){NULL}, error);
    g_auto(Submission) submission = {
        .server = call->server,
        .owner = &call->actor,
        .spec = settings ? settings_to_job_spec(settings, "environment", error) : NULL,
        .source = call->body,
        .environment_id = -1, /* One that is yet to be made. */
    };
    return submission.spec && submission_check_workdir(&submission, error) &&
           rehearse(&submission, error) &&
           call_reply(call, 200, submission_explain(call, &submission, error));
}

static json_t *row_to_json(Db *db, Rows *row, void *server, GError **error)
{
    g_autoptr(Environment) environment = environment_from_row(db, row, error);
    return environment ? environment_to_json(server, db, environment, error) : NULL;
}

bool list_environments(Call *call, GError **error)
{
    bool all = false, removed = false;
    if (!call_query_bool(call, "all", &all, error) ||
        !call_query_bool(call, "removed", &removed, error)) {
        return false;
    }
    const Listing listing = {
        .key = PAGE_BY_ID,
        .sql = ENVIRONMENT_SELECT " WHERE (e.user_id = $3 OR $4 = 1)"
                                  " AND (e.removed_ms IS NOT NULL) = ($5 = 1) AND e.id > $1"
                                  " AND NOT EXISTS (SELECT 1 FROM environments WHERE id > e.id"
                                  " AND user_id = e.user_id AND name = e.name)"
                                  " ORDER BY e.id LIMIT $2",
        .values =
            WITH(INT(call->actor.user_id), INT(all && call->actor.administrator), INT(removed)),
        .to_json = row_to_json,
        .data = call->server,
    };
    return call_reply_page(call, &listing, error);
}

bool get_environment(Call *call, GError **error)
{
    g_autoptr(Environment) environment = call_environment(call, error);
    return environment && call_reply_environment(call, 200, environment->id, error);
}

static bool start(Txn *txn, Environment *environment, Call *call G_GNUC_UNUSED,
                  void *data G_GNUC_UNUSED, GError **error)
{
    return environment_is_wanted(environment) || environment_start(txn, environment, NULL, error);
}

bool start_environment(Call *call, GError **error)
{
    return call_change_environment(call, start, NULL, error);
}

static bool allow_stop(const Call *call, GError **error)
{
    static const Field fields[] = {{"force", field_bool, 0}, {0}};
    bool force = false;
    return fields_read(fields, call->body, &force, error) &&
           (force || call_save_before_stop(call, error));
}

static bool stop(Txn *txn, Environment *environment, Call *call, void *data G_GNUC_UNUSED,
                 GError **error)
{
    g_autofree char *reason = g_strconcat("stopped by ", call->actor.name, NULL);
    return environment_stop(txn, environment, reason, error);
}

bool stop_environment(Call *call, GError **error)
{
    return allow_stop(call, error) && call_change_environment(call, stop, NULL, error);
}

static bool restart(Txn *txn, Environment *environment, Call *call, void *data G_GNUC_UNUSED,
                    GError **error)
{
    return environment_restart(txn, environment, call->actor.name, NULL, error);
}

bool restart_environment(Call *call, GError **error)
{
    return allow_stop(call, error) && call_change_environment(call, restart, NULL, error);
}

typedef struct {
    const Call *call;
    bool purge;
} Removal;

static bool remove_one(Txn *txn, void *data, GError **error)
{
    const Removal *removal = data;
    const Call *call = removal->call;
    g_autoptr(Environment) environment =
        (removal->purge ? environment_find_past : environment_find)(txn->db, &call->actor,
                                                                    call->name, error);
    return environment && environment_remove(txn, environment, removal->purge, error);
}

bool remove_environment(Call *call, GError **error)
{
    Removal removal = {call};
    return call_query_bool(call, "purge", &removal.purge, error) &&
           writer_run(call->server->writer, remove_one, &removal, error) && call_reply_done(call);
}
