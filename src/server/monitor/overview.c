#include "server/monitor/overview.h"

#include "base/order.h"
#include "server/jobs/access.h"
#include "server/monitor/monitor.h"
#include "server/nodes/nodes.h"

enum {
    WHOLE_CARD = 1000
};

typedef struct {
    const Job *job;
    int rank;
} Tenant;

static NodeView *node_view_new(const Server *server, const Scene *scene, Rows *row)
{
    NodeDescription *description = node_description_from_row(server, row);
    const NodeFacts *facts = &description->facts;
    g_autoptr(Link) link = nodes_link(server->nodes, facts->name, NULL);
    NodeView *node = g_new(NodeView, 1);
    *node = (NodeView){
        description,  rows_text(row, "state"),
        link != NULL, g_hash_table_lookup(scene->samples, facts->name),
        facts->taken, .cards = g_new0(CardView, facts->gpu_count),
    };
    for (size_t i = 0; i < facts->gpu_count; i++) {
        node->cards[i].facts = &facts->gpus[i];
    }
    return node;
}

static size_t card_count(const NodeView *node)
{
    return node->description->facts.gpu_count;
}

static void node_view_free(NodeView *node)
{
    for (size_t i = 0; i < card_count(node); i++) {
        g_clear_pointer(&node->cards[i].holders, g_array_unref);
    }
    g_free(node->cards);
    node_description_free(node->description);
    g_free(node);
}

static Holder holder_of(const NodeView *node, const GpuFacts *card, const Job *job, int rank)
{
    WorkerId id = job_worker(job, rank);
    const SliceSample *slice = node->sample ? g_hash_table_lookup(node->sample->slices, &id) : NULL;
    return (Holder){job, request_share_of_card(&job->request, rank, card->memory_bytes),
                    slice ? slice->reading : reading_none(), slice && slice->throttled};
}

/* A job's workers come one after another, so two on one card make one holder. */
static void add_holder(CardView *card, Holder holder)
{
    card->holders = card->holders ?: g_array_new(false, false, sizeof(Holder));
    guint count = card->holders->len;
    Holder *last = count > 0 ? &g_array_index(card->holders, Holder, count - 1) : NULL;
    if (last && last->job == holder.job) {
        last->share.milli += holder.share.milli;
        last->share.bytes += holder.share.bytes;
        last->use.of[METRIC_GPU_MEMORY] += holder.use.of[METRIC_GPU_MEMORY];
        last->use.of[METRIC_GPU_UTILISATION] += holder.use.of[METRIC_GPU_UTILISATION];
        last->throttled |= holder.throttled;
    } else {
        g_array_append_val(card->holders, holder);
    }
    card->allocated_milli = MIN(card->allocated_milli + holder.share.milli, WHOLE_CARD);
}

static void add_worker(NodeView *node, const Job *job, int rank)
{
    resources_add(&node->allocated, request_of_rank(&job->request, rank), 1);
    char *const *ids = job->placement->workers[rank].gpus;
    for (guint own = 0; ids[own]; own++) {
        for (size_t i = 0; i < card_count(node); i++) {
            CardView *card = &node->cards[i];
            if (g_str_equal(card->facts->id, ids[own])) {
                add_holder(card, holder_of(node, card->facts, job, rank));
                card->device = worker_device(job, rank, own);
            }
        }
    }
}

/* `tenants` may be NULL. */
static void add_workers(NodeView *node, const GArray *tenants)
{
    for (guint i = 0; tenants && i < tenants->len; i++) {
        const Tenant *tenant = &g_array_index(tenants, Tenant, i);
        node->job_count += i == 0 || tenant[-1].job != tenant->job;
        add_worker(node, tenant->job, tenant->rank);
    }
}

static int compare_jobs(const void *left, const void *right)
{
    const Job *a = left, *b = right;
    return compare_numbers(a->id, b->id);
}

/* The oldest job first, so that a card's slices keep their places as others come and go. */
static GHashTable *list_tenants(const Scene *scene)
{
    GHashTable *by_node =
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_array_unref);
    g_autoptr(GList) jobs = g_list_sort(g_hash_table_get_values(scene->jobs), compare_jobs);
    for (const GList *each = jobs; each; each = each->next) {
        const Job *job = each->data;
        for (int rank = 0; rank < job->placement->count; rank++) {
            char *node = job->placement->workers[rank].node;
            GArray *tenants = g_hash_table_lookup(by_node, node);
            if (!tenants) {
                tenants = g_array_new(false, false, sizeof(Tenant));
                g_hash_table_insert(by_node, node, tenants);
            }
            g_array_append_vals(tenants, &(Tenant){job, rank}, 1);
        }
    }
    return by_node;
}

bool node_view_has_card(const NodeView *node, const CardSample *sample)
{
    for (size_t i = 0; i < card_count(node); i++) {
        if (node->cards[i].sample == sample) {
            return true;
        }
    }
    return false;
}

