#include "engine/kube/census.h"

#include "base/clock.h"
#include "base/lock.h"
#include "engine/kube/reading.h"
#include "kube/names.h"
#include "kube/object.h"

#include <string.h>

enum {
    REST_MS_MIN = 1000,
    REST_MS_MAX = 120000,
    /* For so long, work is still given to a cluster that does not answer. */
    TROUBLED_TICKS_MAX = 5,
};

/* A pod may name a node before we have heard of it, or after it has gone, so these are never
 * removed. */
typedef struct {
    char *name;
    bool present;
    int list; /* In which it was last seen. */
    EngineNode reading;
    char *rdma_resource;
    guint boot;
    int misses;

    NodeAmounts taken, fixed;
    json_t *instances_taken;
    int agents;
    char *agent_image;

    char *refusal; /* While it rests. */
    int64_t rest_ms, rests_until_ms;
} Node;

/* Somebody else's pod. */
typedef struct {
    Node *node;
    int list;
    NodeAmounts requests;
    json_t *instances;
    bool is_agent;
    bool is_fixture; /* It will never leave, so no job should wait for its CPUs and memory. */
} Lodger;

struct Census {
    const ClusterOptions *cluster;
    GMutex lock; /* Guards what follows. */
    NodeWatcher *watcher;
    void *data;
    GHashTable *nodes;   /* By name. */
    GHashTable *lodgers; /* By uid. */
    int node_list, pod_list;
    bool nodes_listed, pods_listed;
    int troubled_ticks;
};

static void node_free(void *data)
{
    Node *node = data;
    engine_node_clear(&node->reading);
    json_decref(node->instances_taken);
    g_free(node->name);
    g_free(node->rdma_resource);
    g_free(node->agent_image);
    g_free(node->refusal);
    g_free(node);
}

static void lodger_free(void *lodger)
{
    json_decref(((Lodger *)lodger)->instances);
    g_free(lodger);
}

Census *census_new(const ClusterOptions *cluster)
{
    Census *census = g_new0(Census, 1);
    census->cluster = cluster;
    census->nodes = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, node_free);
    census->lodgers = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, lodger_free);
    g_mutex_init(&census->lock);
    return census;
}

void census_free(Census *census)
{
    g_hash_table_unref(census->lodgers);
    g_hash_table_unref(census->nodes);
    g_mutex_clear(&census->lock);
    g_free(census);
}

static Node *node_named(Census *census, const char *name)
{
    Node *node = g_hash_table_lookup(census->nodes, name ?: "");
    if (!node) {
        node = g_new0(Node, 1);
        node->name = g_strdup(name ?: "");
        g_hash_table_insert(census->nodes, node->name, node);
    }
    return node;
}

/* Of every node, if `node` is NULL. */
static void tell(const Census *census, const Node *node)
{
    if (census->watcher && census->nodes_listed && census->pods_listed) {
        g_autofree char *name = node ? cluster_node_name(census->cluster, node->name) : NULL;
        census->watcher(name, census->data);
    }
}

static void begin_nodes(void *data)
{
    Census *census = data;
    LOCK(&census->lock);
    census->node_list++;
}

static void put_node(json_t *object, void *data)
{
    Census *census = data;
    LOCK(&census->lock);
    Node *node = node_named(census, kube_text(object, "metadata.name"));
    engine_node_clear(&node->reading);
    g_free(node->rdma_resource);
    node->reading = reading_of_node(census->cluster, object);
    node->rdma_resource = g_strdup(reading_of_rdma(census->cluster, object));
    node->boot = g_str_hash(kube_text(object, "status.nodeInfo.bootID") ?: "");
    node->present = true;
    node->list = census->node_list;
    tell(census, node);
}

static void drop_node(json_t *object, void *data)
{
    Census *census = data;
    LOCK(&census->lock);
    Node *node = node_named(census, kube_text(object, "metadata.name"));
    node->present = false;
    tell(census, node);
}

static void end_nodes(void *data)
{
    Census *census = data;
    LOCK(&census->lock);
    GHashTableIter each;
    g_hash_table_iter_init(&each, census->nodes);
    for (Node *node; g_hash_table_iter_next(&each, NULL, (void **)&node);) {
        node->present &= node->list == census->node_list;
    }
    census->nodes_listed = true;
    tell(census, NULL);
}

const MirrorHandler census_nodes_handler = {begin_nodes, put_node, end_nodes, drop_node};

