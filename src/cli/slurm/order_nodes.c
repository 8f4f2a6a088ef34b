#include "base/error.h"
#include "base/file.h"
#include "base/units.h"
#include "base/variables.h"
#include "cli/slurm/order.h"
#include "slurm/hostlist.h"
#include "slurm/values.h"

#include <inttypes.h>
#include <string.h>

/* A list with a slash in it is the name of a file. Leaves *names NULL if there is none. */
static bool read_names(const char *text, bool is_file, GStrv *names, GError **error)
{
    if (!text || !*text) {
        return true;
    }
    g_autofree char *list =
        is_file || strchr(text, '/') ? file_read(text, MIB, NULL, error) : g_strdup(text);
    g_auto(GStrv) all = list ? hostlist_expand(list, error) : NULL;
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GStrvBuilder) distinct = g_strv_builder_new();
    for (char **name = all; all && *name; name++) {
        if (g_hash_table_add(seen, *name)) {
            g_strv_builder_add(distinct, *name);
        }
    }
    *names = g_hash_table_size(seen) ? g_strv_builder_end(distinct) : NULL;
    return all;
}

static bool hold_to_named(const SlurmOptions *options, const SlurmSpec *slurm, Demand *demand,
                          GError **error)
{
    int64_t count = g_strv_length(slurm->nodes);
    for (char **name = slurm->excluded; name && *name; name++) {
        if (g_strv_contains((const char *const *)slurm->nodes, *name)) {
            return fail(error, ERROR_INVALID, "%s is both asked for and excluded", *name);
        }
    }
    if (count < demand->nodes_least) {
        return fail(error, ERROR_INVALID,
                    "--nodelist names %" PRId64 " of its %" PRId64
                    " nodes; name them all, or give --constraint",
                    count, demand->nodes_least);
    }
    bool takes_all = !slurm_option(options, "nodes") && (!demand->tasks || demand->tasks >= count);
    demand->nodes_least = takes_all ? count : demand->nodes_least;
    demand->nodes_most = takes_all ? count : MIN(demand->nodes_most, count);
    return true;
}

/* Each term is KEY=VALUE, or GPU models joined by "|". */
static bool add_constraint(const char *text, JobSpec *spec, GError **error)
{
    g_auto(GStrv) terms = g_strsplit_set(text, "&,", -1);
    for (char **term = terms; *term; term++) {
        g_autoptr(json_t) value = json_text(g_strstrip(g_strdelimit(*term, "[]()", ' ')));
        bool is_label = strchr(*term, '=');
        if (strchr(*term, '*') ||
            (is_label ? strchr(*term, '|') != NULL : spec->gpu_model != NULL) ||
            !job_spec_set(spec, is_label ? "label" : "gpu_model", value, NULL)) {
            return fail(error, ERROR_INVALID,
                        "--constraint takes nodes' labels as KEY=VALUE and one choice of GPU "
                        "models as a100|h100, joined by &\nInvalid feature specification");
        }
    }
    return true;
}

bool order_add_nodes(const SlurmOptions *options, Demand *demand, JobSpec *spec, GError **error)
{
    SlurmSpec *slurm = spec->slurm;
    const char *scratch = slurm_option(options, "tmp"), *file = slurm_option(options, "nodefile");
    int64_t scratch_mib = 0;
    if (scratch && !slurm_size_parse(scratch, &scratch_mib)) {
        return option_fail_invalid("tmp", error);
    }
    spec->disk_bytes = scratch_mib * MIB;
    if (!add_constraint(slurm_option(options, "constraint") ?: "", spec, error)) {
        return false;
    }
    if (demand->gpu_type && (demand->gpus || demand->gpus_per_node || demand->gpus_per_task)) {
        g_free(spec->gpu_model);
        spec->gpu_model = g_strdup(demand->gpu_type);
    }
    return read_names(file ?: slurm_option(options, "nodelist"), file, &slurm->nodes, error) &&
           read_names(slurm_option(options, "exclude"), false, &slurm->excluded, error) &&
           (!slurm->nodes || hold_to_named(options, slurm, demand, error));
}

/* Those that repeat an option as it was given. */
static void tell_options(const SlurmOptions *options, json_t *variables)
{
    static const char *const echoes[][2] = {
        {"cpus-per-gpu", "SLURM_CPUS_PER_GPU"},
        {"cpus-per-task", "SLURM_CPUS_PER_TASK"},
        {"distribution", "SLURM_DISTRIBUTION"},
        {"gpu-bind", "SLURM_GPU_BIND"},
        {"gpus", "SLURM_GPUS"},
        {"gpus-per-node", "SLURM_GPUS_PER_NODE"},
        {"gpus-per-socket", "SLURM_GPUS_PER_SOCKET"},
        {"gpus-per-task", "SLURM_GPUS_PER_TASK"},
        {"ntasks-per-gpu", "SLURM_NTASKS_PER_GPU"},
        {"ntasks-per-node", "SLURM_NTASKS_PER_NODE"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(echoes); i++) {
        variables_set_text(variables, echoes[i][1], slurm_option(options, echoes[i][0]));
    }
}

void order_add_layout(const SlurmOptions *options, const Demand *demand, const Layout *layout,
                      JobSpec *spec)
{
    static const char *const memory_names[] = {[MEMORY_PER_NODE] = "SLURM_MEM_PER_NODE",
                                               [MEMORY_PER_CPU] = "SLURM_MEM_PER_CPU",
                                               [MEMORY_PER_GPU] = "SLURM_MEM_PER_GPU",
                                               [MEMORY_ALL] = "SLURM_MEM_PER_NODE"};
    spec->workers = layout->nodes;
    spec->cpu_milli = layout->each.cpus * 1000;
    spec->gpu_milli = layout->each.gpus * 1000;
    spec->memory_bytes =
        layout->each.memory_mib ? MAX(layout->each.memory_mib, MEMORY_LEAST_MIB) * MIB : 0;
    if (layout->only) {
        g_strfreev(spec->slurm->nodes);
        spec->slurm->nodes = g_strdupv(layout->only);
    }
    json_t *variables = spec->slurm->variables;
    tell_options(options, variables);
    variables_set_text(variables, "SLURM_TASKS_PER_NODE", layout->tasks_per_node);
    if (layout->tasks) {
        variables_set_number(variables, "SLURM_NTASKS", layout->tasks);
        variables_set_number(variables, "SLURM_NPROCS", layout->tasks);
    }
    if (demand->memory_basis) {
        variables_set_number(variables, memory_names[demand->memory_basis], demand->memory_mib);
    }
    if (demand->overcommit) {
        variables_set_number(variables, "SLURM_OVERCOMMIT", 1);
    }
}
