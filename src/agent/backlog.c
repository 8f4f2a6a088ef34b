#include "agent/backlog.h"

#include "agent/container.h"
#include "agent/requests.h"
#include "base/fd.h"
#include "wire/frames.h"

enum {
    EXECS_MAX = 16
};

typedef struct {
    json_t *request;
    int channel;
} Exec;

static void exec_free(void *data)
{
    Exec *exec = data;
    json_decref(exec->request);
    fd_close(&exec->channel);
    g_free(exec);
}

bool backlog_add_exec(Backlog *backlog, json_t *request, int channel)
{
    if (backlog->execs.length == EXECS_MAX) {
        return false;
    }
    Exec *exec = g_new(Exec, 1);
    *exec = (Exec){json_incref(request), channel};
    g_queue_push_tail(&backlog->execs, exec);
    return true;
}

void backlog_pass_execs(Backlog *backlog, int connection)
{
    Exec *exec;
    while (connection >= 0 && (exec = g_queue_pop_head(&backlog->execs))) {
        if (!request_with_channel(connection, exec->request, exec->channel)) {
            frames_refuse(exec->channel, "the job's launcher does not answer");
        }
        exec_free(exec);
    }
}

void backlog_pass_signal(Backlog *backlog, int connection)
{
    if (backlog->signal && connection >= 0 && request_signal(connection, backlog->signal)) {
        backlog->signal = 0;
    }
}

void backlog_kill_if_doomed(const Backlog *backlog, int connection)
{
    g_auto(Container) container = CONTAINER_NONE;
    if (backlog->doomed_uid && connection >= 0 &&
        container_open(connection, backlog->doomed_uid, &container, NULL)) {
        container_kill(&container);
    }
}

void backlog_drop_execs(Backlog *backlog)
{
    g_queue_clear_full(&backlog->execs, exec_free);
}
