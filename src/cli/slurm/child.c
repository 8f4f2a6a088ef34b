#include "cli/slurm/child.h"

#include "base/error.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define PID_VARIABLE "SLURM_TASK_PID"
#define ROOM_FOR_PID "0000000000"

typedef struct {
    const Child *child;
    char *pid; /* Within its variables, or NULL. */
} Birth;

static void set_up(void *data)
{
    const Birth *birth = data;
    for (int number = 1; number < NSIG; number++) {
        signal(number, number == SIGTERM && birth->child->outlasts_stop ? SIG_IGN : SIG_DFL);
    }
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    if (birth->child->own_session) {
        setsid();
    }
    if (birth->child->terminal) {
        ioctl(STDIN_FILENO, TIOCSCTTY, 0);
    }
    if (birth->pid) {
        snprintf(birth->pid, sizeof ROOM_FOR_PID, "%d", (int)getpid());
    }
}

static char *find_program(const char *name, const char *path)
{
    g_auto(GStrv) folders = g_strsplit(strchr(name, '/') ? "" : path ?: "", ":", -1);
    for (char **folder = folders; *folder; folder++) {
        g_autofree char *candidate = g_build_filename(**folder ? *folder : ".", name, NULL);
        if (g_file_test(candidate, G_FILE_TEST_IS_REGULAR) && access(candidate, X_OK) == 0) {
            return g_steal_pointer(&candidate);
        }
    }
    return g_strdup(name);
}

static int errno_for(const GError *error)
{
    static const int numbers[] = {
        [G_SPAWN_ERROR_FORK] = EAGAIN,     [G_SPAWN_ERROR_ACCES] = EACCES,
        [G_SPAWN_ERROR_PERM] = EPERM,      [G_SPAWN_ERROR_TOO_BIG] = E2BIG,
        [G_SPAWN_ERROR_NOEXEC] = ENOEXEC,  [G_SPAWN_ERROR_NAMETOOLONG] = ENAMETOOLONG,
        [G_SPAWN_ERROR_NOENT] = ENOENT,    [G_SPAWN_ERROR_NOMEM] = ENOMEM,
        [G_SPAWN_ERROR_NOTDIR] = ENOTDIR,  [G_SPAWN_ERROR_LOOP] = ELOOP,
        [G_SPAWN_ERROR_TXTBUSY] = ETXTBSY, [G_SPAWN_ERROR_MFILE] = EMFILE,
        [G_SPAWN_ERROR_FAILED] = EIO,
    };
    return (error->domain == G_SPAWN_ERROR ? numbers[error->code] : 0) ?: EIO;
}

/* -1 with *failure set to an errno. */
static GPid spawn(const Child *child, int *failure)
{
    g_auto(GStrv) variables = g_strdupv((char **)child->variables);
    if (child->is_task) {
        variables = g_environ_setenv(variables, PID_VARIABLE, ROOM_FOR_PID, true);
    }
    Birth birth = {child,
                   child->is_task ? (char *)g_environ_getenv(variables, PID_VARIABLE) : NULL};
    g_autofree char *program = find_program(*child->argv, g_environ_getenv(variables, "PATH"));
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_add(builder, program);
    g_strv_builder_addv(builder, (const char **)child->argv);
    g_auto(GStrv) words = g_strv_builder_end(builder);
    GSpawnFlags flags = G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_FILE_AND_ARGV_ZERO |
                        (child->input == INHERITED ? G_SPAWN_CHILD_INHERITS_STDIN : 0);
    g_autoptr(GError) error = NULL;
    GPid pid = -1;
    if (!g_spawn_async_with_fds(NULL, words, variables, flags, set_up, &birth, &pid, child->input,
                                child->output, child->errors, &error)) {
        *failure = errno_for(error);
        return -1;
    }
    return pid;
}

GPid child_start(const Child *child)
{
    int failure = 0;
    GPid pid = spawn(child, &failure);
    errno = failure;
    return pid;
}

int child_exit_code(int wait_status)
{
    return WIFSIGNALED(wait_status) ? 128 + WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
}

bool open_socket_pair(int *ours, int *theirs, GError **error)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) < 0) {
        return fail_errno(error, "cannot make a socket");
    }
    fcntl(*ours = ends[0], F_SETFD, FD_CLOEXEC);
    fcntl(*theirs = ends[1], F_SETFD, FD_CLOEXEC);
    return true;
}