/* `sign` is 1 as it comes, and -1 as it goes. */
static void charge(const Lodger *lodger, int sign)
{
    Node *node = lodger->node;
    NodeAmounts *sum = lodger->is_fixture ? &node->fixed : &node->taken;
    sum->cpu_milli += sign * lodger->requests.cpu_milli;
    sum->memory_bytes += sign * lodger->requests.memory_bytes;
    node->taken.gpus += sign * lodger->requests.gpus;
    reading_add_counts(&node->instances_taken, lodger->instances, sign);
    node->agents += sign * lodger->is_agent;
}

static bool is_our(const Census *census, const json_t *pod, const char *component)
{
    return kube_is(pod, "metadata.namespace", census->cluster->namespace) &&
           g_strcmp0(kube_label(pod, LABEL_NAME), "berth") == 0 &&
           g_strcmp0(kube_label(pod, LABEL_COMPONENT), component) == 0;
}

/* A static pod is owned by its node. */
static bool is_fixture(const Census *census, const json_t *pod)
{
    const json_t *owners = kube_get(pod, "metadata.ownerReferences");
    return kube_find(owners, "kind", "DaemonSet") || kube_find(owners, "kind", "Node") ||
           is_our(census, pod, "server");
}

static void begin_pods(void *data)
{
    Census *census = data;
    LOCK(&census->lock);
    census->pod_list++;
}

static void put_pod(json_t *pod, void *data)
{
    Census *census = data;
    const char *uid = kube_text(pod, "metadata.uid") ?: "";
    bool in_our_books = kube_is(pod, "metadata.namespace", census->cluster->namespace) &&
                        g_strcmp0(kube_label(pod, LABEL_SITE), census->cluster->site->id) == 0;
    if (in_our_books) {
        return;
    }
    LOCK(&census->lock);
    const Lodger now = {
        .node = node_named(census, kube_text(pod, "spec.nodeName")),
        .list = census->pod_list,
        .requests = reading_of_requests(census->cluster->site, pod),
        .instances = reading_of_instance_requests(census->cluster->site, pod),
        .is_agent = is_our(census, pod, "agent") && kube_is(pod, "status.phase", "Running"),
        .is_fixture = is_fixture(census, pod),
    };
    const Lodger *before = g_hash_table_lookup(census->lodgers, uid);
    bool is_news = !before || memcmp(&before->requests, &now.requests, sizeof now.requests) != 0;
    if (before) {
        charge(before, -1);
    }
    charge(&now, 1);
    g_hash_table_insert(census->lodgers, g_strdup(uid), g_memdup2(&now, sizeof now));
    if (is_our(census, pod, "agent")) {
        const json_t *container = json_array_get(kube_get(pod, "spec.containers"), 0);
        g_free(now.node->agent_image);
        now.node->agent_image = g_strdup(json_get_text(container, "image"));
    }
    if (is_news) {
        tell(census, now.node);
    }
}

static void drop_pod(json_t *pod, void *data)
{
    Census *census = data;
    const char *uid = kube_text(pod, "metadata.uid") ?: "";
    LOCK(&census->lock);
    const Lodger *lodger = g_hash_table_lookup(census->lodgers, uid);
    if (lodger) {
        charge(lodger, -1);
        tell(census, lodger->node);
        g_hash_table_remove(census->lodgers, uid);
    }
}

static void end_pods(void *data)
{
    Census *census = data;
    LOCK(&census->lock);
    GHashTableIter each;
    g_hash_table_iter_init(&each, census->lodgers);
    for (Lodger *lodger; g_hash_table_iter_next(&each, NULL, (void **)&lodger);) {
        if (lodger->list != census->pod_list) {
            charge(lodger, -1);
            g_hash_table_iter_remove(&each);
        }
    }
    census->pods_listed = true;
    tell(census, NULL);
}

const MirrorHandler census_pods_handler = {begin_pods, put_pod, end_pods, drop_pod};

void census_watch(Census *census, NodeWatcher *watcher, void *data)
{
    LOCK(&census->lock);
    census->watcher = watcher;
    census->data = data;
}

/* Kubernetes itself waits for five. */
static bool has_missed_too_many(const Node *node)
{
    return node->misses > 1;
}

static const char *why_unavailable(const Census *census, const Node *node)
{
    if (census->troubled_ticks >= TROUBLED_TICKS_MAX) {
        return "its cluster cannot be reached";
    }
    return has_missed_too_many(node) ? KUBELET_IS_SILENT
                                     : (node->reading.unavailable ?: node->refusal);
}

