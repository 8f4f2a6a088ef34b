#include "sched/scheduler.h"

#include "base/error.h"

#include <inttypes.h>
#include <string.h>

typedef struct {
    char *name;
    Resources size;
    GStrv gpus;
    GHashTable *tenants; /* The Entries that are allocated here. */
    /* Derived from the above by node_recount(). */
    Resources room;
    GPtrArray *free_gpus;
} Node;

typedef struct {
    int64_t job;
    int64_t queued_ms;
    Resources resources;
    Node *node; /* NULL while it waits. */
    GStrv gpus;
} Entry;

struct Scheduler {
    GPtrArray *nodes;
    GHashTable *entries; /* By job id. */
    /* Waiting Entries, in a tree for each distinct request. If the first of a shape does not fit,
     * none does, so a decision costs the same however long the queue is. */
    GHashTable *shapes;
};

static guint shape_hash(const void *key)
{
    const Resources *shape = key;
    return (guint)(shape->cpu_milli * 31 + (shape->memory_bytes >> 20) * 131 + shape->gpu_milli);
}

static gboolean shape_equal(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(Resources)) == 0;
}

static int by_arrival(const void *a, const void *b)
{
    const Entry *first = a, *second = b;
    if (first->queued_ms != second->queued_ms) {
        return first->queued_ms < second->queued_ms ? -1 : 1;
    }
    return (first->job > second->job) - (first->job < second->job);
}

static void node_free(void *data)
{
    Node *node = data;
    g_free(node->name);
    g_strfreev(node->gpus);
    g_hash_table_unref(node->tenants);
    g_ptr_array_unref(node->free_gpus);
    g_free(node);
}

static void entry_free(void *data)
{
    Entry *entry = data;
    g_strfreev(entry->gpus);
    g_free(entry);
}

void placement_free(Placement *placement)
{
    g_free(placement->node);
    g_strfreev(placement->gpus);
    g_free(placement);
}

Scheduler *scheduler_new(void)
{
    Scheduler *scheduler = g_new0(Scheduler, 1);
    scheduler->nodes = g_ptr_array_new_with_free_func(node_free);
    scheduler->entries = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, entry_free);
    scheduler->shapes =
        g_hash_table_new_full(shape_hash, shape_equal, g_free, (GDestroyNotify)g_tree_unref);
    return scheduler;
}

void scheduler_free(Scheduler *scheduler)
{
    g_hash_table_unref(scheduler->shapes);
    g_hash_table_unref(scheduler->entries);
    g_ptr_array_unref(scheduler->nodes);
    g_free(scheduler);
}

static void node_recount(Node *node)
{
    g_autoptr(GHashTable) held = g_hash_table_new(g_str_hash, g_str_equal);
    node->room = node->size;
    GHashTableIter tenants;
    g_hash_table_iter_init(&tenants, node->tenants);
    for (void *key; g_hash_table_iter_next(&tenants, &key, NULL);) {
        const Entry *entry = key;
        node->room = resources_minus(node->room, entry->resources);
        for (char **gpu = entry->gpus; *gpu; gpu++) {
            g_hash_table_add(held, *gpu);
        }
    }
    g_ptr_array_set_size(node->free_gpus, 0);
    for (char **gpu = node->gpus; *gpu; gpu++) {
        if (!g_hash_table_contains(held, *gpu)) {
            g_ptr_array_add(node->free_gpus, *gpu);
        }
    }
    node->room.gpu_milli = node->free_gpus->len * INT64_C(1000);
}

static Node *find_node(const Scheduler *scheduler, const char *name)
{
    for (guint i = 0; i < scheduler->nodes->len; i++) {
        Node *node = scheduler->nodes->pdata[i];
        if (g_str_equal(node->name, name)) {
            return node;
        }
    }
    return NULL;
}

/* A job can be allocated on a node that has not been described yet, which then has no room. */
static Node *need_node(Scheduler *scheduler, const char *name)
{
    Node *node = find_node(scheduler, name);
    if (!node) {
        node = g_new0(Node, 1);
        node->name = g_strdup(name);
        node->gpus = g_new0(char *, 1);
        node->tenants = g_hash_table_new(NULL, NULL);
        node->free_gpus = g_ptr_array_new();
        g_ptr_array_add(scheduler->nodes, node);
    }
    return node;
}

