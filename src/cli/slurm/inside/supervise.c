/* The command of a Slurm job's first worker. It ends as the script did, or with the code that the
 * allocation's holder gave. Its launcher sends it SIGUSR1 when the time limit is near, and SIGTERM
 * to every process when the job stops. */
#include "base/clock.h"
#include "base/file_limit.h"
#include "cli/signals.h"
#include "cli/slurm/child.h"
#include "cli/slurm/inside/batch.h"
#include "cli/slurm/inside/switchboard.h"
#include "cli/slurm/inside/verbs.h"

#include <sys/resource.h>
#include <sys/wait.h>
#ifdef __linux__
#include <sys/prctl.h>
#endif

enum {
    COPY_PERIOD_MS = 200,
    FAREWELL_MS = 3000,
    EXIT_NOT_RUN = 2, /* Slurm's is the errno, which is mostly this. */
};

typedef struct {
    const Charter *charter;
    Switchboard *board;
    Batch *batch; /* NULL for an allocation. */
    GPid script;  /* 0 unless it runs. */
    int exit_code, exit_signal;
    bool stopping, has_children;
    int64_t copy_ms, leave_ms;
} Supervisor;

static void reap(Supervisor *supervisor)
{
    int status = 0;
    pid_t pid;
    while ((pid = waitpid(-1, &status, WNOHANG)) > 0) {
        if (pid == supervisor->script) {
            supervisor->script = 0;
            supervisor->exit_code = child_exit_code(status);
            supervisor->exit_signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
        }
    }
    supervisor->has_children = pid == 0;
}

static void warn_of_limit(const Supervisor *supervisor)
{
    const Charter *charter = supervisor->charter;
    int number = (int)json_get_integer(charter->json, "warn_signal");
    if (number && !charter->slurm->signal_script) {
        switchboard_signal_steps(supervisor->board, number);
    } else if (supervisor->script) {
        kill(supervisor->script, number);
    }
}

static void begin_to_stop(Supervisor *supervisor)
{
    const Charter *charter = supervisor->charter;
    const char *cause = switchboard_note_stop(supervisor->board);
    supervisor->stopping = true;
    if (supervisor->batch) {
        g_autofree char *what = g_strdup_printf("JOB %" PRId64, charter->job);
        g_autofree char *line = charter_word_cancellation(what, charter->nodes.names[0], cause);
        batch_write_error(supervisor->batch, line);
    } else {
        supervisor->exit_signal = SIGTERM;
    }
}

static void take_turn(Supervisor *supervisor)
{
    g_auto(Waits) waits = waits_new();
    switchboard_watch(supervisor->board, &waits);
    waits_until(&waits, supervisor->copy_ms);
    waits_until(&waits, supervisor->leave_ms);
    waits_run(&waits);
    for (int number; (number = waits_take_signal());) {
        if (number == SIGUSR1) {
            warn_of_limit(supervisor);
        } else if (number == SIGTERM && !supervisor->stopping) {
            begin_to_stop(supervisor);
        }
    }
    reap(supervisor);
    switchboard_advance(supervisor->board, &waits, supervisor->script);
    if (supervisor->batch && clock_monotonic_ms() >= supervisor->copy_ms) {
        batch_copy_output(supervisor->batch);
        supervisor->copy_ms = clock_monotonic_ms() + COPY_PERIOD_MS;
    }
}

/* In a stop everything gets to finish, and callers get a moment to hear of it. */
static bool is_done(Supervisor *supervisor)
{
    if (!supervisor->stopping) {
        return supervisor->batch
                   ? !supervisor->script
                   : switchboard_is_released(supervisor->board, &supervisor->exit_code);
    }
    if (supervisor->has_children || switchboard_has_steps(supervisor->board)) {
        return false;
    }
    supervisor->leave_ms = supervisor->leave_ms ?: clock_monotonic_ms() + FAREWELL_MS;
    return !switchboard_has_callers(supervisor->board) ||
           clock_monotonic_ms() >= supervisor->leave_ms;
}

G_GNUC_NORETURN static void die_quietly(int number)
{
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    signal_die(number);
}

static Batch *start_script(Supervisor *supervisor)
{
    g_autoptr(GError) error = NULL;
    Batch *batch = batch_start(supervisor->charter, &error);
    if (!batch) {
        say("[berth: the script was not started: %s]", error->message);
        die_quietly(BATCH_LAUNCH_FAILED_SIGNAL);
    }
    supervisor->script = batch_pid(batch);
    supervisor->exit_code = EXIT_NOT_RUN;
    supervisor->copy_ms = clock_monotonic_ms() + COPY_PERIOD_MS;
    return batch;
}

static bool run(Cli *cli, GError **error)
{
    g_autoptr(Charter) charter = charter_read(error);
    if (!charter || !waits_catch((int[]){SIGCHLD, SIGTERM, SIGUSR1, 0}, error)) {
        return false;
    }
#ifdef __linux__
    prctl(PR_SET_CHILD_SUBREAPER, 1);
#endif
    Supervisor supervisor = {charter, switchboard_open(charter, error)};
    if (!supervisor.board) {
        return false;
    }
    g_autoptr(Batch) batch = charter->slurm->script ? start_script(&supervisor) : NULL;
    supervisor.batch = batch;
    file_limit_raise();
    while (!is_done(&supervisor)) {
        take_turn(&supervisor);
    }
    /* Before the steps, or an srun that it has left behind would complain. */
    if (batch && batch_pid(batch)) {
        kill(-batch_pid(batch), SIGKILL);
    }
    if (batch) {
        batch_copy_output(batch);
    }
    switchboard_free(supervisor.board);
    if (supervisor.exit_signal) {
        die_quietly(supervisor.exit_signal);
    }
    cli->exit_code = supervisor.exit_code;
    return true;
}

const Command supervise_command = {
    .name = "supervise",
    .summary = "Run a job's script and its steps",
    .run = run,
    .hidden = true,
};
