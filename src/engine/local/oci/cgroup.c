#include "engine/local/oci/cgroup.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/fd.h"
#include "base/file.h"
#include "engine/local/oci/device_filter.h"
#include "os/small_file.h"

#include <errno.h>
#include <fcntl.h>
#include <mntent.h>
#include <signal.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

#define CGROUP_ROOT "/sys/fs/cgroup"

enum {
    CPU_PERIOD_US = 100000,
    CPU_QUOTA_MIN_US = 1000,
    DESTROY_PATIENCE_MS = 1000,
    DESTROY_RETRY_US = 500,
};

typedef struct {
    char *top;    /* Where it is mounted. */
    char *parent; /* Our folder in it. */
    bool unified;
    bool joined; /* In the others, only runc makes cgroups. */
} Hierarchy;

struct Cgroups {
    char *parent_name;
    GPtrArray *hierarchies;
    /* Where each controller is. Without one of v1, it is the unified hierarchy. */
    const Hierarchy *cpu, *memory, *pids, *devices;
};

static void hierarchy_free(void *data)
{
    Hierarchy *hierarchy = data;
    g_free(hierarchy->top);
    g_free(hierarchy->parent);
    g_free(hierarchy);
}

static void add_hierarchy(Cgroups *cgroups, const struct mntent *mount)
{
    const struct {
        const char *option;
        const Hierarchy **slot;
    } controllers[] = {
        {"cpu", &cgroups->cpu},
        {"memory", &cgroups->memory},
        {"pids", &cgroups->pids},
        {"devices", &cgroups->devices},
    };
    Hierarchy *hierarchy = g_new0(Hierarchy, 1);
    hierarchy->top = g_strdup(mount->mnt_dir);
    hierarchy->parent = g_build_filename(mount->mnt_dir, cgroups->parent_name, NULL);
    hierarchy->unified = g_str_equal(mount->mnt_type, "cgroup2");
    /* systemd finds a unit's processes through the unified hierarchy, or through its own. */
    hierarchy->joined = hierarchy->unified || hasmntopt(mount, "name=systemd");
    for (size_t i = 0; i < G_N_ELEMENTS(controllers); i++) {
        if (hierarchy->unified ? !*controllers[i].slot
                               : !!hasmntopt(mount, controllers[i].option)) {
            *controllers[i].slot = hierarchy;
            hierarchy->joined = true;
        }
    }
    g_ptr_array_add(cgroups->hierarchies, hierarchy);
}

static void find_hierarchies(Cgroups *cgroups)
{
    FILE *table = setmntent("/proc/self/mounts", "re");
    struct mntent mount;
    char buffer[2 * PATH_MAX];
    while (table && getmntent_r(table, &mount, buffer, sizeof buffer)) {
        if (g_str_has_prefix(mount.mnt_type, "cgroup") &&
            path_is_within(mount.mnt_dir, CGROUP_ROOT)) {
            add_hierarchy(cgroups, &mount);
        }
    }
    g_clear_pointer(&table, endmntent);
}

static bool make_in_each(const Cgroups *cgroups, const char *name, GError **error)
{
    for (guint i = 0; i < cgroups->hierarchies->len; i++) {
        const Hierarchy *hierarchy = cgroups->hierarchies->pdata[i];
        g_autofree char *folder = g_build_filename(hierarchy->parent, name, NULL);
        if (hierarchy->joined && mkdir(folder, 0755) < 0 && errno != EEXIST) {
            return fail_errno(error, "cannot make the cgroup %s", folder);
        }
    }
    return true;
}

/* On v2 a controller must be handed down each level. While our parent hands it on, the kernel does
 * not let systemd take it away at the top. */
static bool enable(const Hierarchy *hierarchy, const char *controller, GError **error)
{
    if (!hierarchy) {
        return fail(error, ERROR_INTERNAL, "no %s controller is mounted under " CGROUP_ROOT,
                    controller);
    }
    g_autofree char *change = g_strconcat("+", controller, NULL);
    return !hierarchy->unified ||
           (small_file_set(hierarchy->top, "cgroup.subtree_control", change, error) &&
            small_file_set(hierarchy->parent, "cgroup.subtree_control", change, error));
}