/* Where the node chooses the cards, ours are only places. A held one is the card that its holder
 * reported, and the free ones are the rest, in order, unless a held one may be among those or
 * MIG makes the order meaningless. */
static void pair_cards(NodeView *node, bool are_places)
{
    bool rest_are_free = are_places;
    for (size_t i = 0; i < card_count(node); i++) {
        CardView *card = &node->cards[i];
        card->sample = node_sample_card(node->sample, card->device ?: card->facts->id);
        rest_are_free &= (card->sample || !card->holders) && !card->facts->mig;
    }
    size_t next = 0, count = rest_are_free && node->sample ? node->sample->card_count : 0;
    for (size_t i = 0; i < card_count(node); i++) {
        CardView *card = &node->cards[i];
        for (; !card->holders && !card->sample && next < count; next++) {
            const CardSample *sample = &node->sample->cards[next];
            card->sample = node_view_has_card(node, sample) ? NULL : sample;
        }
    }
}

/* Nobody knows which cards other people's pods have, so they are the last of the free ones. */
static void mark_taken(NodeView *node)
{
    int64_t taken_milli = node->description->facts.taken.gpu_milli;
    for (size_t i = card_count(node); i-- > 0;) {
        CardView *card = &node->cards[i];
        if (card->facts->taken) {
            card->allocated_milli = WHOLE_CARD;
        } else if (!card->holders && !card->facts->by_resource && taken_milli > 0) {
            card->allocated_milli = WHOLE_CARD;
            taken_milli -= WHOLE_CARD;
        }
    }
}

static bool find_visible(const Call *call, Overview *overview, GError **error)
{
    if (call->actor.administrator) {
        return true;
    }
    g_autoptr(Rows) rows =
        db_pool_query(call->server->readers,
                      "SELECT j.id FROM jobs j WHERE j.state IN ('starting', 'running', 'stopping')"
                      " AND " JOB_IS_VISIBLE_TO("$1"),
                      WITH(INT(call->actor.user_id)), error);
    overview->visible = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
    while (rows && rows_next(rows)) {
        int64_t id = rows_integer(rows, "id");
        g_hash_table_add(overview->visible, g_memdup2(&id, sizeof id));
    }
    return rows;
}

Overview *overview_take_all(const Server *server, GError **error)
{
    g_autoptr(Overview) overview = g_new(Overview, 1);
    Scene *scene = monitor_scene(server->monitor);
    *overview = (Overview){
        server,
        scene,
        db_pool_query(server->readers, "SELECT * FROM nodes ORDER BY name", NULL, error),
        list_tenants(scene),
    };
    return overview->rows ? g_steal_pointer(&overview) : NULL;
}

Overview *overview_take(const Call *call, GError **error)
{
    g_autoptr(Overview) overview = overview_take_all(call->server, error);
    return overview && find_visible(call, overview, error) ? g_steal_pointer(&overview) : NULL;
}

const NodeView *overview_next(Overview *overview)
{
    g_clear_pointer(&overview->node, node_view_free);
    if (!rows_next(overview->rows)) {
        return NULL;
    }
    NodeView *node = node_view_new(overview->server, overview->scene, overview->rows);
    add_workers(node, g_hash_table_lookup(overview->tenants, node->description->facts.name));
    pair_cards(node, engine_info(overview->server->engine)->has_nodes);
    mark_taken(node);
    return overview->node = node;
}

bool overview_shows(const Overview *overview, const Job *job)
{
    return !overview->visible || g_hash_table_contains(overview->visible, &job->id);
}

json_t *overview_strays(const Overview *overview, const NodeSample *sample, const char *card)
{
    static const char *const keys[] = {"used_memory_bytes", "utilisation", "pid", "uid", "program"};
    size_t shown = overview->visible ? 2 : G_N_ELEMENTS(keys);
    json_t *strays = json_array();
    for (size_t i = 0; i < json_array_size(sample->strays); i++) {
        const json_t *reported = json_array_get(sample->strays, i);
        if (g_strcmp0(json_get_text(reported, "card"), card) != 0) {
            continue;
        }
        json_t *stray = json_object();
        for (const char *const *key = keys; key < keys + shown; key++) {
            if (json_has_value(reported, *key)) {
                json_object_set_new(stray, *key, json_deep_copy(json_object_get(reported, *key)));
            }
        }
        json_array_append_new(strays, stray);
    }
    return strays;
}

void overview_free(Overview *overview)
{
    g_clear_pointer(&overview->node, node_view_free);
    g_hash_table_unref(overview->tenants);
    g_clear_pointer(&overview->visible, g_hash_table_unref);
    g_clear_pointer(&overview->rows, rows_free);
    scene_free(overview->scene);
    g_free(overview);
}
