#include "server/environments/policy.h"

#include "base/units.h"
#include "server/environments/calls.h"
#include "server/environments/handlers.h"
#include "server/live/live.h"
#include "server/policy/rules.h"

#define RULE_NAME "site"

static const RuleKind rules_of_environments = {"environments", "policy"};

bool policy_load_tenure(Db *db, Tenure *tenure, GError **error)
{
    g_autoptr(json_t) rule = rule_find_or_empty(db, &rules_of_environments, RULE_NAME, error);
    return rule && tenure_read(&(Document){.root = rule}, tenure, error);
}

bool get_environment_policy(Call *call, GError **error)
{
    Tenure tenure;
    g_auto(DbReader) reader = db_read(call->server->readers, error);
    return reader.db && policy_load_tenure(reader.db, &tenure, error) &&
           call_reply(call, 200, tenure_to_json(&tenure));
}

static bool amend_rule(Txn *txn, void *changes, GError **error)
{
    live_announce_after_commit(txn, TOPIC_POLICY);
    return rule_amend_stored(txn->db, &rules_of_environments, RULE_NAME, changes, error);
}

bool change_environment_policy(Call *call, GError **error)
{
    return tenure_read(call->body, &(Tenure){0}, error) &&
           writer_run(call->server->writer, amend_rule, call->body->root, error) &&
           get_environment_policy(call, error);
}

static bool extend(Txn *txn, Environment *environment, Call *call, void *data, GError **error)
{
    Tenure tenure;
    if (!policy_load_tenure(txn->db, &tenure, error)) {
        return false;
    }
    int64_t length_s = *(int64_t *)data ?: tenure.max_extension_s;
    g_autofree char *most = duration_format(tenure.max_extension_s);
    if (environment->job->state != JOB_RUNNING) {
        return fail(error, ERROR_CONFLICT,
                    "the environment %s is %s; only a running one can be extended",
                    environment->name, job_state_name(environment->job->state));
    }
    if (!length_s || (length_s > tenure.max_extension_s && !call->actor.administrator)) {
        return fail(error, ERROR_FORBIDDEN,
                    "the policy lets you extend by at most %s; an administrator can give more",
                    most);
    }
    g_autofree char *length = duration_format(length_s);
    g_autofree char *message = g_strdup_printf("extended for %s by %s", length, call->actor.name);
    environment->extended_ms = MAX(environment->extended_ms, txn->now_ms + length_s * 1000);
    environment->warning = WARNING_NONE;
    environment->stops_ms = 0;
    return environment_store(txn, environment, error) &&
           job_record(txn, environment->job, "changed", CAUSE_NONE, message, error);
}

bool extend_environment(Call *call, GError **error)
{
    static const Field fields[] = {{"for", field_duration, 0, 1, 3650 * 86400}, {0}};
    int64_t length_s = 0;
    return fields_read(fields, call->body, &length_s, error) &&
           call_change_environment(call, extend, &length_s, error);
}
