/* Starts a script, a task or salloc's command, with every signal at its default. The caller reaps
 * it. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#define INHERITED (-1)

typedef struct {
    char *const *argv;
    char *const *variables; /* Their PATH is searched, and then the working directory. */
    int input, output, errors;
    bool own_session;
    bool terminal;      /* `input` becomes the controlling one. */
    bool is_task;       /* It gets SLURM_TASK_PID. */
    bool outlasts_stop; /* It ignores SIGTERM. */
} Child;

/* Its id, or -1 with errno set. */
GPid child_start(const Child *child);

/* As a shell has it. */
int child_exit_code(int wait_status);

/* With both ends closed on exec. */
bool open_socket_pair(int *ours, int *theirs, GError **error);
