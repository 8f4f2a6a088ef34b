#include "os/spawn.h"

#include "base/error.h"
#include "base/fd.h"
#include "base/file.h"
#include "base/units.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/sched.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    /* Enough for data loaders, yet few enough for programs that close every possible one. */
    OPEN_FILES_SOFT_LIMIT = 65536,
    COMPLAINT_BYTES_MAX = 1024,
    EXEC_WAIT_MS = 120000, /* The program may lie on a file server that has stopped. */
    DEATH_WAIT_MS = 1000,
    WATCH_MS = 200,
    OUTPUT_BYTES_MAX = 16 * MIB,
};

/* Moving a process between cgroups waits for an RCU grace period, often 10 to 20 ms. Being born
 * into one (v2) does not, and neither does a thread that moves itself (v1). */
static pid_t fork_into(const SpawnCgroups *cgroups)
{
    if (!cgroups || cgroups->unified_fd < 0) {
        return fork();
    }
    struct clone_args arguments = {
        .flags = CLONE_INTO_CGROUP,
        .exit_signal = SIGCHLD,
        .cgroup = cgroups->unified_fd,
    };
    return (pid_t)syscall(SYS_clone3, &arguments, sizeof arguments);
}

/* The functions named child_* run between fork and exec, where only system calls are safe. */

static bool child_join_cgroups(const SpawnCgroups *cgroups)
{
    for (guint i = 0; cgroups && i < cgroups->tasks_fds->len; i++) {
        if (write(g_array_index(cgroups->tasks_fds, int, i), "0", 1) < 0) {
            return false;
        }
    }
    return true;
}

static bool child_reset_signals(void)
{
    for (int number = 1; number < NSIG; number++) {
        sigaction(number, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    }
    sigset_t none;
    return sigemptyset(&none) == 0 && sigprocmask(SIG_SETMASK, &none, NULL) == 0;
}

/* Now, and not by the exec. While that hangs, another child's report would never be seen to end. */
static void child_close_others(int kept, rlim_t limit)
{
    int first = STDERR_FILENO + 1;
    if ((kept <= first || close_range(first, kept - 1, 0) == 0) &&
        close_range(MAX(kept + 1, first), ~0U, 0) == 0) {
        return;
    }
    /* The filters of older container engines refuse close_range. */
    for (int fd = first; (rlim_t)fd < limit; fd++) {
        if (fd != kept) {
            close(fd);
        }
    }
}

static bool child_set_descriptors(const Spawn *spawn, int report_fd)
{
    struct rlimit limit;
    int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
    if (dup2(nothing, STDIN_FILENO) < 0 || dup2(spawn->output_fd, STDOUT_FILENO) < 0 ||
        dup2(spawn->errors_fd, STDERR_FILENO) < 0 || getrlimit(RLIMIT_NOFILE, &limit) < 0) {
        return false;
    }
    limit.rlim_cur = MIN(limit.rlim_max, OPEN_FILES_SOFT_LIMIT);
    child_close_others(report_fd, limit.rlim_cur);
    return setrlimit(RLIMIT_NOFILE, &limit) == 0;
}

G_GNUC_NORETURN static void child_exec(const Spawn *spawn, int report_fd)
{
    static char *const bare_env[] = {"PATH=" SYSTEM_PATH, NULL};
    if (child_join_cgroups(spawn->cgroups) && setsid() >= 0 && chdir("/") == 0 &&
        (spawn->outlives_server || prctl(PR_SET_PDEATHSIG, SIGKILL) == 0) &&
        (!spawn->subreaper || prctl(PR_SET_CHILD_SUBREAPER, 1) == 0) &&
        child_set_descriptors(spawn, report_fd) && child_reset_signals()) {
        execve(spawn->argv[0], (char *const *)spawn->argv, spawn->env ? spawn->env : bare_env);
    }
    int number = errno;
    fd_write_all(report_fd, &number, sizeof number);
    _exit(127);
}

/* Returns the child's errno, or 0 once it has become the program. */
static int await_exec(int report_fd, int timeout_ms)
{
    if (TEMP_FAILURE_RETRY(poll(&(struct pollfd){report_fd, POLLIN}, 1, timeout_ms)) == 0) {
        return ETIME;
    }
    int number = 0;
    return TEMP_FAILURE_RETRY(read(report_fd, &number, sizeof number)) < 0 ? errno : number;
}

/* Some waits for a file system outlast a kill. */
static void abandon(pid_t pid)
{
    g_auto(Process) child = PROCESS_NONE;
    kill(pid, SIGKILL);
    if (!process_open(pid, &child) || process_wait(&child, DEATH_WAIT_MS)) {
        waitpid(pid, NULL, 0);
    }
}

static bool start_within(const Spawn *spawn, int timeout_ms, Process *child, GError **error)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0) {
        return fail_errno(error, "cannot run %s", spawn->argv[0]);
    }
    auto_fd int report = ends[0];
    pid_t pid = fork_into(spawn->cgroups);
    if (pid == 0) {
        child_exec(spawn, ends[1]);
    }
    fd_close(&ends[1]);
    if (pid < 0) {
        return fail_errno(error, "cannot run %s", spawn->argv[0]);
    }
    int number = await_exec(report, timeout_ms);
    if (number == 0 && process_open(pid, child)) {
        return true;
    }
    error_set(error, number == ETIME ? ERROR_UNAVAILABLE : ERROR_INTERNAL, "cannot run %s: %s",
              spawn->argv[0], g_strerror(number ? number : errno));
    abandon(pid);
    return false;
}