void scheduler_set_node(Scheduler *scheduler, const char *name, Resources size, char *const *gpus)
{
    Node *node = need_node(scheduler, name);
    g_strfreev(node->gpus);
    node->gpus = g_strdupv((char **)gpus);
    node->size = size;
    node->size.gpu_milli = g_strv_length(node->gpus) * INT64_C(1000);
    node_recount(node);
}

void scheduler_forget(Scheduler *scheduler, int64_t job)
{
    Entry *entry = g_hash_table_lookup(scheduler->entries, &job);
    if (!entry) {
        return;
    }
    if (entry->node) {
        g_hash_table_remove(entry->node->tenants, entry);
        node_recount(entry->node);
    } else {
        GTree *line = g_hash_table_lookup(scheduler->shapes, &entry->resources);
        g_tree_remove(line, entry);
        if (g_tree_nnodes(line) == 0) {
            g_hash_table_remove(scheduler->shapes, &entry->resources);
        }
    }
    g_hash_table_remove(scheduler->entries, &job);
}

static Entry *replace_entry(Scheduler *scheduler, int64_t job, Resources resources)
{
    scheduler_forget(scheduler, job);
    Entry *entry = g_new0(Entry, 1);
    *entry = (Entry){.job = job, .resources = resources};
    g_hash_table_insert(scheduler->entries, &entry->job, entry);
    return entry;
}

void scheduler_enqueue(Scheduler *scheduler, int64_t job, int64_t queued_ms, Resources wanted)
{
    Entry *entry = replace_entry(scheduler, job, wanted);
    entry->queued_ms = queued_ms;
    GTree *line = g_hash_table_lookup(scheduler->shapes, &wanted);
    if (!line) {
        line = g_tree_new(by_arrival);
        g_hash_table_insert(scheduler->shapes, g_memdup2(&wanted, sizeof wanted), line);
    }
    g_tree_insert(line, entry, entry);
}

void scheduler_allocate(Scheduler *scheduler, const Placement *placement, Resources taken)
{
    Entry *entry = replace_entry(scheduler, placement->job, taken);
    entry->node = need_node(scheduler, placement->node);
    entry->gpus = g_strdupv(placement->gpus);
    g_hash_table_add(entry->node->tenants, entry);
    node_recount(entry->node);
}

/* The first node that could run this if it were empty, or -1. */
static int home_of(const Scheduler *scheduler, Resources wanted)
{
    for (guint i = 0; i < scheduler->nodes->len; i++) {
        const Node *node = scheduler->nodes->pdata[i];
        if (resources_fit(wanted, node->size)) {
            return (int)i;
        }
    }
    return -1;
}

/* A GTreeNode for the front of each shape that could ever run. */
static GPtrArray *line_fronts(const Scheduler *scheduler)
{
    GPtrArray *fronts = g_ptr_array_new();
    GHashTableIter shapes;
    g_hash_table_iter_init(&shapes, scheduler->shapes);
    for (void *shape, *line; g_hash_table_iter_next(&shapes, &shape, &line);) {
        if (home_of(scheduler, *(Resources *)shape) >= 0) {
            g_ptr_array_add(fronts, g_tree_node_first(line));
        }
    }
    return fronts;
}

static guint oldest_front(const GPtrArray *fronts)
{
    guint oldest = 0;
    for (guint i = 1; i < fronts->len; i++) {
        if (by_arrival(g_tree_node_key(fronts->pdata[i]), g_tree_node_key(fronts->pdata[oldest])) <
            0) {
            oldest = i;
        }
    }
    return oldest;
}

/* A node as it would be after the decisions so far. */
typedef struct {
    Resources room;
    guint gpus_given;
} Draft;

static Placement *place(const Scheduler *scheduler, Draft *drafts, const Entry *entry)
{
    for (guint i = 0; i < scheduler->nodes->len; i++) {
        if (!resources_fit(entry->resources, drafts[i].room)) {
            continue;
        }
        const Node *node = scheduler->nodes->pdata[i];
        int64_t gpu_count = entry->resources.gpu_milli / 1000;
        Placement *placement = g_new0(Placement, 1);
        *placement = (Placement){entry->job, g_strdup(node->name), g_new0(char *, gpu_count + 1)};
        for (int64_t n = 0; n < gpu_count; n++) {
            placement->gpus[n] = g_strdup(node->free_gpus->pdata[drafts[i].gpus_given++]);
        }
        drafts[i].room = resources_minus(drafts[i].room, entry->resources);
        return placement;
    }
    return NULL;
}