Cgroups *cgroups_open(const char *parent_name, GError **error)
{
    Cgroups *cgroups = g_new0(Cgroups, 1);
    cgroups->parent_name = g_strdup(parent_name);
    cgroups->hierarchies = g_ptr_array_new_with_free_func(hierarchy_free);
    find_hierarchies(cgroups);
    if (!make_in_each(cgroups, "", error) || !enable(cgroups->cpu, "cpu", error) ||
        !enable(cgroups->memory, "memory", error) || !enable(cgroups->pids, "pids", error) ||
        (!cgroups->devices && !enable(NULL, "devices", error))) {
        cgroups_close(cgroups);
        return NULL;
    }
    return cgroups;
}

const char *cgroups_version(const Cgroups *cgroups)
{
    return cgroups->memory->unified ? "v2" : "v1";
}

bool cgroups_in_use(const Cgroups *cgroups)
{
    /* A folder has two links, and one more for each folder in it. */
    struct stat status;
    return stat(cgroups->pids->parent, &status) == 0 && status.st_nlink > 2;
}

bool cgroups_hide_hybrid(const Cgroups *cgroups, GError **error)
{
    const char *list = CGROUP_ROOT "/unified/cgroup.controllers";
    return cgroups->memory->unified || mount("/dev/null", list, NULL, MS_BIND, NULL) == 0 ||
           errno == ENOENT || fail_errno(error, "cannot cover %s", list);
}

void cgroups_close(Cgroups *cgroups)
{
    for (guint i = 0; i < cgroups->hierarchies->len; i++) {
        const Hierarchy *hierarchy = cgroups->hierarchies->pdata[i];
        rmdir(hierarchy->parent);
    }
    g_ptr_array_unref(cgroups->hierarchies);
    g_free(cgroups->parent_name);
    g_free(cgroups);
}

bool cgroup_make(const Cgroups *cgroups, const char *name, GError **error)
{
    return make_in_each(cgroups, name, error);
}

static bool set_number(const Hierarchy *hierarchy, const char *name, const char *file,
                       int64_t number, GError **error)
{
    g_autofree char *folder = g_build_filename(hierarchy->parent, name, NULL);
    g_autofree char *text = g_strdup_printf("%" G_GINT64_FORMAT, number);
    return small_file_set(folder, file, text, error);
}

bool cgroup_limit_memory(const Cgroups *cgroups, const char *name, int64_t bytes, GError **error)
{
    const Hierarchy *memory = cgroups->memory;
    if (bytes == 0) {
        return true;
    }
    /* Under v1 the limit may not pass that of memory and swap together, so a rise starts there. */
    if (!memory->unified) {
        set_number(memory, name, "memory.memsw.limit_in_bytes", bytes, NULL);
    }
    if (!set_number(memory, name, memory->unified ? "memory.max" : "memory.limit_in_bytes", bytes,
                    error)) {
        return false;
    }
    /* A kernel that does not count swap lacks these files. */
    if (memory->unified) {
        set_number(memory, name, "memory.swap.max", 0, NULL);
    } else if (!set_number(memory, name, "memory.memsw.limit_in_bytes", bytes, NULL)) {
        set_number(memory, name, "memory.swappiness", 0, NULL);
    }
    return true;
}

bool cgroup_limit_pids(const Cgroups *cgroups, const char *name, int64_t count, GError **error)
{
    return count == 0 || set_number(cgroups->pids, name, "pids.max", count, error);
}

bool cgroup_limit_cpu(const Cgroups *cgroups, const char *name, int64_t milli, GError **error)
{
    /* Both versions start with this period, and take a quota by itself. */
    int64_t quota_us = MAX(milli * CPU_PERIOD_US / 1000, CPU_QUOTA_MIN_US);
    const char *file = cgroups->cpu->unified ? "cpu.max" : "cpu.cfs_quota_us";
    return milli == 0 || set_number(cgroups->cpu, name, file, quota_us, error);
}

