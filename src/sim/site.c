#include "sim/site.h"

#include "base/units.h"

Scheduler *site_new(json_t *rules)
{
    g_autoptr(Policy) policy = policy_from_json(rules, NULL);
    g_assert(policy);
    json_decref(rules);
    Scheduler *scheduler = scheduler_new();
    scheduler_set_policy(scheduler, policy);
    return scheduler;
}

void site_add_node(Scheduler *scheduler, const char *name, Resources size, const char *model)
{
    int count = (int)(size.gpu_milli / 1000);
    g_autofree GpuFacts *gpus = g_new(GpuFacts, count);
    g_autoptr(GPtrArray) ids = g_ptr_array_new_with_free_func(g_free);
    for (int i = 0; i < count; i++) {
        g_ptr_array_add(ids, g_strdup_printf("%s/%d", name, i));
        gpus[i] = (GpuFacts){ids->pdata[i], model, i, 80 * GIB};
    }
    scheduler_set_node(scheduler, &(NodeFacts){name, size.cpu_milli, size.memory_bytes,
                                               .gpus = gpus, .gpu_count = count});
}

void site_add_usual_nodes(Scheduler *scheduler, int count)
{
    const Resources size = {.gpu_milli = SITE_GPUS_PER_NODE * INT64_C(1000),
                            .cpu_milli = 96000,
                            .memory_bytes = 768 * GIB};
    for (int i = 0; i < count; i++) {
        g_autofree char *name = g_strdup_printf("node%d", i + 1);
        site_add_node(scheduler, name, size, "simulated");
    }
}
