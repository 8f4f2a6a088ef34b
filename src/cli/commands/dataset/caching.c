/* The verbs that are about the nodes' caches. */
#include "base/clock.h"
#include "base/error.h"
#include "base/units.h"
#include "cli/commands/dataset/verbs.h"
#include "cli/output.h"
#include "cli/progress.h"

/* clang-format off */
#define CHOICE_FLAGS(default_version)                                                              \
    {"node", "NODE", "Only on this node; by default on all", 0, true, "nodes"},                    \
    {"version", "N", "By default " default_version, .key = "version"}
/* clang-format on */

static const json_t *find_item(const json_t *items, const char *key, const json_t *value)
{
    for (size_t i = 0; i < json_array_size(items); i++) {
        if (json_equal(json_object_get(json_array_get(items, i), key), value)) {
            return json_array_get(items, i);
        }
    }
    return NULL;
}

typedef struct {
    int64_t bytes, checked_bytes, least_cached_bytes;
    bool is_running;
} Warmth;

/* Over the nodes that `order` names. */
static bool sum_up(const json_t *version, const json_t *order, Warmth *sum, GError **error)
{
    const json_t *nodes = json_object_get(order, "nodes");
    *sum = (Warmth){json_get_integer(version, "bytes"), .least_cached_bytes = INT64_MAX};
    for (size_t i = 0; i < json_array_size(nodes); i++) {
        const json_t *node = json_array_get(nodes, i);
        const json_t *copy = find_item(json_object_get(version, "cached"), "node", node);
        const json_t *warm_up = json_object_get(copy, "warm_up");
        const char *state = json_get_text(warm_up, "state");
        bool is_running = g_strcmp0(state, "running") == 0 && json_get_bool(copy, "in_use");
        if (!is_running && g_strcmp0(state, "done") != 0) {
            return fail(error, ERROR_CONFLICT, "on node %s: %s", json_string_value(node),
                        json_get_text(warm_up, "problem")
                            ?: "the warm-up was interrupted; run this again to go on");
        }
        sum->is_running |= is_running;
        sum->checked_bytes +=
            json_get_integer(warm_up, "checked_bytes") / (int64_t)json_array_size(nodes);
        sum->least_cached_bytes =
            MIN(sum->least_cached_bytes, json_get_integer(copy, "cached_bytes"));
    }
    return true;
}

/* Whether every node that `order` names has been heard from. */
static bool are_connected(Cli *cli, const json_t *order)
{
    g_autoptr(json_t) caches = api_get(cli, "/caches", NULL);
    const json_t *nodes = json_object_get(order, "nodes");
    for (size_t i = 0; i < json_array_size(nodes); i++) {
        const json_t *cache =
            find_item(json_object_get(caches, "items"), "node", json_array_get(nodes, i));
        if (!json_get_bool(cache, "running")) {
            return false;
        }
    }
    return true;
}

static bool measure(Cli *cli, const json_t *order, Warmth *sum, GError **error)
{
    g_autofree char *path = dataset_path(cli, "");
    g_autoptr(json_t) dataset = api_poll(cli, path, DATASET_PATIENCE_S, error);
    const json_t *version = find_item(json_object_get(dataset, "versions"), "version",
                                      json_object_get(order, "version"));
    return dataset && sum_up(version, order, sum, error);
}

/* A warm-up goes on while the server or an agent restarts, though nothing is known of it then. */
static bool measure_patiently(Cli *cli, const json_t *order, Warmth *sum, GError **error)
{
    g_autoptr(GError) problem = NULL;
    if (measure(cli, order, sum, &problem)) {
        return true;
    }
    int64_t deadline_ms = clock_monotonic_ms() + DATASET_PATIENCE_S * INT64_C(1000);
    if (error_code(problem) != ERROR_CONFLICT) {
        g_propagate_error(error, g_steal_pointer(&problem));
        return false;
    }
    while (!are_connected(cli, order) && clock_monotonic_ms() < deadline_ms) {
        g_usleep(DATASET_POLL_US);
    }
    return measure(cli, order, sum, error);
}

