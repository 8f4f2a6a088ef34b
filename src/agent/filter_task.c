#include "agent/filter_task.h"

#include "agent/filter.h"
#include "base/fd.h"

enum {
    /* They spend nearly all their time asleep in close(), so there are more than there are CPUs. */
    THREADS_MAX = 32
};

struct FilterTask {
    int network;
    GError *error;
    FilterDone *done; /* Only the main thread looks at these two. */
    void *data;
};

static gboolean conclude(void *data)
{
    g_autofree FilterTask *task = data;
    g_autoptr(GError) error = task->error;
    if (task->done) {
        task->done(error, task->data);
    }
    return G_SOURCE_REMOVE;
}

static void work(void *data, G_GNUC_UNUSED void *unused)
{
    FilterTask *task = data;
    auto_fd int network = task->network;
    int netlink = filter_install(network, &task->error);
    g_idle_add_full(G_PRIORITY_DEFAULT, conclude, task, NULL);
    fd_close(&netlink);
}

GThreadPool *filter_pool_new(void)
{
    return g_thread_pool_new(work, NULL, THREADS_MAX, false, NULL);
}

FilterTask *filter_task_start(GThreadPool *pool, int connection, FilterDone *done, void *data,
                              GError **error)
{
    int network = filter_find_namespace(connection, error);
    if (network < 0) {
        return NULL;
    }
    FilterTask *task = g_new(FilterTask, 1);
    *task = (FilterTask){.network = network, .done = done, .data = data};
    g_thread_pool_push(pool, task, NULL);
    return task;
}

void filter_task_abandon(FilterTask *task)
{
    task->done = NULL;
}
