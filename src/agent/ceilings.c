#include "agent/ceilings.h"

#include "os/small_file.h"

#include <inttypes.h>
#include <sys/resource.h>

void ceiling_set_in_cgroup(pid_t pid, const char *membership, const char *root, int64_t count)
{
    g_autofree char *alone = g_strdup_printf("%d\n", pid);
    g_autofree char *limit = g_strdup_printf("%" PRId64, count);
    g_auto(GStrv) lines = g_strsplit(membership, "\n", -1);
    for (char **line = lines; *line; line++) {
        /* "ID:CONTROLLERS:PATH". Under v1 the controllers name the mount; v2 lists none. */
        g_auto(GStrv) fields = g_strsplit(*line, ":", 3);
        if (g_strv_length(fields) != 3 || (*fields[1] && !g_str_equal(fields[1], "pids"))) {
            continue;
        }
        g_autofree char *folder = g_build_filename(root, fields[1], fields[2], NULL);
        g_autofree char *members = small_file_read(folder, "cgroup.procs");
        if (g_strcmp0(members, alone) == 0) {
            small_file_set(folder, "pids.max", limit, NULL);
        }
    }
}

void ceiling_set_on_processes(const Container *container, int64_t count)
{
    g_autofree char *membership = container_read_about_process(container, "cgroup");
    if (membership && count > 0) {
        ceiling_set_in_cgroup(container->pid, membership, NODE_CGROUPS, count);
    }
}

bool ceiling_lift_on_locked_memory(const Container *container)
{
    const struct rlimit none = {RLIM_INFINITY, RLIM_INFINITY};
    /* The call takes a pid, so the last look at the process comes just before it. */
    g_autofree char *alive = container_read_about_process(container, "stat");
    return alive && prlimit(container->pid, RLIMIT_MEMLOCK, &none, NULL) == 0;
}