GPtrArray *scheduler_decide(const Scheduler *scheduler, guint count_max)
{
    GPtrArray *placements = g_ptr_array_new_with_free_func((GDestroyNotify)placement_free);
    g_autofree Draft *drafts = g_new0(Draft, scheduler->nodes->len);
    for (guint i = 0; i < scheduler->nodes->len; i++) {
        drafts[i].room = ((const Node *)scheduler->nodes->pdata[i])->room;
    }
    g_autoptr(GPtrArray) fronts = line_fronts(scheduler);
    bool set_aside = false;
    while (fronts->len > 0 && placements->len < count_max) {
        guint oldest = oldest_front(fronts);
        const Entry *entry = g_tree_node_key(fronts->pdata[oldest]);
        Placement *placement = place(scheduler, drafts, entry);
        if (placement) {
            g_ptr_array_add(placements, placement);
        } else if (!set_aside) {
            Draft *home = &drafts[home_of(scheduler, entry->resources)];
            home->room = resources_minus(home->room, entry->resources);
            set_aside = true;
        }
        fronts->pdata[oldest] = placement ? g_tree_node_next(fronts->pdata[oldest]) : NULL;
        if (!fronts->pdata[oldest]) {
            g_ptr_array_remove_index_fast(fronts, oldest);
        }
    }
    return placements;
}

char *scheduler_explain(const Scheduler *scheduler, int64_t job)
{
    const Entry *entry = g_hash_table_lookup(scheduler->entries, &job);
    if (!entry || entry->node) {
        return NULL;
    }
    int home = home_of(scheduler, entry->resources);
    if (home < 0) {
        return g_strdup("asks for more than any node now has");
    }
    const Node *node = scheduler->nodes->pdata[home];
    g_autofree char *available = NULL;
    g_autofree char *lack = resources_describe_lack(entry->resources, node->room, &available);
    if (lack) {
        return g_strconcat("waits for ", lack, ", with ", available, " free", NULL);
    }
    g_autoptr(GPtrArray) fronts = line_fronts(scheduler);
    const Entry *oldest = g_tree_node_key(fronts->pdata[oldest_front(fronts)]);
    if (resources_fit(oldest->resources, node->room)) {
        return NULL;
    }
    return g_strdup_printf("waits behind job %" PRId64 ", which came first and needs the room",
                           oldest->job);
}

bool scheduler_admit(const Scheduler *scheduler, Resources *wanted, const char **key,
                     GError **error)
{
    const Node *largest = NULL;
    for (guint i = 0; i < scheduler->nodes->len; i++) {
        const Node *node = scheduler->nodes->pdata[i];
        Resources completed = resources_with_defaults(*wanted, node->size);
        if (resources_fit(completed, node->size)) {
            *wanted = completed;
            return true;
        }
        largest = !largest || resources_fit(largest->size, node->size) ? node : largest;
    }
    if (!largest) {
        return fail(error, ERROR_UNAVAILABLE, "no node has connected yet; see \"berth doctor\"");
    }
    Resources completed = resources_with_defaults(*wanted, largest->size);
    *key = completed.gpu_milli > largest->size.gpu_milli   ? "gpus"
           : completed.cpu_milli > largest->size.cpu_milli ? "cpus"
                                                           : "memory";
    g_autofree char *available = NULL;
    g_autofree char *lack = resources_describe_lack(completed, largest->size, &available);
    return fail(error, ERROR_INVALID, "a job with %s can never run: the largest node has %s", lack,
                available);
}

GStrv scheduler_room(const Scheduler *scheduler, const char *name, Resources *room)
{
    const Node *node = find_node(scheduler, name);
    *room = node ? node->room : (Resources){0};
    g_autoptr(GStrvBuilder) gpus = g_strv_builder_new();
    for (guint i = 0; node && i < node->free_gpus->len; i++) {
        g_strv_builder_add(gpus, node->free_gpus->pdata[i]);
    }
    return g_strv_builder_end(gpus);
}