NodePresence census_find(Census *census, const char *name, EngineNode *found)
{
    LOCK(&census->lock);
    const Node *node = g_hash_table_lookup(census->nodes, name);
    if (!census->nodes_listed || !census->pods_listed) {
        return NODE_UNKNOWN;
    }
    if (!node || !node->present) {
        return NODE_GONE;
    }
    *found = node->reading;
    json_incref(found->labels);
    json_incref(found->instances);
    json_incref(found->instances_taken);
    reading_add_counts(&found->instances_taken, node->instances_taken, 1);
    found->unavailable = g_strdup(why_unavailable(census, node));
    found->late = node->misses > 0;
    found->silent |= has_missed_too_many(node);
    found->size.cpu_milli = MAX(found->size.cpu_milli - node->fixed.cpu_milli, 0);
    found->size.memory_bytes = MAX(found->size.memory_bytes - node->fixed.memory_bytes, 0);
    found->has_rdma = node->rdma_resource;
    found->taken = node->taken;
    found->taken.gpus += node->reading.taken.gpus;
    return NODE_PRESENT;
}

NodeTraits census_traits(Census *census, const char *name)
{
    LOCK(&census->lock);
    const Node *node = node_named(census, name);
    return (NodeTraits){node->reading.accelerator, g_strdup(node->rdma_resource),
                        g_strdup(node->agent_image), !node->reading.adds_image_groups};
}

void node_traits_clear(NodeTraits *traits)
{
    g_free(traits->rdma_resource);
    g_free(traits->agent_image);
}

guint census_boot(Census *census, const char *name)
{
    LOCK(&census->lock);
    return node_named(census, name)->boot;
}

void census_note_refusal(Census *census, const char *name, const char *why)
{
    LOCK(&census->lock);
    Node *node = node_named(census, name);
    if (!node->refusal) {
        node->refusal = g_strconcat("it has just turned a pod away: ", why, NULL);
        node->rest_ms = CLAMP(2 * node->rest_ms, REST_MS_MIN, REST_MS_MAX);
        node->rests_until_ms = clock_monotonic_ms() + node->rest_ms;
        tell(census, node);
    }
}

void census_note_success(Census *census, const char *name)
{
    LOCK(&census->lock);
    node_named(census, name)->rest_ms = 0;
}

void census_note_misses(Census *census, const char *name, int misses)
{
    LOCK(&census->lock);
    Node *node = node_named(census, name);
    node->misses = misses;
    tell(census, node);
}

void census_tick(Census *census, bool is_current)
{
    LOCK(&census->lock);
    bool was_stale = census->troubled_ticks >= TROUBLED_TICKS_MAX;
    census->troubled_ticks = is_current ? 0 : MIN(census->troubled_ticks + 1, TROUBLED_TICKS_MAX);
    if (was_stale != (census->troubled_ticks >= TROUBLED_TICKS_MAX)) {
        tell(census, NULL);
    }
    int64_t now_ms = clock_monotonic_ms();
    GHashTableIter each;
    g_hash_table_iter_init(&each, census->nodes);
    for (Node *node; g_hash_table_iter_next(&each, NULL, (void **)&node);) {
        if (node->refusal && now_ms >= node->rests_until_ms) {
            g_clear_pointer(&node->refusal, g_free);
            tell(census, node);
        }
    }
}

static int64_t count_instances(const Node *node)
{
    int64_t sum = 0;
    const char *resource = NULL;
    json_t *count = NULL;
    json_object_foreach (node->reading.instances, resource, count) {
        sum += json_integer_value(count);
    }
    return sum;
}

CensusSummary census_summary(Census *census)
{
    CensusSummary summary = {.agentless = g_ptr_array_new_with_free_func(g_free)};
    LOCK(&census->lock);
    GHashTableIter each;
    g_hash_table_iter_init(&each, census->nodes);
    for (Node *node; g_hash_table_iter_next(&each, NULL, (void **)&node);) {
        summary.nodes += node->present;
        if (!node->present || node->reading.silent) {
            continue;
        }
        if (node->agents > 0) {
            summary.agents++;
            summary.gpus += node->reading.size.gpus + count_instances(node);
        } else if (node->reading.accelerator) {
            g_ptr_array_add(summary.agentless, g_strdup(node->name));
        }
    }
    return summary;
}

void census_summary_clear(CensusSummary *summary)
{
    g_ptr_array_unref(summary->agentless);
}
