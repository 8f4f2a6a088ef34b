#include "sched/resources.h"

#include "base/units.h"
#include "spec/values.h"

enum {
    CPU_MILLI_MIN = 10,
    DEFAULT_CPUS_PER_GPU = 8,
};
#define DEFAULT_BYTES_PER_CPU (4 * GIB)

void resources_add(Resources *sum, Resources amount, int64_t times)
{
    for (Resource resource = 0; resource < RESOURCE_COUNT; resource++) {
        sum->of[resource] += amount.of[resource] * times;
    }
}

Resources resources_with_defaults(Resources wanted, Resources node)
{
    if (wanted.cpu_milli == 0) {
        int64_t usual = 1000, share = node.cpu_milli;
        if (wanted.gpu_milli > 0 && wanted.gpu_milli <= node.gpu_milli) {
            usual = wanted.gpu_milli * DEFAULT_CPUS_PER_GPU;
            share = node.cpu_milli * wanted.gpu_milli / node.gpu_milli;
        }
        wanted.cpu_milli = MAX(MIN(usual, share), CPU_MILLI_MIN);
    }
    if (wanted.memory_bytes == 0) {
        int64_t usual_mib = DEFAULT_BYTES_PER_CPU / MIB * wanted.cpu_milli / 1000;
        int64_t share_mib = node.memory_bytes / MIB * MIN(wanted.cpu_milli, node.cpu_milli) /
                            MAX(node.cpu_milli, 1);
        wanted.memory_bytes = MAX(MIN(usual_mib, share_mib) * MIB, MEMORY_BYTES_MIN);
    }
    return wanted;
}

double resources_cost(Resources held)
{
    double gpus = (double)held.gpu_milli / 1000, cpus = (double)held.cpu_milli / 16000;
    double memory = (double)held.memory_bytes / (double)(128 * GIB);
    return MAX(gpus, MAX(cpus, memory));
}

char *resource_amount(Resource resource, int64_t amount)
{
    return resource == RESOURCE_MEMORY ? size_format_rounded(amount) : milli_format(amount);
}

char *resource_phrase(Resource resource, int64_t amount)
{
    static const char *const nouns[] = {" GPU", " CPU", " of memory"};
    g_autofree char *number = resource_amount(resource, amount);
    bool plural = resource != RESOURCE_MEMORY && amount != 1000;
    return g_strconcat(number, nouns[resource], plural ? "s" : "", NULL);
}

const char *resource_key(Resource resource)
{
    static const char *const keys[] = {"gpus", "cpus", "memory"};
    return keys[resource];
}
