#include "cli/commands/all.h"
#include "cli/pages.h"
#include "cli/resource.h"

static void cell_state(GString *cell, const json_t *node, const char *key)
{
    g_string_append(cell, json_get_bool(node, key) ? "connected" : "disconnected");
}

static void cell_cpus(GString *cell, const json_t *node, const char *key)
{
    cell_value(cell, node, "free_cpus");
    g_string_append_c(cell, '/');
    cell_value(cell, node, key);
}

static void cell_memory(GString *cell, const json_t *node, const char *key)
{
    cell_size(cell, node, "free_memory_bytes");
    g_string_append_c(cell, '/');
    cell_size(cell, node, key);
}

static void cell_gpus(GString *cell, const json_t *node, const char *key)
{
    const json_t *gpus = json_object_get(node, key);
    size_t idle = 0;
    for (size_t i = 0; i < json_array_size(gpus); i++) {
        idle += json_get_bool(json_array_get(gpus, i), "free");
    }
    g_string_append_printf(cell, "%zu/%zu", idle, json_array_size(gpus));
}

static void cell_capacity(GString *cell, const json_t *node, const char *key)
{
    g_string_append(cell, json_get_bool(node, key) ? "simulated" : "real");
}

static const Resource nodes = {
    "node",
    "/nodes",
    COLUMNS({"name", "name"}, {"state", "connected", cell_state}, {"free GPUs", "gpus", cell_gpus},
            {"free CPUs", "cpus", cell_cpus}, {"free memory", "memory_bytes", cell_memory},
            {"capacity", "simulated", cell_capacity}),
};

static const Column gpu_columns[] = {
    {"GPU", "index"}, {"model", "model"}, {"memory", "memory_bytes", cell_size},
    {"free", "free"}, {"id", "id"},       {0},
};

static void print_node(const json_t *node)
{
    table_print_record(nodes.columns, node);
    if (json_array_size(json_object_get(node, "gpus")) > 0) {
        putchar('\n');
        table_print(gpu_columns, json_object_get(node, "gpus"), true);
    }
}

static bool show(Cli *cli, GError **error)
{
    const char *name = arguments_operand(cli->arguments, 0);
    g_autoptr(json_t) all = pages_collect(cli, nodes.path, 0, error);
    if (!all) {
        return false;
    }
    for (size_t i = 0; i < json_array_size(all); i++) {
        const json_t *node = json_array_get(all, i);
        if (g_strcmp0(json_get_text(node, "name"), name) == 0) {
            (arguments_have(cli->arguments, "json") ? print_json : print_node)(node);
            return true;
        }
    }
    return fail(error, ERROR_NOT_FOUND, "there is no node \"%s\"; see \"berth node ls\"", name);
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
    .flags = FLAGS(JSON_FLAG),
    .examples = EXAMPLES({"Which cards does it have?", "berth node show gpu1"}),
    .run = show,
};

const Command node_command = {
    .name = "node",
    .summary = "See the machines",
    .verbs = VERBS(&ls_verb, &show_verb),
};
