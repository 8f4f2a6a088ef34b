#include "server/nodes/description.h"

#include "server/jobs/queue.h"
#include "server/nodes/nodes.h"

Rows *node_find(Db *db, const char *name, GError **error)
{
    return db_query_one(db, "SELECT * FROM nodes WHERE name = $1", WITH(TEXT(name)), error,
                        "there is no node \"%.60s\"; see \"berth node ls\"", name);
}

static GpuFacts *gpu_facts(const json_t *gpus)
{
    GpuFacts *facts = g_new(GpuFacts, json_array_size(gpus));
    for (size_t i = 0; i < json_array_size(gpus); i++) {
        const json_t *gpu = json_array_get(gpus, i);
        facts[i] = (GpuFacts){
            .id = json_get_text(gpu, "id"),
            .model = json_get_text(gpu, "model"),
            .index = (int)json_get_integer(gpu, "index"),
            .memory_bytes = json_get_integer(gpu, "memory_bytes"),
            .island = (int)json_get_integer(gpu, "island"),
            .numa = (int)json_get_integer(gpu, "numa"),
        };
    }
    return facts;
}

static GStrv label_list(json_t *labels)
{
    GStrv list = g_new0(char *, json_object_size(labels) + 1), next = list;
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach (labels, key, value) {
        *next++ = g_strconcat(key, "=", json_string_value(value), NULL);
    }
    return list;
}

NodeDescription *node_description_from_row(Rows *row)
{
    NodeDescription *node = g_new(NodeDescription, 1);
    node->inventory = json_loads(rows_text(row, "inventory"), 0, NULL);
    node->labels = json_loads(rows_text(row, "labels"), 0, NULL);
    g_autoptr(json_t) data = json_loads(rows_text(row, "data"), 0, NULL);
    const json_t *gpus = json_object_get(node->inventory, "gpus");
    node->facts = (NodeFacts){
        .name = g_strdup(rows_text(row, "name")),
        .cpu_milli = json_get_integer(node->inventory, "cpu_milli"),
        .memory_bytes = json_get_integer(node->inventory, "memory_bytes"),
        .disk_bytes = json_get_integer(node->inventory, "disk_bytes"),
        .gpus = gpu_facts(gpus),
        .gpu_count = json_array_size(gpus),
        .labels = label_list(node->labels),
        .data = json_to_strv(data),
        .cordoned = !g_str_equal(rows_text(row, "state"), "ready"),
    };
    return node;
}

void node_description_free(NodeDescription *node)
{
    g_free((char *)node->facts.name);
    g_free((GpuFacts *)node->facts.gpus);
    g_strfreev((GStrv)node->facts.labels);
    g_strfreev((GStrv)node->facts.data);
    json_decref(node->inventory);
    json_decref(node->labels);
    g_free(node);
}

static void tell_scheduler(void *context, void *data)
{
    const Server *server = context;
    const NodeDescription *node = data;
    g_autoptr(json_t) reported = nodes_inventory(server->nodes, node->facts.name);
    if (reported) {
        queue_set_node(server->queue, &node->facts);
    }
}

bool node_announce(Txn *txn, const char *name, GError **error)
{
    g_autoptr(Rows) row = node_find(txn->db, name, error);
    if (!row) {
        return false;
    }
    txn_after_commit(txn, tell_scheduler, node_description_from_row(row),
                     (GDestroyNotify)node_description_free);
    queue_defer_decisions(txn);
    return true;
}
