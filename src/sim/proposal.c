#include "sim/proposal.h"

#include "base/error.h"
#include "sched/policy.h"

static json_t *rules_of(json_t *site, const char *kind)
{
    json_t *policy = json_object_get(site, "policy");
    if (!json_object_get(policy, kind)) {
        json_object_set_new(policy, kind, json_array());
    }
    return json_object_get(policy, kind);
}

bool proposal_load_rules(json_t *site, const char *path, GError **error)
{
    g_autoptr(Document) document = document_load(path, error);
    if (!document) {
        return false;
    }
    json_object_update(json_object_get(site, "policy"), document->root);
    g_autoptr(Policy) policy = policy_from_json(json_object_get(site, "policy"), error);
    return policy || fail_within(error, "%s: ", path);
}

static json_t *need_quota(json_t *site, const char *group, const char *pool)
{
    json_t *quotas = rules_of(site, "quotas");
    for (size_t i = 0; i < json_array_size(quotas); i++) {
        json_t *quota = json_array_get(quotas, i);
        if (g_strcmp0(json_get_text(quota, "group"), group) == 0 &&
            g_strcmp0(json_get_text(quota, "pool"), pool) == 0) {
            return quota;
        }
    }
    json_t *quota = json_pack("{ss ss*}", "group", group, "pool", pool);
    json_array_append_new(quotas, quota);
    return quota;
}

bool proposal_set_quota(json_t *site, const char *change, GError **error)
{
    g_autofree char *text = g_utf8_make_valid(change, -1);
    g_auto(GStrv) halves = g_strsplit(text, ":", 2);
    g_auto(GStrv) setting = g_strsplit(*halves && halves[1] ? halves[1] : "", "=", 2);
    if (!halves[0] || !*halves[0] || g_strv_length(setting) != 2) {
        return fail(error, ERROR_INVALID, "write GROUP:KEY=VALUE, such as vision:max_gpus=16");
    }
    g_auto(GStrv) scope = g_strsplit(halves[0], "/", 2);
    json_t *quota = need_quota(site, scope[0], scope[1]);
    json_object_set_new(quota, g_strdelimit(setting[0], "-", '_'),
                        *setting[1] ? json_string(setting[1]) : json_null());
    return policy_check_part("quotas", &(Document){.root = quota}, error);
}

static json_t *find_template(const json_t *nodes, const char *like)
{
    json_t *chosen = NULL;
    for (size_t i = 0; i < json_array_size(nodes); i++) {
        json_t *node = json_array_get(nodes, i);
        bool larger = !chosen || json_array_size(json_object_get(node, "gpus")) >
                                     json_array_size(json_object_get(chosen, "gpus"));
        if (like ? g_strcmp0(json_get_text(node, "name"), like) == 0 : larger) {
            chosen = node;
        }
    }
    return chosen;
}

static void join_pools(json_t *site, const char *name, const char *like)
{
    const json_t *pools = rules_of(site, "pools");
    for (size_t i = 0; i < json_array_size(pools); i++) {
        json_t *pool = json_array_get(pools, i), *given = json_object_get(pool, "nodes");
        g_autoptr(json_t) nodes =
            json_is_string(given) ? json_pack("[O]", given) : json_incref(given);
        g_auto(GStrv) names = json_to_strv(nodes);
        if (g_strv_contains((const char *const *)names, like)) {
            json_array_append_new(nodes, json_string(name));
            json_object_set(pool, "nodes", nodes);
        }
    }
}

bool proposal_add_nodes(json_t *site, int count, const char *like, GError **error)
{
    json_t *nodes = json_object_get(site, "nodes"), *template = find_template(nodes, like);
    if (!template) {
        return fail(error, ERROR_NOT_FOUND, "there is no such node to copy; see \"berth node ls\"");
    }
    for (int i = 0; i < count; i++) {
        /* No real node has a space in its name. */
        g_autofree char *name = g_strdup_printf("added %d", i + 1);
        json_t *node = json_copy(template);
        json_object_set_new(node, "name", json_string(name));
        json_array_append_new(nodes, node);
        join_pools(site, name, json_get_text(template, "name") ?: "");
    }
    return true;
}
