#include "base/units.h"
#include "sched/survey.h"
#include "server/accounts/groups.h"
#include "server/accounts/users.h"
#include "server/api/page.h"
#include "server/jobs/queue.h"
#include "server/policy/amounts.h"
#include "server/policy/handlers.h"
#include "server/policy/rules.h"

/* Which quota: of a group or of a user, and in a pool or overall. */
typedef struct {
    const char *group, *user, *pool;
    const Document *changes;
} Subject;

static char *subject_name(const Subject *subject)
{
    return g_strconcat(subject->group ? "group " : "user ", subject->group ?: subject->user, " ",
                       subject->pool, NULL);
}

static void add_amounts(json_t *json, const char *prefix, Resources amounts, int64_t unset)
{
    for (Resource resource = 0; resource < RESOURCE_COUNT; resource++) {
        int64_t amount = amounts.of[resource];
        g_autofree char *key = g_strconcat(prefix, resource_key(resource), NULL);
        if (amount == unset) {
            json_object_set_new(json, key, json_null());
        } else if (resource == RESOURCE_MEMORY) {
            g_autofree char *size = size_format(amount);
            json_object_set_new(json, key, json_string(size));
        } else {
            json_object_set_new(json, key, json_milli(amount));
        }
    }
}

static json_t *count_to_json(int64_t most)
{
    return most == UNLIMITED ? json_null() : json_integer(most);
}

static json_t *quota_to_json(Server *server, const QuotaRule *rule)
{
    json_t *json =
        json_pack("{ss? ss? ss?}", "group", rule->group, "user", rule->user, "pool", rule->pool);
    add_amounts(json, "guaranteed_", rule->guaranteed, 0);
    add_amounts(json, "max_", rule->limit, UNLIMITED);
    add_amounts(json, "max_job_", rule->request_limit, UNLIMITED);
    json_object_set_new(json, "max_running", count_to_json(rule->running_max));
    json_object_set_new(json, "max_queued", count_to_json(rule->queued_max));
    json_object_set_new(json, "max_environments", count_to_json(rule->environments_max));

    g_auto(QueueLock) locked = queue_lock(server->queue);
    Usage usage = scheduler_usage(locked.scheduler, rule->group, rule->user, rule->pool);
    json_object_set_new(json, "used", amounts_to_json(usage.used));
    json_object_set_new(json, "used_preemptible", amounts_to_json(usage.preemptible));
    json_object_set_new(json, "running", json_integer(usage.running));
    json_object_set_new(json, "queued", json_integer(usage.queued));
    json_object_set_new(json, "environments", json_integer(usage.environments));
    return json;
}

static json_t *show_quota(Server *server, const Subject *subject, GError **error)
{
    g_autoptr(Policy) policy = queue_policy(server->queue);
    for (guint i = 0; i < policy->quotas->len; i++) {
        const QuotaRule *rule = &g_array_index(policy->quotas, QuotaRule, i);
        if (g_strcmp0(rule->user, subject->user) == 0 &&
            g_strcmp0(rule->group, subject->group) == 0 &&
            g_strcmp0(rule->pool, subject->pool) == 0) {
            return quota_to_json(server, rule);
        }
    }
    error_set(error, ERROR_UNAVAILABLE, "a quota is being added or removed; try again");
    return NULL;
}

static json_t *listed_quota(Db *db G_GNUC_UNUSED, Rows *row, void *server, GError **error)
{
    const Subject subject = {rows_text(row, "group_name"), rows_text(row, "user_name"),
                             rows_text(row, "pool")};
    return show_quota(server, &subject, error);
}

bool list_quotas(Call *call, GError **error)
{
    const Listing listing = {
        .key = PAGE_BY_NAME,
        .sql = "WITH RECURSIVE above (name, parent) AS (SELECT g.name, g.parent FROM user_groups g"
               " JOIN group_members m ON m.group_id = g.id WHERE m.user_id = $3"
               " UNION SELECT g.name, g.parent FROM user_groups g"
               " JOIN above ON above.parent = g.name)"
               " SELECT * FROM quotas WHERE name > $1"
               " AND ($5 = 1 OR user_name = $4 OR group_name IN (SELECT name FROM above))"
               " AND ($6 = '' OR group_name = $6) AND ($7 = '' OR user_name = $7)"
               " AND ($8 = '' OR pool = $8) ORDER BY name LIMIT $2",
        .values = WITH(INT(call->actor.user_id), TEXT(call->actor.name),
                       INT(call->actor.administrator), TEXT(call_query(call, "group") ?: ""),
                       TEXT(call_query(call, "user") ?: ""), TEXT(call_query(call, "pool") ?: "")),
        .to_json = listed_quota,
        .data = call->server,
    };
    return call_reply_page(call, &listing, error);
}

