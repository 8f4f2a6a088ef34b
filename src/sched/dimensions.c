#include "sched/dimensions.h"

#include "base/units.h"

#include <inttypes.h>

static char *count_format(int64_t count)
{
    return g_strdup_printf("%" PRId64, count);
}

static const struct {
    const char *flag;
    size_t offset; /* Of an int64_t; workers is an int. */
    int64_t step;
    char *(*format)(int64_t);
} dimensions[DIMENSION_COUNT] = {
    [DIMENSION_GPUS] = {"--gpus", offsetof(Request, each.gpu_milli), 1000, milli_format},
    [DIMENSION_WORKERS] = {"--workers", 0, 1, count_format},
    [DIMENSION_GPU_MEMORY] = {"--gpu-memory", offsetof(Request, gpu_memory_bytes), 256 * MIB,
                              size_format},
    [DIMENSION_CPUS] = {"--cpus", offsetof(Request, each.cpu_milli), 250, milli_format},
    [DIMENSION_MEMORY] = {"--memory", offsetof(Request, each.memory_bytes), 64 * MIB, size_format},
    [DIMENSION_DISK] = {"--disk", offsetof(Request, disk_bytes), GIB, size_format},
    [DIMENSION_TIME] = {"--time", offsetof(Request, time_limit_s), 60, duration_format},
};

int64_t dimension_get(const Request *request, Dimension dimension)
{
    return dimension == DIMENSION_WORKERS
               ? request->workers
               : *(const int64_t *)((const char *)request + dimensions[dimension].offset);
}

void dimension_set(Request *request, Dimension dimension, int64_t value)
{
    if (dimension == DIMENSION_WORKERS) {
        request->workers = (int)value;
    } else {
        *(int64_t *)((char *)request + dimensions[dimension].offset) = value;
    }
}

int64_t dimension_least(const Request *request, Dimension dimension)
{
    int64_t value = dimension_get(request, dimension);
    return MIN(value, dimensions[dimension].step);
}

void dimension_scale(Request *request, Dimension dimension, double part)
{
    int64_t step = dimensions[dimension].step;
    int64_t value = (int64_t)((double)dimension_get(request, dimension) * part + 0.5);
    dimension_set(request, dimension,
                  MAX(value / step * step, dimension_least(request, dimension)));
}

void dimension_grow(Request *request, Dimension dimension, int64_t most, RequestTest *passes,
                    void *data)
{
    int64_t step = dimensions[dimension].step, good = dimension_get(request, dimension);
    dimension_set(request, dimension, most);
    if (most == good || passes(request, data)) {
        return;
    }
    for (int64_t low = good / step, high = (most - 1) / step; low < high;) {
        int64_t middle = low + (high - low + 1) / 2;
        dimension_set(request, dimension, middle * step);
        if (passes(request, data)) {
            low = middle;
            good = middle * step;
        } else {
            high = middle - 1;
        }
    }
    dimension_set(request, dimension, good);
}

char *request_changes(const Request *from, const Request *to)
{
    GString *flags = g_string_new(to->preemptible && !from->preemptible ? " --preemptible" : "");
    if (g_strcmp0(from->pool, to->pool) != 0) {
        g_string_append_printf(flags, " --pool %s", to->pool);
    }
    for (Dimension dimension = 0; dimension < DIMENSION_COUNT; dimension++) {
        if (dimension_get(from, dimension) != dimension_get(to, dimension)) {
            g_autofree char *value = dimensions[dimension].format(dimension_get(to, dimension));
            g_string_append_printf(flags, " %s %s", dimensions[dimension].flag, value);
        }
    }
    return g_strchug(g_string_free(flags, false));
}
