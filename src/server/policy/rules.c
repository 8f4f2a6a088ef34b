#include "server/policy/rules.h"

#include "base/error.h"
#include "base/units.h"
#include "server/billing/reservations.h"
#include "server/jobs/queue.h"
#include "server/live/live.h"
#include "server/runner/runner.h"

#include <time.h>

enum {
    ZONE_CHECK_INTERVAL_S = 60
};

const RuleKind rules_of_pools = {"pools", "pool"};
const RuleKind rules_of_sizes = {"sizes", "size"};
const RuleKind rules_of_windows = {"windows", "window"};

json_t *rule_find(Db *db, const RuleKind *kind, const char *name, GError **error)
{
    g_autoptr(Rows) row = db_query_one(db, "SELECT body FROM rules WHERE kind = $1 AND name = $2",
                                       WITH(TEXT(kind->plural), TEXT(name)), error,
                                       "there is no %s \"%.60s\"", kind->singular, name);
    return row ? json_loads(rows_text(row, "body"), 0, NULL) : NULL;
}

json_t *rule_find_or_empty(Db *db, const RuleKind *kind, const char *name, GError **error)
{
    g_autoptr(GError) problem = NULL;
    json_t *rule = rule_find(db, kind, name, &problem);
    if (problem && error_code(problem) != ERROR_NOT_FOUND) {
        g_propagate_error(error, g_steal_pointer(&problem));
        return NULL;
    }
    return rule ?: json_object();
}

bool rule_store(Db *db, const RuleKind *kind, const char *name, const json_t *rule, GError **error)
{
    g_autofree char *text = json_encode(rule);
    return db_run(db,
                  "INSERT INTO rules (kind, name, body) VALUES ($1, $2, $3)"
                  " ON CONFLICT (kind, name) DO UPDATE SET body = $3",
                  WITH(TEXT(kind->plural), TEXT(name), TEXT(text)), error);
}

void rule_amend(json_t *rule, json_t *changes)
{
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach (changes, key, value) {
        if (json_is_null(value)) {
            json_object_del(rule, key);
        } else {
            json_object_set(rule, key, value);
        }
    }
}

bool rule_amend_stored(Db *db, const RuleKind *kind, const char *name, json_t *changes,
                       GError **error)
{
    g_autoptr(json_t) rule = rule_find_or_empty(db, kind, name, error);
    if (!rule) {
        return false;
    }
    rule_amend(rule, changes);
    return rule_store(db, kind, name, rule, error);
}

static json_t *stored_rule(Rows *row)
{
    return json_loads(rows_text(row, "body"), 0, NULL);
}

static json_t *group_rule(Rows *row)
{
    return json_pack("{ss ss* so}", "name", rows_text(row, "name"), "parent",
                     rows_text(row, "parent"), "weight",
                     json_milli(rows_integer(row, "weight_milli")));
}

static json_t *quota_rule(Rows *row)
{
    json_t *rule = stored_rule(row);
    if (rows_text(row, "home")) {
        json_object_set_new(rule, "home", json_string(rows_text(row, "home")));
    }
    return rule;
}

static const struct {
    const char *key, *sql;
    json_t *(*to_json)(Rows *row);
} parts[] = {
    {"pools", "SELECT body FROM rules WHERE kind = 'pools' ORDER BY name", stored_rule},
    {"groups", "SELECT * FROM user_groups ORDER BY name", group_rule},
    {"quotas",
     "SELECT q.body, (SELECT min(g.name) FROM users u JOIN group_members m ON m.user_id = u.id"
     " JOIN user_groups g ON g.id = m.group_id WHERE u.name = q.user_name) AS home"
     " FROM quotas q ORDER BY q.name",
     quota_rule},
    {"windows", "SELECT body FROM rules WHERE kind = 'windows' ORDER BY name", stored_rule},
};

static int64_t utc_offset_s(void)
{
    time_t now = time(NULL);
    struct tm local = {0};
    localtime_r(&now, &local);
    return local.tm_gmtoff;
}

json_t *rules_to_json(const Server *server, Db *db, GError **error)
{
    g_autofree char *grace = duration_format(server->config->stop_grace_s);
    g_autoptr(json_t) json =
        json_pack("{ss sI}", "grace", grace, "utc_offset_s", (json_int_t)utc_offset_s());
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++) {
        g_autoptr(Rows) rows = db_query(db, parts[i].sql, NULL, error);
        if (!rows) {
            return NULL;
        }
        json_t *rules = json_array();
        while (rows_next(rows)) {
            json_array_append_new(rules, parts[i].to_json(rows));
        }
        json_object_set_new(json, parts[i].key, rules);
    }
    return reservations_guarantee(db, json_object_get(json, "quotas"), error)
               ? g_steal_pointer(&json)
               : NULL;
}

static void put_in_force(void *context, void *policy)
{
    const Server *server = context;
    queue_set_policy(server->queue, policy);
    runner_follow_rules(server->runner);
}

bool rules_enact(Txn *txn, void *data G_GNUC_UNUSED, GError **error)
{
    g_autoptr(json_t) json = rules_to_json(txn->context, txn->db, error);
    Policy *policy = json ? policy_from_json(json, error) : NULL;
    if (!policy) {
        return false;
    }
    txn_after_commit(txn, put_in_force, policy, (GDestroyNotify)policy_unref);
    live_announce_after_commit(txn, TOPIC_POLICY);
    queue_defer_decisions(txn);
    return true;
}

bool rules_follow_members(Txn *txn, GError **error)
{
    bool matters = false;
    return db_any(txn->db, "SELECT 1 FROM quotas WHERE user_name IS NOT NULL LIMIT 1", NULL,
                  &matters, error) &&
           (!matters || rules_enact(txn, NULL, error));
}

static gboolean check_time_zone(void *data)
{
    const Server *server = data;
    g_autoptr(Policy) policy = queue_policy(server->queue);
    tzset();
    if (policy->utc_offset_s != utc_offset_s()) {
        writer_post(server->writer, rules_enact, NULL, NULL);
    }
    return G_SOURCE_CONTINUE;
}

guint rules_watch_time_zone(Server *server)
{
    return g_timeout_add_seconds(ZONE_CHECK_INTERVAL_S, check_time_zone, server);
}
