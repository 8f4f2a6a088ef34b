/* Warming and evicting, and what the nodes' caches hold. */
#include "server/datasets/caches.h"
#include "server/datasets/demand.h"
#include "server/datasets/handlers.h"
#include "server/datasets/provisioner.h"
#include "server/datasets/supply.h"
#include "server/datasets/view.h"
#include "server/nodes/description.h"

typedef struct {
    GStrv nodes;
    int64_t version;
} Choice;

static const Field choice_fields[] = {
    {"nodes", field_list, offsetof(Choice, nodes), 1, 300},
    {"version", field_integer, offsetof(Choice, version), 1, G_MAXINT32},
    {0},
};

static void choice_clear(Choice *choice)
{
    g_strfreev(choice->nodes);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Choice, choice_clear)

/* Without names, the nodes are all those whose agents are there. */
static bool read_choice(const Call *call, Choice *choice, GError **error)
{
    if (!fields_read(choice_fields, call->body, choice, error)) {
        return false;
    }
    if (!choice->nodes || !*choice->nodes) {
        g_autoptr(json_t) survey = caches_survey(call->server->caches);
        g_strfreev(choice->nodes);
        choice->nodes = caches_nodes_in_order(survey);
        return *choice->nodes || fail(error, ERROR_UNAVAILABLE, "no node's agent is connected");
    }
    g_auto(DbReader) reader = db_read(call->server->readers, error);
    for (char **name = choice->nodes; reader.db && *name; name++) {
        g_autoptr(Rows) row = node_find(reader.db, *name, error);
        if (!row) {
            return false;
        }
    }
    return reader.db;
}

static bool warm(Server *server, const DatasetVersion *version, char *const *nodes, GError **error)
{
    g_autofree char *user =
        g_strdup_printf(USER_OF_WARM_UP "%08x%08x", g_random_int(), g_random_int());
    bool sound = true;
    provisioner_note_warming(server->provisioner, true);
    for (char *const *node = nodes; sound && *node; node++) {
        g_autofree char *folder = supply_attach(server, *node, version, user, false, error);
        sound = folder;
    }
    supply_introduce(server, version->digest);
    for (char *const *node = nodes; sound && *node; node++) {
        sound = supply_warm(server, *node, version->digest, user, error);
    }
    provisioner_note_warming(server->provisioner, false);
    return sound;
}

bool warm_dataset(Call *call, GError **error)
{
    g_auto(Choice) choice = {0};
    g_autoptr(DatasetVersion) version =
        read_choice(call, &choice, error)
            ? dataset_version_look_up(call, DATASET_USE, choice.version, error)
            : NULL;
    return version && warm(call->server, version, choice.nodes, error) &&
           call_reply(call, 202,
                      json_pack("{sI so}", "version", (json_int_t)version->number, "nodes",
                                json_from_strv(choice.nodes)));
}

/* The provisioner may not have let go yet of a job that has just ended. */
static bool evict_from(Server *server, const char *node, const char *digest, GError **error)
{
    g_autoptr(json_t) status = caches_status(server->caches, node);
    const json_t *manifest = status_manifest(status, digest);
    g_autoptr(Demand) demand = manifest ? demand_survey(server, error) : NULL;
    if (!demand) {
        return !manifest;
    }
    if (g_hash_table_contains(demand->pinned, digest)) {
        return fail(error, ERROR_CONFLICT, "it is pinned, or another dataset of the same files is");
    }
    g_auto(GStrv) users = json_to_strv(json_object_get(manifest, "users"));
    for (char **user = users; *user; user++) {
        if (g_hash_table_contains(demand->users, *user)) {
            return fail(error, ERROR_CONFLICT, "a job on node %s is reading it, or waiting to",
                        node);
        }
        if (!supply_detach(server, node, digest, *user, error)) {
            return false;
        }
    }
    return supply_pin(server, node, digest, false, error) &&
           supply_evict(server, node, digest, error);
}

