#include "sim/pack.h"

#include "base/error.h"
#include "base/units.h"
#include "sim/csv.h"
#include "sim/figures.h"
#include "sim/site.h"

#include <math.h>

enum {
    GPUS_MAX = 1024,
    AMOUNT_MAX = 1000000000,
};

typedef struct {
    Scheduler *scheduler;
    GHashTable *node_names;
    GArray *pods; /* Of Requests. */
    GStringChunk *models;
    int64_t capacity_milli, listed_milli;

    int64_t offered, placed, requested_milli, allocated_milli;
    int64_t records, recorded_milli; /* Of the moments at which the load rounds to its target. */
} Packing;

/* Both tables start with the same columns. */
enum {
    COLUMN_CPU,
    COLUMN_MEMORY,
    COLUMN_GPUS,
    COLUMN_MODEL,
    COLUMN_NODE_NAME,
    COLUMN_POD_SHARE = COLUMN_NODE_NAME,
};
static const CsvColumn node_columns[] = {
    {"cpu_milli"}, {"memory_mib"}, {"gpu"}, {"model", .optional = true}, {"sn"}, {0},
};
static const CsvColumn pod_columns[] = {
    {"cpu_milli"}, {"memory_mib"}, {"num_gpu"}, {"gpu_spec", .optional = true}, {"gpu_milli"}, {0},
};

static bool read_size(const CsvRow *row, Resources *size, GError **error)
{
    int64_t cpu_milli = 0, memory_mib = 0, gpus = 0;
    if (!csv_integer(row, COLUMN_CPU, AMOUNT_MAX, &cpu_milli, error) ||
        !csv_integer(row, COLUMN_MEMORY, AMOUNT_MAX, &memory_mib, error) ||
        !csv_integer(row, COLUMN_GPUS, GPUS_MAX, &gpus, error)) {
        return false;
    }
    *size = (Resources){
        .gpu_milli = gpus * 1000, .cpu_milli = cpu_milli, .memory_bytes = memory_mib * MIB};
    return true;
}

static bool read_node(const CsvRow *row, void *data, GError **error)
{
    Packing *packing = data;
    const char *name = csv_text(row, COLUMN_NODE_NAME);
    Resources size;
    if (!read_size(row, &size, error)) {
        return false;
    }
    if (!g_hash_table_add(packing->node_names, g_strdup(name))) {
        return csv_refuse(row, COLUMN_NODE_NAME, "is the name of an earlier node too", error);
    }
    site_add_node(packing->scheduler, name, size, csv_text(row, COLUMN_MODEL));
    packing->capacity_milli += size.gpu_milli;
    return true;
}

static bool read_pod(const CsvRow *row, void *data, GError **error)
{
    Packing *packing = data;
    Request pod = {DEFAULT_POOL, .workers = 1};
    int64_t share = 0;
    if (!read_size(row, &pod.each, error) ||
        (pod.each.gpu_milli > 0 && !csv_integer(row, COLUMN_POD_SHARE, 1000, &share, error))) {
        return false;
    }
    if (pod.each.gpu_milli > 1000 && share < 1000) {
        return csv_refuse(row, COLUMN_POD_SHARE, "must be 1000 for a pod of several GPUs", error);
    }
    pod.each.gpu_milli = pod.each.gpu_milli / 1000 * share;
    if (*csv_text(row, COLUMN_MODEL) && share > 0) {
        pod.gpu_model = g_string_chunk_insert_const(packing->models, csv_text(row, COLUMN_MODEL));
    }
    g_array_append_val(packing->pods, pod);
    packing->listed_milli += pod.each.gpu_milli;
    return true;
}

