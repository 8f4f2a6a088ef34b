#include "sched/resources.h"

#include "base/units.h"

enum {
    CPU_MILLI_MIN = 10,
    DEFAULT_CPUS_PER_GPU = 8,
};
#define DEFAULT_BYTES_PER_CPU (4 * GIB)
#define MEMORY_BYTES_MIN (16 * MIB)

bool resources_fit(Resources wanted, Resources room)
{
    return wanted.cpu_milli <= room.cpu_milli && wanted.memory_bytes <= room.memory_bytes &&
           wanted.gpu_milli <= room.gpu_milli;
}

Resources resources_minus(Resources room, Resources taken)
{
    return (Resources){
        .cpu_milli = MAX(room.cpu_milli - taken.cpu_milli, 0),
        .memory_bytes = MAX(room.memory_bytes - taken.memory_bytes, 0),
        .gpu_milli = MAX(room.gpu_milli - taken.gpu_milli, 0),
    };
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
        int64_t share_mib = node.memory_bytes / MIB * wanted.cpu_milli / MAX(node.cpu_milli, 1);
        wanted.memory_bytes = MAX(MIN(usual_mib, share_mib) * MIB, MEMORY_BYTES_MIN);
    }
    return wanted;
}

static char *describe_count(int64_t wanted_milli, int64_t room_milli, const char *noun,
                            char **available)
{
    g_autofree char *count = milli_format(wanted_milli);
    *available = milli_format(room_milli);
    return g_strconcat(count, " ", noun, wanted_milli == 1000 ? "" : "s", NULL);
}

char *resources_describe_lack(Resources wanted, Resources room, char **available)
{
    if (wanted.gpu_milli > room.gpu_milli) {
        return describe_count(wanted.gpu_milli, room.gpu_milli, "GPU", available);
    }
    if (wanted.cpu_milli > room.cpu_milli) {
        return describe_count(wanted.cpu_milli, room.cpu_milli, "CPU", available);
    }
    if (wanted.memory_bytes > room.memory_bytes) {
        g_autofree char *size = size_format_rounded(wanted.memory_bytes);
        *available = size_format_rounded(room.memory_bytes);
        return g_strconcat(size, " of memory", NULL);
    }
    return NULL;
}
