#include "server/jobs/verdict.h"

#include "base/units.h"

#include <signal.h>
#include <string.h>

enum {
    SHELL_NOT_FOUND = 127,
    SHELL_SIGNAL_BASE = 128,
};

static Verdict failed(Cause cause, int exit_code, char *message)
{
    return (Verdict){JOB_FAILED, cause, exit_code, message};
}

Ending ending_copy(const Ending *ending)
{
    Ending copy = *ending;
    copy.failure = g_strdup(ending->failure);
    copy.context = g_strdup(ending->context);
    return copy;
}

void ending_clear(Ending *ending)
{
    g_free(ending->failure);
    g_free(ending->context);
}

bool ending_is_success(const Ending *ending)
{
    return !ending->failure && !ending->signal && ending->exit_code == 0;
}

bool job_is_failing(const Job *job)
{
    Cause cause = job->cause;
    return job->state == JOB_STOPPING &&
           (cause == CAUSE_EXIT_CODE || cause == CAUSE_SIGNAL || cause == CAUSE_OUT_OF_MEMORY ||
            cause == CAUSE_COMMAND_NOT_FOUND || cause == CAUSE_START_FAILED ||
            cause == CAUSE_LOST || cause == CAUSE_IMAGE_MISSING || cause == CAUSE_OUT_OF_DISK ||
            cause == CAUSE_OUT_OF_GPU_MEMORY);
}

bool job_can_break(const Job *job)
{
    bool is_diagnosed = job->state == JOB_STOPPING &&
                        (job->cause == CAUSE_FINDING || job->cause == CAUSE_REPEATED_FINDING);
    return job->state == JOB_STARTING || job->state == JOB_RUNNING || job_is_failing(job) ||
           is_diagnosed;
}

/* We ended it, so our reason stands, however the command took the signal. */
static Verdict after_stop(const Job *job, const Ending *ending, int exit_code)
{
    if (exit_code == NO_EXIT_CODE && (ending->started_ms || job->started_ms)) {
        exit_code = SHELL_SIGNAL_BASE + SIGKILL;
    }
    bool has_failed = job->cause == CAUSE_TIME_LIMIT || job->cause == CAUSE_CHECK_FAILED ||
                      job->cause == CAUSE_REPEATED_FINDING;
    return (Verdict){has_failed ? JOB_FAILED : JOB_STOPPED, job->cause, exit_code,
                     g_strdup(job->reason)};
}

static Verdict out_of_memory(const Job *job, int rank, int exit_code)
{
    g_autofree char *limit = size_format_rounded(request_of_rank(&job->request, rank).memory_bytes);
    g_autofree char *flag =
        request_has_roles(&job->request)
            ? g_strdup_printf("--role %s:memory=SIZE", role_name(job_role_of(job, rank)))
            : g_strdup("--memory");
    return failed(
        CAUSE_OUT_OF_MEMORY, exit_code == NO_EXIT_CODE ? SHELL_SIGNAL_BASE + SIGKILL : exit_code,
        g_strdup_printf("ran out of memory at its limit of %s; ask for more with %s", limit, flag));
}

static Verdict on_its_own(const Job *job, const Ending *ending, int code)
{
    if (ending->fault) {
        return failed(ending->fault, code, g_strdup(ending->failure));
    }
    if (ending->failure) {
        return failed(ending->command_not_found ? CAUSE_COMMAND_NOT_FOUND : CAUSE_START_FAILED,
                      code, g_strdup(ending->failure));
    }
    if (code == 0) {
        return (Verdict){JOB_SUCCEEDED, CAUSE_NONE, 0,
                         g_strdup(ending->out_of_memory
                                      ? "exited with code 0, but a process ran out of memory"
                                      : "exited with code 0")};
    }
    if (ending->out_of_memory) {
        return out_of_memory(job, ending->rank, code);
    }
    if (ending->signal) {
        const char *name = sigabbrev_np(ending->signal);
        return failed(
            CAUSE_SIGNAL, code,
            g_strdup_printf("killed by signal %d (SIG%s)", ending->signal, name ? name : "RT"));
    }
    if (code == NO_EXIT_CODE) {
        return failed(CAUSE_LOST, code,
                      g_strdup("its worker vanished without an exit status; the machine restarted, "
                               "or something outside Berth killed it"));
    }
    if (code == SHELL_NOT_FOUND) {
        return failed(
            CAUSE_COMMAND_NOT_FOUND, code,
            g_strdup("exited with code 127, a shell's \"command not found\"; see its log"));
    }
    return failed(CAUSE_EXIT_CODE, code, g_strdup_printf("exited with code %d", code));
}

/* As TensorFlow's own messages name it, such as " (ps:0)"; or nothing. */
static char *task_of(const Job *job, int rank)
{
    if (job->framework != FRAMEWORK_TENSORFLOW) {
        return g_strdup("");
    }
    Role role = job_role_of(job, rank);
    const int first_rank[ROLE_COUNT] = {0, 1, job->request.workers - job->request.ps.count};
    return g_strdup_printf(" (%s:%d)", role_name(role), rank - first_rank[role]);
}

static Verdict judge(const Job *job, const Ending *ending)
{
    int code = ending->signal ? SHELL_SIGNAL_BASE + ending->signal : ending->exit_code;
    /* The others notice a dead worker sooner than we do, and fail for want of it. */
    if (job_is_failing(job) && !cause_is_blameless(ending->fault)) {
        return failed(job->cause, job->exit_code, g_strdup(job->reason));
    }
    /* Its work was done, and only workers that would never have ended were stopped. */
    if (job->state == JOB_STOPPING && job->cause == CAUSE_NONE) {
        return (Verdict){JOB_SUCCEEDED, CAUSE_NONE, 0, g_strdup("exited with code 0")};
    }
    bool is_broken = cause_is_hardware(ending->fault) && job_can_break(job);
    if (job->state == JOB_STOPPING && !job_is_failing(job) && !is_broken) {
        return after_stop(job, ending, code);
    }
    Verdict verdict = on_its_own(job, ending, code);
    if (verdict.state == JOB_FAILED && job->request.workers > 1) {
        g_autofree char *unnamed = verdict.message;
        g_autofree char *task = task_of(job, ending->rank);
        verdict.message = g_strdup_printf("worker %d%s: %s", ending->rank, task, unnamed);
    }
    return verdict;
}

Verdict verdict_for(const Job *job, const Ending *ending)
{
    Verdict verdict = judge(job, ending);
    if (verdict.state == JOB_FAILED && ending->context) {
        g_autofree char *bare = verdict.message;
        verdict.message = g_strconcat(bare, ", after ", ending->context, NULL);
    }
    return verdict;
}