bool cgroup_limit_devices(const Cgroups *cgroups, const char *name, const json_t *rules,
                          GError **error)
{
    g_autofree char *folder = g_build_filename(cgroups->devices->parent, name, NULL);
    return cgroups->devices->unified ? device_filter_attach(folder, rules, error)
                                     : device_filter_write(folder, rules, error);
}

SpawnCgroups *cgroup_open_entrance(const Cgroups *cgroups, const char *name, GError **error)
{
    g_autoptr(SpawnCgroups) entrance = g_new(SpawnCgroups, 1);
    *entrance = (SpawnCgroups){-1, g_array_new(false, false, sizeof(int))};
    g_array_set_clear_func(entrance->tasks_fds, (GDestroyNotify)fd_close);
    for (guint i = 0; i < cgroups->hierarchies->len; i++) {
        const Hierarchy *hierarchy = cgroups->hierarchies->pdata[i];
        if (!hierarchy->joined) {
            continue;
        }
        g_autofree char *path =
            g_build_filename(hierarchy->parent, name, hierarchy->unified ? NULL : "tasks", NULL);
        int fd = open(path, (hierarchy->unified ? O_RDONLY : O_WRONLY) | O_CLOEXEC);
        if (fd < 0) {
            error_set_errno(error, "cannot open %s", path);
            return NULL;
        }
        if (hierarchy->unified) {
            fd_close(&entrance->unified_fd);
            entrance->unified_fd = fd;
        } else {
            g_array_append_val(entrance->tasks_fds, fd);
        }
    }
    return g_steal_pointer(&entrance);
}

void cgroup_entrance_free(SpawnCgroups *entrance)
{
    fd_close(&entrance->unified_fd);
    g_array_unref(entrance->tasks_fds);
    g_free(entrance);
}

char *cgroup_path(const Cgroups *cgroups, const char *name)
{
    return g_build_filename("/", cgroups->parent_name, name, NULL);
}

static void add_view(json_t *views, const Hierarchy *hierarchy, const char *place, const char *name)
{
    g_autofree char *folder = g_build_filename(hierarchy->parent, name, NULL);
    json_object_set_new(views, hierarchy->unified ? hierarchy->top : place, json_text(folder));
}

json_t *cgroup_views(const Cgroups *cgroups, const char *name)
{
    json_t *views = json_object();
    add_view(views, cgroups->cpu, CGROUP_ROOT "/cpu", name);
    add_view(views, cgroups->memory, CGROUP_ROOT "/memory", name);
    add_view(views, cgroups->pids, CGROUP_ROOT "/pids", name);
    return views;
}

bool cgroup_saw_oom_kill(const Cgroups *cgroups, const char *name)
{
    g_autofree char *folder = g_build_filename(cgroups->memory->parent, name, NULL);
    g_autofree char *counts =
        small_file_read(folder, cgroups->memory->unified ? "memory.events" : "memory.oom_control");
    const char *count = counts ? strstr(counts, "\noom_kill ") : NULL;
    return count && count[strlen("\noom_kill ")] != '0';
}

static void kill_members(const char *folder)
{
    if (small_file_set(folder, "cgroup.kill", "1", NULL)) {
        return;
    }
    g_autofree char *pids = small_file_read(folder, "cgroup.procs");
    char *next = pids;
    for (pid_t pid; next && (pid = (pid_t)g_ascii_strtoll(next, &next, 10)) > 0;) {
        kill(pid, SIGKILL);
    }
}

/* Only an empty cgroup can be removed, and nothing can enter one that is gone. So success also
 * stops a runtime that an earlier server left at work, wherever it had got to. */
bool cgroup_destroy(const Cgroups *cgroups, const char *name)
{
    int64_t deadline_ms = clock_monotonic_ms() + DESTROY_PATIENCE_MS;
    for (guint i = 0; i < cgroups->hierarchies->len; i++) {
        const Hierarchy *hierarchy = cgroups->hierarchies->pdata[i];
        g_autofree char *folder = g_build_filename(hierarchy->parent, name, NULL);
        while (rmdir(folder) < 0 && errno == EBUSY) {
            if (clock_monotonic_ms() > deadline_ms) {
                return false;
            }
            kill_members(folder);
            g_usleep(DESTROY_RETRY_US);
        }
    }
    return true;
}