bool spawn_start(const Spawn *spawn, Process *child, GError **error)
{
    return start_within(spawn, EXEC_WAIT_MS, child, error);
}

static char *read_complaint(int fd)
{
    char text[COMPLAINT_BYTES_MAX];
    off_t size = lseek(fd, 0, SEEK_END);
    ssize_t count = pread(fd, text, sizeof text, MAX(size - (off_t)sizeof text, 0));
    return g_strdelimit(g_strstrip(g_utf8_make_valid(text, MAX(count, 0))), "\n", ' ');
}

static bool await_exit(const Spawn *spawn, const Process *child, int timeout_ms, GError **error)
{
    int step_ms = spawn->may_go_on ? WATCH_MS : timeout_ms;
    for (int waited_ms = step_ms; !process_wait(child, step_ms); waited_ms += step_ms) {
        if (waited_ms >= timeout_ms) {
            g_autofree char *limit = duration_format(timeout_ms / 1000);
            return fail(error, ERROR_UNAVAILABLE, "%s did not finish within %s", spawn->argv[0],
                        limit);
        }
        if (spawn->may_go_on && !spawn->may_go_on(spawn->data, error)) {
            return false;
        }
    }
    return true;
}

bool spawn_run(const Spawn *spawn, int timeout_ms, GError **error)
{
    g_auto(Process) child = PROCESS_NONE;
    if (!start_within(spawn, MIN(timeout_ms, EXEC_WAIT_MS), &child, error)) {
        return false;
    }
    if (!await_exit(spawn, &child, timeout_ms, error)) {
        kill(-child.pid, SIGKILL);
        process_wait(&child, DEATH_WAIT_MS);
        return false;
    }
    int status = -1;
    waitpid(child.pid, &status, 0);
    if (status == 0) {
        return true;
    }
    g_autofree char *complaint = read_complaint(spawn->errors_fd);
    if (*complaint) {
        return fail(error, ERROR_INTERNAL, "%s", complaint);
    }
    if (WIFSIGNALED(status)) {
        return fail(error, ERROR_INTERNAL, "%s got signal %d", spawn->argv[0], WTERMSIG(status));
    }
    return fail(error, ERROR_INTERNAL, "%s exited with %d", spawn->argv[0], WEXITSTATUS(status));
}

char *spawn_capture(const char *const *argv, char *const *env, int timeout_ms, size_t *size,
                    GError **error)
{
    return spawn_read((Spawn){argv, env}, timeout_ms, size, error);
}

char *spawn_read(Spawn spawn, int timeout_ms, size_t *size, GError **error)
{
    auto_fd int output = memfd_create("output", MFD_CLOEXEC);
    auto_fd int errors = memfd_create("errors", MFD_CLOEXEC);
    spawn.output_fd = output;
    spawn.errors_fd = errors;
    if (!spawn_run(&spawn, timeout_ms, error)) {
        return NULL;
    }
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", output);
    return file_read(path, OUTPUT_BYTES_MAX, size, error);
}

char *spawn_find(const char *name)
{
    char *found = g_find_program_in_path(name);
    g_auto(GStrv) folders = g_strsplit(SYSTEM_PATH, ":", -1);
    for (char **folder = folders; !found && *folder && !strchr(name, '/'); folder++) {
        g_autofree char *path = g_build_filename(*folder, name, NULL);
        found = g_find_program_in_path(path);
    }
    return found;
}
