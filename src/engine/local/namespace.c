#include "engine/local/namespace.h"

#include "base/error.h"

#include <sched.h>
#include <sys/mount.h>

typedef struct {
    int clone_flags;
    NamespaceTask *task;
    void *data;
    GError **error;
    bool succeeded;
} Visit;

static bool enter(int clone_flags, GError **error)
{
    if (unshare(clone_flags) < 0) {
        return fail_errno(error, "cannot make a namespace");
    }
    if ((clone_flags & CLONE_NEWNS) && mount(NULL, "/", NULL, MS_REC | MS_SLAVE, NULL) < 0) {
        return fail_errno(error, "cannot make mounts private");
    }
    return true;
}

static void *run_visit(void *data)
{
    Visit *visit = data;
    visit->succeeded =
        enter(visit->clone_flags, visit->error) && visit->task(visit->data, visit->error);
    return NULL;
}

bool namespace_run(int clone_flags, NamespaceTask *task, void *data, GError **error)
{
    Visit visit = {.clone_flags = clone_flags, .task = task, .data = data, .error = error};
    GThread *thread = g_thread_try_new("namespace", run_visit, &visit, error);
    if (thread) {
        g_thread_join(thread);
    }
    return visit.succeeded;
}