static bool check_subject(Db *db, const Subject *subject, GError **error)
{
    if (!subject->group == !subject->user) {
        return fail(error, ERROR_INVALID, "name either a group or a user");
    }
    g_autoptr(Rows) found = subject->group ? group_find(db, subject->group, error)
                                           : user_find(db, subject->user, error);
    if (!found || !subject->pool) {
        return found;
    }
    g_autoptr(json_t) pool = rule_find(db, &rules_of_pools, subject->pool, error);
    return pool;
}

static json_t *load_quota(Db *db, const Subject *subject, GError **error)
{
    g_autofree char *name = subject_name(subject);
    g_autoptr(Rows) row =
        db_query(db, "SELECT body FROM quotas WHERE name = $1", WITH(TEXT(name)), error);
    return row ? json_loads(rows_next(row) ? rows_text(row, "body") : "{}", 0, NULL) : NULL;
}

static bool store_quota(Txn *txn, void *data, GError **error)
{
    const Subject *subject = data;
    if (!check_subject(txn->db, subject, error)) {
        return false;
    }
    g_autofree char *name = subject_name(subject);
    g_autoptr(json_t) rule = load_quota(txn->db, subject, error);
    if (!rule) {
        return false;
    }
    rule_amend(rule, subject->changes->root);
    g_autofree char *text = json_encode(rule);
    return db_run(txn->db,
                  "INSERT INTO quotas (name, group_name, user_name, pool, body)"
                  " VALUES ($1, $2, $3, $4, $5) ON CONFLICT (name) DO UPDATE SET body = $5",
                  WITH(TEXT(name), TEXT(subject->group), TEXT(subject->user), TEXT(subject->pool),
                       TEXT(text)),
                  error) &&
           rules_enact(txn, NULL, error);
}

/* A number would pass for a name in the policy, and not in the table's key. */
static bool read_name(const Document *body, const char *key, const char **name, GError **error)
{
    const json_t *value = json_object_get(body->root, key);
    if (value && !json_is_null(value) && !json_is_string(value)) {
        return fail(error, ERROR_INVALID, "%s: give a name, as text", key);
    }
    *name = json_string_value(value);
    return true;
}

static bool read_subject(const Document *body, Subject *subject, GError **error)
{
    if (json_object_get(body->root, "home")) {
        return fail(error, ERROR_INVALID, "home: it cannot be set; it is the user's first group");
    }
    subject->changes = body;
    return policy_check_part("quotas", body, error) &&
           read_name(body, "group", &subject->group, error) &&
           read_name(body, "user", &subject->user, error) &&
           read_name(body, "pool", &subject->pool, error);
}

bool quota_check_change(Db *db, const Document *body, GError **error)
{
    Subject subject = {0};
    return read_subject(body, &subject, error) && check_subject(db, &subject, error);
}

bool quota_change(Txn *txn, const Document *body, GError **error)
{
    Subject subject = {0};
    return read_subject(body, &subject, error) && store_quota(txn, &subject, error);
}

json_t *quota_find_stored(Db *db, const Document *body, GError **error)
{
    Subject subject = {0};
    return read_subject(body, &subject, error) ? load_quota(db, &subject, error) : NULL;
}

bool set_quota(Call *call, GError **error)
{
    Subject subject = {0};
    return read_subject(call->body, &subject, error) &&
           writer_run(call->server->writer, store_quota, &subject, error) &&
           call_reply(call, 200, show_quota(call->server, &subject, error));
}

static bool delete_quota(Txn *txn, void *data, GError **error)
{
    const Subject *subject = data;
    if (!check_subject(txn->db, subject, error)) {
        return false;
    }
    g_autofree char *name = subject_name(subject);
    g_autoptr(Rows) removed = db_query_one(
        txn->db, "DELETE FROM quotas WHERE name = $1 RETURNING name", WITH(TEXT(name)), error,
        "\"%s\" has no %s; see \"berth quota ls\"", subject->group ?: subject->user,
        subject->pool ? "quota in that pool" : "overall quota");
    return removed && rules_enact(txn, NULL, error);
}

bool remove_quota(Call *call, GError **error)
{
    Subject subject = {call_query(call, "group"), call_query(call, "user"),
                       call_query(call, "pool")};
    return writer_run(call->server->writer, delete_quota, &subject, error) && call_reply_done(call);
}