bool evict_dataset(Call *call, GError **error)
{
    g_auto(Choice) choice = {0};
    g_autoptr(Dataset) dataset =
        read_choice(call, &choice, error) ? dataset_look_up(call, DATASET_OWN, error) : NULL;
    g_autoptr(DatasetVersion) named =
        dataset && choice.version
            ? dataset_version_look_up(call, DATASET_OWN, choice.version, error)
            : NULL;
    g_autoptr(Rows) versions =
        dataset && (named || !choice.version)
            ? db_pool_query(
                  call->server->readers,
                  "SELECT digest FROM dataset_versions WHERE dataset_id = $1 AND $2 IN (0, number)",
                  WITH(INT(dataset->id), INT(choice.version)), error)
            : NULL;
    while (versions && rows_next(versions)) {
        for (char **node = choice.nodes; *node; node++) {
            if (!evict_from(call->server, *node, rows_text(versions, "digest"), error)) {
                return fail_within(error, "cannot evict %s: ", dataset->name);
            }
        }
    }
    return versions && call_reply_dataset(call, 200, dataset->name, error);
}

/* For each digest, a list of the versions that have it, as "NAME@NUMBER". */
static json_t *name_manifests(const Server *server, GError **error)
{
    g_autoptr(Rows) rows =
        db_pool_query(server->readers,
                      "SELECT v.digest, v.number, d.name FROM " DATASET_VERSION_TABLES
                      " ORDER BY d.name, v.number",
                      NULL, error);
    json_t *names = rows ? json_object() : NULL;
    while (rows && rows_next(rows)) {
        const char *digest = rows_text(rows, "digest");
        if (!json_object_get(names, digest)) {
            json_object_set_new(names, digest, json_array());
        }
        json_array_append_new(json_object_get(names, digest),
                              json_pack("{ss sI}", "name", rows_text(rows, "name"), "version",
                                        (json_int_t)rows_integer(rows, "number")));
    }
    return names;
}

static json_t *tier_to_json(const json_t *status, const char *name)
{
    const json_t *tier = json_object_get(json_object_get(status, "tiers"), name);
    return json_is_object(tier)
               ? json_pack("{sI sI}", "capacity_bytes",
                           (json_int_t)json_get_integer(tier, "capacity_bytes"), "used_bytes",
                           (json_int_t)json_get_integer(tier, "used_bytes"))
               : json_null();
}

static json_t *cache_to_json(const Call *call, const char *node, const json_t *status,
                             const json_t *names)
{
    json_t *copies = json_array();
    const json_t *manifests = json_object_get(status, "manifests");
    for (size_t i = 0; i < json_array_size(manifests); i++) {
        const json_t *manifest = json_array_get(manifests, i);
        const json_t *versions = json_object_get(names, json_get_text(manifest, "digest") ?: "");
        const json_t *sources =
            call->actor.administrator ? json_object_get(manifest, "sources") : NULL;
        json_t *copy = cached_copy_to_json(manifest);
        json_object_update_new(copy, json_pack("{so sI sb so}", "datasets",
                                               json_deep_copy(versions) ?: json_array(), "bytes",
                                               (json_int_t)json_get_integer(manifest, "bytes"),
                                               "pinned", json_get_bool(manifest, "pinned"),
                                               "sources", json_deep_copy(sources) ?: json_array()));
        json_array_append_new(copies, copy);
    }
    return json_pack("{ss sb so so so}", "node", node, "running", json_is_object(status), "disk",
                     tier_to_json(status, "disk"), "memory", tier_to_json(status, "memory"),
                     "copies", copies);
}

bool list_caches(Call *call, GError **error)
{
    g_autoptr(json_t) names = name_manifests(call->server, error);
    g_autoptr(json_t) survey = caches_survey(call->server->caches);
    g_auto(GStrv) nodes = caches_nodes_in_order(survey);
    g_autoptr(json_t) items = json_array();
    for (char **node = nodes; names && *node; node++) {
        json_array_append_new(items,
                              cache_to_json(call, *node, json_object_get(survey, *node), names));
    }
    return names && call_reply(call, 200, json_pack("{sO}", "items", items));
}
