#include "agent/sampling/cgroup_usage.h"

#include "agent/sampling/counters.h"
#include "os/small_file.h"

typedef struct {
    char *mount, *path; /* NULL if there is no such hierarchy. */
} Place;

static void place_clear(Place *place)
{
    g_free(place->mount);
    g_free(place->path);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Place, place_clear)

/* Lines are "ID:CONTROLLERS:PATH". Under v1 the controllers name the mount; v2 lists none, and is
 * found with a NULL `controller`. */
static Place find_place(const char *membership, const char *controller)
{
    g_auto(GStrv) lines = g_strsplit(membership, "\n", -1);
    for (char **line = lines; *line; line++) {
        g_auto(GStrv) fields = g_strsplit(*line, ":", 3);
        g_auto(GStrv) names = g_strv_length(fields) == 3 ? g_strsplit(fields[1], ",", -1) : NULL;
        if (names &&
            (controller ? g_strv_contains((const char *const *)names, controller) : !*names)) {
            return (Place){g_strdup(fields[1]), g_strdup(fields[2])};
        }
    }
    return (Place){0};
}

static double read_number(const char *folder, const char *name)
{
    g_autofree char *text = small_file_read(folder, name);
    return parse_number(text);
}

static void read_memory(const char *folder, bool v1, CgroupUsage *usage)
{
    g_autofree char *details = small_file_read(folder, "memory.stat");
    double charged = read_number(folder, v1 ? "memory.usage_in_bytes" : "memory.current");
    usage->cache_bytes = parse_keyed(details, v1 ? "total_inactive_file" : "inactive_file") +
                         parse_keyed(details, v1 ? "total_active_file" : "active_file") +
                         (v1 ? 0 : parse_keyed(details, "slab_reclaimable"));
    /* The files are not read at one instant. */
    usage->working_bytes = charged < usage->cache_bytes ? NAN : charged - usage->cache_bytes;
    usage->high_water_bytes = read_number(folder, v1 ? "memory.max_usage_in_bytes" : "memory.peak");
}

static void read_unified(const char *folder, CgroupUsage *usage)
{
    g_autofree char *times = small_file_read(folder, "cpu.stat");
    g_autofree char *pressure = small_file_read(folder, "io.pressure");
    usage->cpu_s = parse_keyed(times, "usage_usec") / G_USEC_PER_SEC;
    usage->io_stall_s = parse_stall_s(pressure);
}

/* The container has a cgroup of its own wherever its path is that of its memory limit. Elsewhere it
 * shares one, whose counts are not its own. */
CgroupUsage cgroup_usage_read(const char *membership, const char *root)
{
    CgroupUsage usage = {NAN, NAN, NAN, NAN, NAN};
    g_auto(Place) memory = find_place(membership, "memory");
    g_auto(Place) accounting = find_place(membership, "cpuacct");
    g_auto(Place) unified = find_place(membership, NULL);
    bool v1 = memory.path;
    const Place *own = v1 ? &memory : &unified;
    if (!own->path || g_str_equal(own->path, "/")) {
        return usage;
    }
    g_autofree char *folder = g_build_filename(root, own->mount, own->path, NULL);
    read_memory(folder, v1, &usage);
    if (g_strcmp0(unified.path, own->path) == 0) {
        g_autofree char *other = g_build_filename(root, v1 ? "unified" : "", own->path, NULL);
        read_unified(other, &usage);
    }
    if (g_strcmp0(accounting.path, own->path) == 0) {
        g_autofree char *other = g_build_filename(root, accounting.mount, own->path, NULL);
        usage.cpu_s = read_number(other, "cpuacct.usage") / 1e9;
    }
    return usage;
}

/* The kernel's mark includes the cache, so all that tells of a spike is a new mark that the cache
 * does not account for. */
double cgroup_usage_peak(const CgroupUsage *before, const CgroupUsage *after)
{
    if (after->high_water_bytes <= before->high_water_bytes) {
        return after->working_bytes;
    }
    double cache =
        before->cache_bytes > after->cache_bytes ? before->cache_bytes : after->cache_bytes;
    double spike = after->high_water_bytes - cache;
    return spike > after->working_bytes ? spike : after->working_bytes;
}
