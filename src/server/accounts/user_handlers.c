#include "server/accounts/groups.h"
#include "server/accounts/handlers.h"
#include "server/accounts/passwords.h"
#include "server/accounts/sessions.h"
#include "server/accounts/sign_in.h"
#include "server/accounts/uids.h"
#include "server/accounts/users.h"
#include "server/api/page.h"
#include "server/artifacts/artifact.h"
#include "server/datasets/dataset.h"
#include "server/labelling/project.h"
#include "server/live/live.h"
#include "server/policy/rules.h"
#include "server/services/service.h"
#include "server/site/janitor.h"
#include "server/volumes/volume.h"

/* The body of a creation or a change. */
typedef struct {
    Call *call;
    NewUser user;
    char *current_password;
    bool disabled;
} UserForm;

static void user_form_clear(UserForm *form)
{
    new_user_clear(&form->user);
    g_free(form->current_password);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(UserForm, user_form_clear)

#define SLOT(member) offsetof(UserForm, member)

static const Field change_fields[] = {
    {"password", field_text, SLOT(user.password), 8, 1024},
    {"current_password", field_text, SLOT(current_password), 0, 1024},
    {"role", field_role, SLOT(user.administrator)},
    {"uid", field_integer, SLOT(user.uid), 1, G_MAXINT32},
    {"urgent", field_bool, SLOT(user.urgent)},
    {"email", field_email, SLOT(user.email)},
    {"source", field_source, SLOT(user.source)},
    {"disabled", field_bool, SLOT(disabled)},
    {0},
};

static json_t *user_to_json(Db *db, Rows *user, void *data, GError **error)
{
    json_t *groups = group_names_of_user(db, rows_integer(user, "id"), error);
    if (!groups) {
        return NULL;
    }
    json_t *json = json_object();
    json_object_set_new(json, "name", json_string(rows_text(user, "name")));
    json_object_set_new(json, "role", json_string(rows_text(user, "role")));
    json_object_set_new(json, "uid", json_integer(rows_integer(user, "uid")));
    json_object_set_new(json, "gid", json_integer(rows_integer(user, "gid")));
    json_object_set_new(json, "disabled", json_boolean(rows_integer(user, "disabled")));
    json_object_set_new(json, "has_password", json_boolean(rows_text(user, "password_hash")));
    json_object_set_new(json, "urgent", json_boolean(rows_integer(user, "urgent")));
    json_object_set_new(json, "source", json_string(rows_text(user, "source")));
    json_object_set_new(json, "groups", groups);
    const Actor *viewer = data;
    if (viewer->administrator || viewer->user_id == rows_integer(user, "id")) {
        json_object_set_new(json, "email", json_text(rows_text(user, "email")));
    }
    json_object_set_new(json, "created_at", json_time(rows_integer(user, "created_ms")));
    return json;
}

static bool reply_user(Call *call, int status, const char *name, GError **error)
{
    g_auto(DbReader) reader = db_read(call->server->readers, error);
    g_autoptr(Rows) user = reader.db ? user_find(reader.db, name, error) : NULL;
    return user && call_reply(call, status, user_to_json(reader.db, user, &call->actor, error));
}

bool list_users(Call *call, GError **error)
{
    const Listing listing = {
        .key = PAGE_BY_NAME,
        .sql = "SELECT * FROM users WHERE name > $1 ORDER BY name LIMIT $2",
        .to_json = user_to_json,
        .data = &call->actor,
    };
    return call_reply_page(call, &listing, error);
}

bool get_user(Call *call, GError **error)
{
    return reply_user(call, 200, call->name, error);
}

/* Hashing is slow, so it happens before the change and not on the writer thread. */
static bool hash_password(UserForm *form, GError **error)
{
    if (!form->user.password) {
        return true;
    }
    form->user.password_hash =
        password_hash(form->call->server->passwords, form->user.password, error);
    return form->user.password_hash;
}

static bool insert(Txn *txn, void *user, GError **error)
{
    live_announce_after_commit(txn, TOPIC_ACCOUNTS);
    return user_insert(txn, user, error);
}

bool create_user(Call *call, GError **error)
{
    g_auto(UserForm) form = {.call = call};
    return users_check_may_add(call->server, error) &&
           fields_read(new_user_fields, call->body, &form.user, error) &&
           hash_password(&form, error) &&
           writer_run(call->server->writer, insert, &form.user, error) &&
           reply_user(call, 201, form.user.name, error);
}

static bool is_given(const UserForm *form, const char *key)
{
    return json_has_value(form->call->body->root, key);
}

static bool check_own_password_change(const UserForm *form, GError **error)
{
    const Call *call = form->call;
    if (!g_str_equal(call->name, call->actor.name) || is_given(form, "role") ||
        is_given(form, "uid") || is_given(form, "disabled") || is_given(form, "urgent") ||
        is_given(form, "source")) {
        return fail(error, ERROR_FORBIDDEN,
                    "you can change only your own password and email; ask an administrator");
    }
    if (!form->user.password) {
        return true;
    }
    g_autoptr(Rows) user = db_pool_query(call->server->readers,
                                         "SELECT 1 FROM users"
                                         " WHERE id = $1 AND password_hash IS NOT NULL",
                                         WITH(INT(call->actor.user_id)), error);
    if (!user || !rows_next(user)) {
        return user;
    }
    g_autoptr(GError) refusal = NULL;
    g_autoptr(Rows) same =
        sign_in_by_password(form->call, call->name, form->current_password ?: "", &refusal);
    if (!same && error_code(refusal) != ERROR_UNAUTHENTICATED) {
        g_propagate_error(error, g_steal_pointer(&refusal));
        return false;
    }
    return same || fail(error, ERROR_FORBIDDEN, "current_password: it is missing or wrong");
}

/* Only a local user has a password. A change of source lets the next person of that name claim the
 * user, and so does naming the same source again. */
static bool change_source(Txn *txn, const UserForm *form, int64_t id, GError **error)
{
    bool is_outsider = false, was_claimed = false;
    return db_any(txn->db, "SELECT 1 FROM users WHERE id = $1 AND subject IS NOT NULL",
                  WITH(INT(id)), &was_claimed, error) &&
           (!(form->user.source && was_claimed) || user_revoke_all(txn, id, error)) &&
           (!form->user.source ||
            db_run(txn->db,
                   "UPDATE users SET source = $2, subject = NULL, login = NULL, home = NULL,"
                   " gids = NULL, password_hash = CASE WHEN $2 = 'local' THEN password_hash END"
                   " WHERE id = $1",
                   WITH(INT(id), TEXT(form->user.source)), error)) &&
           db_any(txn->db, "SELECT 1 FROM users WHERE id = $1 AND source <> 'local'", WITH(INT(id)),
                  &is_outsider, error) &&
           (!(is_outsider && form->user.password) ||
            fail(error, ERROR_CONFLICT,
                 "password: this user's is kept by the organisation, not by Berth"));
}

static bool apply_change(Txn *txn, void *data, GError **error)
{
    const UserForm *form = data;
    const char *name = form->call->name;
    const char *role = form->user.administrator ? "administrator" : "member";
    int64_t id = 0;
    if (g_str_equal(name, FIRST_ADMINISTRATOR) &&
        (form->disabled || form->user.source ||
         (is_given(form, "role") && !form->user.administrator))) {
        return fail(error, ERROR_CONFLICT, "\"%s\" always stays an enabled administrator", name);
    }
    live_announce_after_commit(txn, TOPIC_ACCOUNTS);
    return user_find_id(txn->db, name, &id, error) && change_source(txn, form, id, error) &&
           (!(form->user.password || form->disabled) ||
            sessions_end_others(txn, id, form->disabled ? 0 : form->call->actor.session_id,
                                error)) &&
           (!form->user.uid || user_change_uid(txn, name, id, form->user.uid, error)) &&
           db_run(txn->db,
                  "UPDATE users SET password_hash = coalesce($2, password_hash),"
                  " role = coalesce($3, role), disabled = coalesce($4, disabled),"
                  " urgent = coalesce($5, urgent), email = CASE $7 WHEN 1 THEN $6 ELSE email END,"
                  " departed = CASE WHEN $4 IS NULL THEN departed ELSE 0 END WHERE id = $1",
                  WITH(INT(id), TEXT(form->user.password_hash),
                       TEXT(is_given(form, "role") ? role : NULL),
                       INT_IF(is_given(form, "disabled"), form->disabled),
                       INT_IF(is_given(form, "urgent"), form->user.urgent), TEXT(form->user.email),
                       INT(json_object_get(form->call->body->root, "email") != NULL)),
                  error);
}

bool change_user(Call *call, GError **error)
{
    g_auto(UserForm) form = {.call = call};
    return fields_read(change_fields, call->body, &form, error) &&
           (call->actor.administrator || check_own_password_change(&form, error)) &&
           hash_password(&form, error) &&
           writer_run(call->server->writer, apply_change, &form, error) &&
           reply_user(call, 200, call->name, error);
}

static bool delete_user(Txn *txn, void *data, GError **error)
{
    const char *name = data;
    if (g_str_equal(name, FIRST_ADMINISTRATOR)) {
        return fail(error, ERROR_CONFLICT, "the user \"%s\" cannot be removed", name);
    }
    int64_t id = 0;
    bool has_jobs = false;
    if (!user_find_id(txn->db, name, &id, error) ||
        !db_any(txn->db, "SELECT 1 FROM jobs WHERE user_id = $1 LIMIT 1", WITH(INT(id)), &has_jobs,
                error)) {
        return false;
    }
    if (has_jobs) {
        return fail(error, ERROR_CONFLICT,
                    "\"%s\" still has jobs; remove them first, or disable the user instead", name);
    }
    live_announce_after_commit(txn, TOPIC_ACCOUNTS);
    janitor_sweep_after_commit(txn);
    return volumes_check_none(txn->db, id, 0, error) && datasets_check_none(txn->db, id, error) &&
           artifacts_check_none(txn->db, id, error) && services_check_none(txn->db, id, error) &&
           projects_check_none(txn->db, id, error) &&
           db_run(txn->db, "DELETE FROM users WHERE id = $1", WITH(INT(id)), error) &&
           rules_enact(txn, NULL, error);
}

bool remove_user(Call *call, GError **error)
{
    return writer_run(call->server->writer, delete_user, call->name, error) &&
           call_reply_done(call);
}
