#include "server/accounts/groups.h"
#include "server/accounts/handlers.h"
#include "server/accounts/users.h"
#include "server/api/page.h"
#include "server/jobs/queue.h"
#include "server/live/live.h"
#include "server/policy/rules.h"
#include "server/volumes/volume.h"

enum {
    DEFAULT_WEIGHT_MILLI = 1000
};

typedef struct {
    const Call *call;
    char *name, *parent;
    int64_t weight_milli;
    GStrv users[GROUP_OWNER + 1]; /* By the role that they are to have. */
} GroupForm;

static void group_form_clear(GroupForm *form)
{
    g_free(form->name);
    g_free(form->parent);
    for (size_t role = 0; role < G_N_ELEMENTS(form->users); role++) {
        g_strfreev(form->users[role]);
    }
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(GroupForm, group_form_clear)

static const Field creation_fields[] = {
    {"name", field_account_name, offsetof(GroupForm, name), .required = true},
    {"owners", field_list, offsetof(GroupForm, users[GROUP_OWNER]), 1, ACCOUNT_NAME_SIZE},
    {"members", field_list, offsetof(GroupForm, users[GROUP_MEMBER]), 1, ACCOUNT_NAME_SIZE},
    {"parent", field_account_name, offsetof(GroupForm, parent)},
    {"weight", field_milli, offsetof(GroupForm, weight_milli), 1, 1000000},
    {0},
};

static const Field change_fields[] = {
    {"owners", field_list, offsetof(GroupForm, users[GROUP_OWNER]), 1, ACCOUNT_NAME_SIZE},
    {"members", field_list, offsetof(GroupForm, users[GROUP_MEMBER]), 1, ACCOUNT_NAME_SIZE},
    {"remove", field_list, offsetof(GroupForm, users[GROUP_OUTSIDER]), 1, ACCOUNT_NAME_SIZE},
    {"parent", field_account_name, offsetof(GroupForm, parent)},
    {"weight", field_milli, offsetof(GroupForm, weight_milli), 1, 1000000},
    {0},
};

static json_t *group_to_json(Db *db, Rows *group, void *data G_GNUC_UNUSED, GError **error)
{
    int64_t id = rows_integer(group, "id");
    g_autoptr(json_t) owners = group_users_with_role(db, id, GROUP_OWNER, error);
    json_t *members = owners ? group_users_with_role(db, id, GROUP_MEMBER, error) : NULL;
    if (!members) {
        return NULL;
    }
    return json_pack("{ss sO so ss? so so}", "name", rows_text(group, "name"), "owners", owners,
                     "members", members, "parent", rows_text(group, "parent"), "weight",
                     json_milli(rows_integer(group, "weight_milli")), "created_at",
                     json_time(rows_integer(group, "created_ms")));
}

static bool reply_group(Call *call, int status, const char *name, GError **error)
{
    g_auto(DbReader) reader = db_read(call->server->readers, error);
    g_autoptr(Rows) group = reader.db ? group_find(reader.db, name, error) : NULL;
    return group && call_reply(call, status, group_to_json(reader.db, group, NULL, error));
}

bool list_groups(Call *call, GError **error)
{
    const Listing listing = {
        .key = PAGE_BY_NAME,
        .sql = "SELECT * FROM user_groups WHERE name > $1 ORDER BY name LIMIT $2",
        .to_json = group_to_json,
    };
    return call_reply_page(call, &listing, error);
}

bool get_group(Call *call, GError **error)
{
    return reply_group(call, 200, call->name, error);
}

static bool set_roles(Txn *txn, const GroupForm *form, GError **error)
{
    live_announce_after_commit(txn, TOPIC_ACCOUNTS);
    live_announce_after_commit(txn, TOPIC_JOBS); /* Those that are shared with it. */
    for (GroupRole role = GROUP_OUTSIDER; role <= GROUP_OWNER; role++) {
        for (char **user = form->users[role]; user && *user; user++) {
            if (!group_set_role(txn, form->name, *user, role, error)) {
                return false;
            }
        }
    }
    return true;
}

/* A null counts: it puts the key back to its default. */
static bool is_changed(const GroupForm *form, const char *key)
{
    return json_object_get(form->call->body->root, key);
}

static bool set_standing(Txn *txn, const GroupForm *form, GError **error)
{
    return db_run(
               txn->db,
               "UPDATE user_groups SET parent = CASE WHEN $2 = 1 THEN $3 ELSE parent END,"
               " weight_milli = coalesce($4, weight_milli) WHERE name = $1",
               WITH(TEXT(form->name), INT(is_changed(form, "parent")), TEXT(form->parent),
                    INT_IF(is_changed(form, "weight"), form->weight_milli ?: DEFAULT_WEIGHT_MILLI)),
               error) &&
           rules_enact(txn, NULL, error);
}

static bool update_group(Txn *txn, void *data, GError **error)
{
    const GroupForm *form = data;
    if (!is_changed(form, "parent") && !is_changed(form, "weight")) {
        return set_roles(txn, form, error) && rules_follow_members(txn, error);
    }
    if (!form->call->actor.administrator) {
        return fail(error, ERROR_FORBIDDEN,
                    "only an administrator can change a group's parent or weight");
    }
    return set_roles(txn, form, error) && set_standing(txn, form, error);
}

static bool insert_group(Txn *txn, void *data, GError **error)
{
    const GroupForm *form = data;
    return group_insert(txn, form->name, error) && set_roles(txn, form, error) &&
           set_standing(txn, form, error);
}

bool create_group(Call *call, GError **error)
{
    g_auto(GroupForm) form = {call};
    return fields_read(creation_fields, call->body, &form, error) &&
           writer_run(call->server->writer, insert_group, &form, error) &&
           reply_group(call, 201, form.name, error);
}

bool change_group(Call *call, GError **error)
{
    g_auto(GroupForm) form = {call, g_strdup(call->name)};
    return fields_read(change_fields, call->body, &form, error) &&
           writer_run(call->server->writer, update_group, &form, error) &&
           reply_group(call, 200, form.name, error);
}

/* Dropping these quietly would lift a subgroup's limits, or open a pool to everyone. */
static bool check_no_rule_needs(const Server *server, const char *name, GError **error)
{
    g_autoptr(Policy) policy = queue_policy(server->queue);
    for (guint i = 0; i < policy->groups->len; i++) {
        const GroupRule *group = &g_array_index(policy->groups, GroupRule, i);
        if (g_strcmp0(group->parent, name) == 0) {
            return fail(error, ERROR_CONFLICT,
                        "the group \"%s\" lies within \"%s\"; move or remove it first", group->name,
                        name);
        }
    }
    for (guint i = 0; i < policy->pools->len; i++) {
        const PoolRule *pool = &g_array_index(policy->pools, PoolRule, i);
        if (g_strv_contains((const char *const *)pool->groups, name)) {
            return fail(error, ERROR_CONFLICT,
                        "pool \"%s\" is for the group \"%s\"; change its groups first", pool->name,
                        name);
        }
    }
    return true;
}

static bool check_it_has_no_images(Db *db, Rows *group, GError **error)
{
    bool has_images = false;
    return db_any(db,
                  "SELECT 1 FROM image_versions v JOIN image_repositories r"
                  " ON r.id = v.repository_id WHERE r.group_id = $1 LIMIT 1",
                  WITH(INT(rows_integer(group, "id"))), &has_images, error) &&
           (!has_images ||
            fail(error, ERROR_CONFLICT, "group \"%s\" still has images; remove them first",
                 rows_text(group, "name")));
}

static bool delete_group(Txn *txn, void *name, GError **error)
{
    g_autoptr(Rows) group = group_find(txn->db, name, error);
    live_announce_after_commit(txn, TOPIC_ACCOUNTS);
    return group && check_no_rule_needs(txn->context, name, error) &&
           check_it_has_no_images(txn->db, group, error) &&
           volumes_check_none(txn->db, 0, rows_integer(group, "id"), error) &&
           db_run(txn->db, "DELETE FROM user_groups WHERE id = $1",
                  WITH(INT(rows_integer(group, "id"))), error) &&
           rules_enact(txn, NULL, error);
}

bool remove_group(Call *call, GError **error)
{
    return writer_run(call->server->writer, delete_group, call->name, error) &&
           call_reply_done(call);
}
