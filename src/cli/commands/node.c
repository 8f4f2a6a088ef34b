#include "cli/commands/all.h"
#include "cli/commands/checks.h"
#include "cli/resource.h"

#include <string.h>

static void cell_state(GString *cell, const json_t *node, const char *key)
{
    bool ready = g_strcmp0(json_get_text(node, key) ?: "ready", "ready") == 0;
    g_string_append(cell, json_get_bool(node, "connected") ? "connected" : "disconnected");
    if (!ready) {
        g_string_append_c(cell, ',');
        cell_value(cell, node, key);
    }
    if (json_get_bool(node, "connected") && json_get_text(node, "unavailable")) {
        g_string_append(cell, ",unavailable");
    }
    if (json_array_size(json_object_get(node, "quarantines")) > 0) {
        g_string_append(cell,
                        json_get_bool(node, "quarantined") ? ",quarantined" : ",card-quarantined");
    }
}

static void cell_taken(GString *cell, const json_t *node, const char *key)
{
    const json_t *taken = json_object_get(node, key);
    if (json_get_text(node, "cluster")) {
        cell_value(cell, taken, "gpus");
        cell_value(g_string_append(cell, " GPUs, "), taken, "cpus");
        cell_size(g_string_append(cell, " CPUs, "), taken, "memory_bytes");
    }
}

/* Each of these is "FREE/ALL". */
static void append_free(GString *cell, const json_t *node, const char *key, CellWriter *write)
{
    g_autofree char *free_key = g_strconcat("free_", key, NULL);
    write(cell, node, free_key);
    g_string_append_c(cell, '/');
    write(cell, node, key);
}

static void cell_free(GString *cell, const json_t *node, const char *key)
{
    append_free(cell, node, key, cell_value);
}

static void cell_free_size(GString *cell, const json_t *node, const char *key)
{
    append_free(cell, node, key, cell_size);
}

static void cell_gpus(GString *cell, const json_t *node, const char *key)
{
    const json_t *gpus = json_object_get(node, key);
    double idle = 0;
    for (size_t i = 0; i < json_array_size(gpus); i++) {
        idle += json_number_value(json_object_get(json_array_get(gpus, i), "free_fraction"));
    }
    g_string_append_printf(cell, "%g/%zu", idle, json_array_size(gpus));
}

static void cell_capacity(GString *cell, const json_t *node, const char *key)
{
    g_string_append(cell, json_get_bool(node, key) ? "simulated" : "real");
}

static void cell_pools(GString *cell, const json_t *node, const char *key)
{
    const json_t *gpus = json_object_get(node, key);
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < json_array_size(gpus); i++) {
        const char *pool = json_get_text(json_array_get(gpus, i), "pool");
        if (pool && g_hash_table_add(seen, (char *)pool)) {
            g_string_append(cell, cell->len ? "," : "");
            text_append_clean(cell, pool);
        }
    }
}

static void cell_labels(GString *cell, const json_t *node, const char *key)
{
    json_t *labels = json_object_get(node, key);
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach (labels, name, value) {
        g_autofree char *label = g_strconcat(name, "=", json_string_value(value), NULL);
        g_string_append(cell, cell->len ? "," : "");
        text_append_clean(cell, label);
    }
}

static void cell_island(GString *cell, const json_t *gpu, const char *key)
{
    if (json_get_integer(gpu, key) > 0) {
        cell_value(cell, gpu, key);
    }
}

/* clang-format off */
#define NODE_COLUMNS \
    {"name", "name"}, {"state", "state", cell_state}, {"free GPUs", "gpus", cell_gpus}, \
    {"free CPUs", "cpus", cell_free}, {"free memory", "memory_bytes", cell_free_size}, \
    {"capacity", "simulated", cell_capacity}, {"free disk", "disk_bytes", cell_free_size}, \
    {"pools", "gpus", cell_pools}, {"labels", "labels", cell_labels}
/* clang-format on */

static const Resource nodes = {
    "node",
    "/nodes",
    COLUMNS(NODE_COLUMNS),
    COLUMNS(NODE_COLUMNS, {"data", "data"}, {"cluster", "cluster"}, {"accelerator", "accelerator"},
            {"unavailable", "unavailable"}, {"used by others", "taken", cell_taken}),
};

static const Column gpu_columns[] = {
    {"GPU", "index", cell_card_number},
    {"model", "model"},
    {"memory", "memory_bytes", cell_size},
    {"free", "free_fraction"},
    {"pool", "pool"},
    {"NVLink", "island", cell_island},
    {"NUMA", "numa"},
    {"id", "id"},
    {0},
};

static const Column reading_columns[] = {
    {"card", "id"},
    {"model", "model"},
    {"memory", "memory_bytes", cell_size},
    {"used", "used_memory_bytes", cell_size},
    {"busy %", "utilisation"},
    {"°C", "temperature"},
    {"watts", "power"},
    {0},
};

static bool show(Cli *cli, GError **error)
{
    g_autofree char *path = api_path("/nodes/%s", arguments_operand(cli->arguments, 0));
    g_autoptr(json_t) node = api_get(cli, path, error);
    if (!node) {
        return false;
    }
    resource_print(cli, node);
    if (!arguments_have(cli->arguments, "json")) {
        table_print_section(gpu_columns, json_object_get(node, "gpus"), true);
        table_print_section(reading_columns, json_object_get(node, "readings"), true);
        node_print_quarantines(node);
    }
    return true;
}