/* The scheduler hears of a pod only now, so it learns the mix from those that came before. */
static void offer(Packing *packing, const Request *pod)
{
    JobFacts job = {++packing->offered, "pods", .request = *pod};
    scheduler_set_job(packing->scheduler, &job, 0);
    g_autoptr(GPtrArray) decisions = scheduler_decide(packing->scheduler, 0, &(int64_t){0});
    packing->requested_milli += pod->each.gpu_milli;
    if (decisions->len == 0) {
        scheduler_forget_job(packing->scheduler, job.id, 0);
        return;
    }
    scheduler_carry_out(packing->scheduler, decisions->pdata[0], 0);
    packing->placed++;
    packing->allocated_milli += pod->each.gpu_milli;
}

static double percent_of(const Packing *packing, double milli)
{
    return 100 * milli / (double)packing->capacity_milli;
}

/* First each pod once in a random order, and then any of them, again and again. */
static const Request *draw(const Packing *packing, GRand *random)
{
    Request *pods = (Request *)packing->pods->data;
    int count = (int)packing->pods->len;
    if (packing->offered >= count) {
        return &pods[g_rand_int_range(random, 0, count)];
    }
    Request *next = &pods[packing->offered];
    Request *chosen = &pods[g_rand_int_range(random, (int)packing->offered, count)];
    Request swapped = *next;
    *next = *chosen;
    *chosen = swapped;
    return next;
}

static void offer_all(Packing *packing, const PackOptions *options)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(options->seed);
    int64_t most_milli = packing->capacity_milli * options->load_percent / 100;
    for (const Request *pod = draw(packing, random);
         packing->requested_milli + pod->each.gpu_milli <= most_milli;
         pod = draw(packing, random)) {
        offer(packing, pod);
        if (llround(percent_of(packing, (double)packing->requested_milli)) ==
            options->load_percent) {
            packing->records++;
            packing->recorded_milli += packing->allocated_milli;
        }
    }
}

static json_t *report(const Packing *packing, const PackOptions *options)
{
    /* In a small cluster one pod is more than a percent, so there may be no such moment. */
    double allocated_milli = packing->records > 0
                                 ? (double)packing->recorded_milli / (double)packing->records
                                 : (double)packing->allocated_milli;
    return json_pack("{so so sI sI ss sI sI sI sI}", "allocated_percent",
                     figure(percent_of(packing, allocated_milli)), "requested_percent",
                     figure(percent_of(packing, (double)packing->requested_milli)), "load_percent",
                     (json_int_t)options->load_percent, "seed", (json_int_t)options->seed,
                     "placement", options->fullest_first ? "fullest-first" : "least-fragmentation",
                     "nodes", (json_int_t)g_hash_table_size(packing->node_names), "gpus",
                     (json_int_t)packing->capacity_milli / 1000, "pods_offered",
                     (json_int_t)packing->offered, "pods_placed", (json_int_t)packing->placed);
}

json_t *sim_pack(const PackOptions *options, GError **error)
{
    /* Any number of pods may share a card. One that does not fit is dropped, so nothing is reserved
     * for it. */
    g_autoptr(Scheduler) scheduler =
        site_new(json_pack("{s[{ss si sb sb}]}", "pools", "name", DEFAULT_POOL, "gpu_sharing", 1000,
                           "backfill", false, "fullest_first", options->fullest_first));
    g_autoptr(GHashTable) names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GArray) pods = g_array_new(false, false, sizeof(Request));
    g_autoptr(GStringChunk) models = g_string_chunk_new(256);
    Packing packing = {scheduler, names, pods, models};
    if (!csv_read(options->nodes_path, node_columns, read_node, &packing, error) ||
        !csv_read(options->pods_path, pod_columns, read_pod, &packing, error)) {
        return NULL;
    }
    if (packing.capacity_milli == 0 || packing.listed_milli == 0) {
        error_set(error, ERROR_INVALID, "%s: no row has a GPU, so there is nothing to pack",
                  packing.capacity_milli == 0 ? options->nodes_path : options->pods_path);
        return NULL;
    }
    offer_all(&packing, options);
    return report(&packing, options);
}
