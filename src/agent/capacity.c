#include "agent/capacity.h"

#include "base/file.h"

#include <sched.h>
#include <unistd.h>

enum {
    FILE_BYTES_MAX = 64 << 10,
    CPUS_MAX = 8192, /* The most that a kernel can be built for. */
};

/* The number in a field of a cgroup's file, or 0 for "max", for -1, and for no such file. */
static int64_t read_number(const char *folder, const char *name, guint field)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    g_autofree char *text = file_read(path, FILE_BYTES_MAX, NULL, NULL);
    g_auto(GStrv) fields = g_strsplit(text ? text : "", " ", -1);
    int64_t number = field < g_strv_length(fields) ? g_ascii_strtoll(fields[field], NULL, 10) : 0;
    return MAX(number, 0);
}

static void lower(int64_t *value, int64_t limit)
{
    if (limit > 0 && limit < *value) {
        *value = limit;
    }
}

static int64_t quota_as_milli(int64_t quota_us, int64_t period_us)
{
    return period_us > 0 ? quota_us * 1000 / period_us : 0;
}

static void lower_to_cgroup(Capacity *capacity, const char *folder)
{
    lower(&capacity->memory_bytes, read_number(folder, "memory.max", 0));
    lower(&capacity->memory_bytes, read_number(folder, "memory.limit_in_bytes", 0));
    lower(&capacity->cpu_milli,
          quota_as_milli(read_number(folder, "cpu.max", 0), read_number(folder, "cpu.max", 1)));
    lower(&capacity->cpu_milli, quota_as_milli(read_number(folder, "cpu.cfs_quota_us", 0),
                                               read_number(folder, "cpu.cfs_period_us", 0)));
}

/* Every ancestor's limit binds. In a container the top of the mount is the container's own cgroup
 * and the rest of the path may not exist, which this covers too. */
static void lower_to_lineage(Capacity *capacity, const char *mount, const char *path)
{
    g_auto(GStrv) names = g_strsplit(path, "/", -1);
    g_autoptr(GString) folder = g_string_new(mount);
    for (char **name = names; *name; name++) {
        g_string_append_printf(folder, "/%s", *name);
        lower_to_cgroup(capacity, folder->str);
    }
}

Capacity capacity_within_cgroups(Capacity machine, const char *membership, const char *root)
{
    g_auto(GStrv) lines = g_strsplit(membership, "\n", -1);
    for (char **line = lines; *line; line++) {
        /* "ID:CONTROLLERS:PATH". Under v1 the controllers name the mount; v2 lists none. */
        g_auto(GStrv) fields = g_strsplit(*line, ":", 3);
        if (g_strv_length(fields) == 3) {
            g_autofree char *mount = g_build_filename(root, fields[1], NULL);
            lower_to_lineage(&machine, mount, fields[2]);
        }
    }
    return machine;
}

static int64_t count_cpus(void)
{
    cpu_set_t allowed[CPUS_MAX / CPU_SETSIZE];
    return sched_getaffinity(0, sizeof allowed, allowed) == 0 ? CPU_COUNT_S(sizeof allowed, allowed)
                                                              : sysconf(_SC_NPROCESSORS_ONLN);
}

Capacity capacity_measure(void)
{
    const Capacity machine = {count_cpus() * 1000,
                              (int64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE)};
    g_autofree char *membership = file_read("/proc/self/cgroup", FILE_BYTES_MAX, NULL, NULL);
    return capacity_within_cgroups(machine, membership ? membership : "", "/sys/fs/cgroup");
}