static bool follow(Cli *cli, const json_t *order, GError **error)
{
    g_autoptr(Progress) progress = NULL;
    Warmth sum = {.is_running = true};
    while (sum.is_running) {
        g_usleep(DATASET_POLL_US);
        if (!measure_patiently(cli, order, &sum, error)) {
            return false;
        }
        progress = progress ?: progress_new("Warming", sum.bytes);
        progress_update(progress, sum.checked_bytes);
    }
    g_clear_pointer(&progress, progress_free);
    g_autofree char *cached = size_format_rounded(sum.least_cached_bytes),
                    *whole = size_format_rounded(sum.bytes);
    size_t count = json_array_size(json_object_get(order, "nodes"));
    say("%s of %s is cached on %zu node%s%s", cached, whole, count, count > 1 ? "s" : "",
        sum.least_cached_bytes < sum.bytes ? "; the rest does not fit, and is read from the source"
                                           : "");
    return true;
}

static json_t *send_choice(Cli *cli, const char *suffix, GError **error)
{
    g_autofree char *path = dataset_path(cli, suffix);
    g_autoptr(json_t) body = arguments_to_json(cli->arguments);
    return api_ask(cli, &(HttpCall){"POST", path, body, .patience_s = API_SLOW_S}, error);
}

static bool warm(Cli *cli, GError **error)
{
    g_autoptr(json_t) order = send_choice(cli, "/warm", error);
    return order && (arguments_have(cli->arguments, "detach") || follow(cli, order, error));
}

static bool evict(Cli *cli, GError **error)
{
    g_autoptr(json_t) dataset = send_choice(cli, "/evict", error);
    return dataset;
}

static void cell_tier(GString *cell, const json_t *node, const char *key)
{
    const json_t *tier = json_object_get(node, key);
    if (json_is_object(tier)) {
        cell_size(cell, tier, "used_bytes");
        cell_size(g_string_append_c(cell, '/'), tier, "capacity_bytes");
    }
}

static void cell_names(GString *cell, const json_t *copy, const char *key)
{
    const json_t *versions = json_object_get(copy, key);
    for (size_t i = 0; i < json_array_size(versions); i++) {
        cell_value(g_string_append(cell, i ? ", " : ""), json_array_get(versions, i), "name");
        cell_value(g_string_append_c(cell, '@'), json_array_get(versions, i), "version");
    }
}

static bool show_caches(Cli *cli, GError **error)
{
    g_autoptr(json_t) page = api_get(cli, "/caches", error);
    const json_t *nodes = json_object_get(page, "items");
    if (!page || arguments_have(cli->arguments, "json")) {
        return page && (print_json(nodes), true);
    }
    g_autoptr(json_t) copies = json_array();
    for (size_t n = 0; n < json_array_size(nodes); n++) {
        const json_t *node = json_array_get(nodes, n), *own = json_object_get(node, "copies");
        for (size_t i = 0; i < json_array_size(own); i++) {
            json_object_set(json_array_get(own, i), "node", json_object_get(node, "node"));
            json_array_append(copies, json_array_get(own, i));
        }
    }
    table_print(COLUMNS({"node", "node"}, {"running", "running"}, {"disk", "disk", cell_tier},
                        {"memory", "memory", cell_tier}),
                nodes, true);
    table_print_section(COLUMNS({"node", "node"}, {"tier", "tier"},
                                {"cached", "cached_bytes", cell_size}, {"of", "bytes", cell_size},
                                {"from source", "source_bytes", cell_size},
                                {"from peers", "peer_bytes", cell_size}, {"in use", "in_use"},
                                {"pinned", "pinned"}, {"dataset", "datasets", cell_names}),
                        copies, true);
    return true;
}

const Command dataset_warm_verb = {
    .name = "warm",
    .summary = "Fetch a dataset into the nodes' caches",
    .operands = "DATASET",
    .description = "Returns when it is done. The nodes do the work, so Ctrl-C leaves it going on; "
                   "evict ends it.",
    .synonyms = "prefetch preload load",
    .flags = FLAGS(CHOICE_FLAGS("the latest"), {"detach", NULL, "Return at once", 'd'}),
    .examples = EXAMPLES({"Before a first epoch", "berth dataset warm imagenet"}),
    .run = warm,
};

const Command dataset_evict_verb = {
    .name = "evict",
    .summary = "Remove a dataset from the nodes' caches",
    .operands = "DATASET",
    .synonyms = "uncache drop free",
    .flags = FLAGS(CHOICE_FLAGS("all")),
    .examples = EXAMPLES({"Make room on one node", "berth dataset evict imagenet --node gpu1"}),
    .run = evict,
};

const Command dataset_cache_verb = {
    .name = "cache",
    .summary = "Show what each node has cached, and where that came from",
    .description = "Traffic is counted since the node's berth-cache started.",
    .flags = FLAGS(JSON_FLAG),
    .examples = EXAMPLES({"How full are the caches?", "berth dataset cache"}),
    .run = show_caches,
};