static bool read_labels(const Arguments *arguments, json_t *labels, GError **error)
{
    for (guint i = 0; i < arguments->flags->len; i++) {
        const GivenFlag *given = &g_array_index(arguments->flags, GivenFlag, i);
        bool adds = g_str_equal(given->flag->name, "label");
        if (!adds && !g_str_equal(given->flag->name, "remove-label")) {
            continue;
        }
        const char *equals = strchr(given->value, '=');
        if (adds && !equals) {
            return fail_usage(error, "--label: write key=value, such as rack=a");
        }
        g_autofree char *key = g_utf8_make_valid(given->value, equals ? equals - given->value : -1);
        json_object_set_new(labels, key, json_text(adds ? equals + 1 : NULL));
    }
    return true;
}

static bool set(Cli *cli, GError **error)
{
    g_autoptr(json_t) body = arguments_to_json(cli->arguments);
    g_autoptr(json_t) labels = json_object();
    if (!arguments_exclude(cli->arguments, "data", "no-data", error) ||
        !read_labels(cli->arguments, labels, error)) {
        return false;
    }
    if (json_object_size(labels) > 0) {
        json_object_set(body, "labels", labels);
    }
    if (arguments_have(cli->arguments, "no-data")) {
        json_object_set_new(body, "data", json_array());
    }
    return resource_change_from(cli, body, error);
}

/* The verb's name is its route's. */
static bool act_on_one(Cli *cli, const char *name, void *body, GError **error)
{
    g_autofree char *path = api_path("/nodes/%s/%s", name, cli->arguments->command->name);
    g_autoptr(json_t) node = api_call(cli, "POST", path, body, error);
    if (node) {
        const char *state = json_get_text(node, "state");
        const char *why_not =
            g_strcmp0(state, "ready") == 0 ? json_get_text(node, "unavailable") : NULL;
        say("Node %s is %s%s%s.", name, state, why_not ? ", but takes no jobs: " : "",
            why_not ?: "");
    }
    return node != NULL;
}

static bool act(Cli *cli, GError **error)
{
    g_autoptr(json_t) body = arguments_to_json(cli->arguments);
    return for_each_operand(cli, act_on_one, json_object_size(body) ? body : NULL, error);
}

static const Command ls_verb = {
    LS_VERB(nodes),
    .summary = "List the machines, and what is free on them",
    .examples = EXAMPLES({"Is a GPU free?", "berth node ls"}),
};

static const Command show_verb = {
    .name = "show",
    .summary = "Show a machine and its GPUs",
    .operands = "NODE",
    .description = "Cards with the same number under NVLINK are joined by it.",
    .flags = FLAGS(JSON_FLAG),
    .examples = EXAMPLES({"Which cards does it have?", "berth node show gpu1"}),
    .run = show,
    .resource = &nodes,
};

static const Command set_verb = {
    .name = "set",
    .summary = "Change a machine's labels, or the data that it holds",
    .operands = "NODE",
    .description = "For administrators. Jobs choose nodes by these, with --label and --near.",
    .synonyms = "update label",
    .flags = FLAGS({"label", "KEY=VALUE", "Set this label", 0, true},
                   {"remove-label", "KEY", "Remove this label", 0, true},
                   {"data", "NAME", "It holds this data; replaces the list", 0, true, "data"},
                   {"no-data", NULL, "Empty that list"}),
    .examples = EXAMPLES({"Say where it is, and what is on its disk",
                          "berth node set gpu1 --label switch=a --data imagenet"}),
    .run = set,
    .resource = &nodes,
};

static const Command cordon_verb = {
    .name = "cordon",
    .summary = "Start no more jobs on machines",
    .operands = "NODE...",
    .description = "For administrators. The jobs that run there go on.",
    .examples = EXAMPLES({"Keep new jobs away", "berth node cordon gpu1"}),
    .run = act,
};

static const Command uncordon_verb = {
    .name = "uncordon",
    .summary = "End a cordon or a drain",
    .operands = "NODE...",
    .description = "For administrators.",
    .synonyms = "resume undrain",
    .examples = EXAMPLES({"Back into service", "berth node uncordon gpu1"}),
    .run = act,
};

static const Command drain_verb = {
    .name = "drain",
    .summary = "Empty machines of jobs",
    .operands = "NODE...",
    .description = "For administrators. No more jobs start there. The node shows as draining until "
                   "its last job has left, and then as drained.",
    .flags = FLAGS({"requeue", NULL, "Stop its jobs now, and queue them again", .key = "requeue"}),
    .examples = EXAMPLES({"Before a repair", "berth node drain gpu1 --requeue"}),
    .run = act,
};

static const Command rm_verb = {
    RM_VERB(nodes),
    .summary = "Forget machines that have left",
    .operands = "NODE...",
    .description = "For administrators. The node must have no agent and no jobs. One that is "
                   "deleted from Kubernetes is forgotten without this.",
    .examples = EXAMPLES({"After taking its agent away", "berth node rm gpu1"}),
};

const Command node_command = {
    .name = "node",
    .summary = "See and manage the machines",
    .verbs = VERBS(&ls_verb, &show_verb, &set_verb, &cordon_verb, &uncordon_verb, &drain_verb,
                   &node_quarantine_verb, &node_release_verb, &node_check_verb, &rm_verb),
};
