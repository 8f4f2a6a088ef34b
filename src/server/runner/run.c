#include "server/runner/run.h"

#include "base/clock.h"
#include "server/logs/logs.h"
#include "server/nodes/nodes.h"
#include "server/runner/launch.h"
#include "server/runner/report.h"

#include <signal.h>

enum {
    /* A timer is set for at most this long and then set again, so that it follows the wall clock.
     */
    TIMER_MAX_MS = 3600 * 1000,
    EXIT_CODE_MAX = 255,
};

static void advance(Run *run);

Run *run_new(Server *server, Job *job, Phase phase)
{
    Run *run = g_new0(Run, 1);
    *run = (Run){.server = server, .id = job_worker(job), .job = job_ref(job), .phase = phase};
    run->ending.exit_code = NO_EXIT_CODE;
    return run;
}

const char *run_node(const Run *run)
{
    return run->job->placement->workers[0].node;
}

static void tell_agent(const Run *run, json_t *message)
{
    nodes_send(run->server->nodes, run_node(run), message);
}

void run_brief_agent(Run *run)
{
    if (run->phase == PHASE_FOLDERS || run->phase == PHASE_RECORDING) {
        return;
    }
    int64_t log_offset = logs_expect(run->server->logs, run->id, run_node(run));
    tell_agent(run, launch_prepare_message(run->server, run->job, log_offset));
    if (run->phase == PHASE_DRAINING) {
        tell_agent(run, node_message("finish", run->id));
    }
}

static void drain(Run *run)
{
    run->phase = PHASE_DRAINING;
    tell_agent(run, node_message("finish", run->id));
}

/* The first failure is the cause, and later ones its consequences. */
static void note_failure(Run *run, const char *message)
{
    if (!run->ending.failure) {
        run->ending.failure = g_strdup(message);
    }
}

static void release_command(Run *run)
{
    g_autoptr(GError) error = NULL;
    json_t *start = launch_start_message(run->server, run->job, &error);
    run->launcher_ready = false;
    if (start) {
        tell_agent(run, start);
    } else {
        note_failure(run, error->message);
    }
}

static gboolean on_timer(void *data)
{
    Run *run = data;
    run->timer = 0;
    advance(run);
    return G_SOURCE_REMOVE;
}

static void watch_time_limit(Run *run)
{
    int64_t left_ms = run->job->started_ms + run->job->request.time_limit_s * 1000 - clock_now_ms();
    if (left_ms > 0) {
        run->timer = g_timeout_add(MIN(left_ms, TIMER_MAX_MS), on_timer, run);
    } else {
        report_time_limit(run->server, run->id);
    }
}

static void steer_container(Run *run)
{
    const Job *job = run->job;
    if (job->state == JOB_STOPPING) {
        engine_stop(run->server->engine, run->id, MAX(job->kill_at_ms - clock_now_ms(), 0));
        return;
    }
    if (run->container_up && run->launcher_ready && !run->ending.failure) {
        release_command(run);
    }
    if (run->ending.failure) {
        engine_stop(run->server->engine, run->id, 0);
    } else if (run->container_up && job->state == JOB_RUNNING && job->request.time_limit_s) {
        watch_time_limit(run);
    }
}

/* Takes whatever step is now due. Safe to call at any time. */
static void advance(Run *run)
{
    g_clear_handle_id(&run->timer, g_source_remove);
    if (run->phase == PHASE_CONTAINED) {
        steer_container(run);
    } else if (run->phase == PHASE_PREPARING &&
               (run->job->state == JOB_STOPPING || run->ending.failure)) {
        drain(run);
    }
}

void run_update(Run *run, Job *job)
{
    g_autoptr(Job) previous G_GNUC_UNUSED = run->job;
    run->job = job_ref(job);
    advance(run);
}

void run_folders_made(Run *run, GArray *groups, const char *failure)
{
    note_failure(run, failure);
    run->groups = g_array_ref(groups);
    run->phase = PHASE_PREPARING;
    run_brief_agent(run);
    advance(run);
}

void run_container_event(Run *run, const ContainerEvent *event)
{
    if (event->kind == CONTAINER_STARTED) {
        run->container_up = true;
    } else {
        run->ending.out_of_memory = event->out_of_memory;
        note_failure(run, event->failure);
        drain(run);
    }
    advance(run);
}

static void record_end(Run *run, const json_t *status)
{
    Ending *ending = &run->ending;
    const json_t *exit_code = json_object_get(status, "exit_code");
    const char *failure = json_get_text(status, "failure");
    ending->started_ms = json_get_integer(status, "started_at");
    ending->ended_ms = json_get_integer(status, "ended_at");
    ending->signal = (int)CLAMP(json_get_integer(status, "signal"), 0, NSIG);
    if (json_is_integer(exit_code)) {
        ending->exit_code = (int)CLAMP(json_integer_value(exit_code), 0, EXIT_CODE_MAX);
    }
    if (failure) {
        ending->command_not_found = g_str_equal(failure, "not_found");
        note_failure(run, json_get_text(status, "message") ?: "the command could not be started");
    }
    run->phase = PHASE_RECORDING;
    report_end(run->server, run->id, ending);
}

void run_hear(Run *run, const json_t *message)
{
    const char *type = json_get_text(message, "type") ?: "";
    if (g_str_equal(type, "prepared") && run->phase == PHASE_PREPARING) {
        run->phase = PHASE_CONTAINED;
        launch_container(run->server, run->job, run->groups, message);
    } else if (g_str_equal(type, "ready")) {
        run->launcher_ready = true;
    } else if (g_str_equal(type, "started") && run->job->state == JOB_STARTING) {
        report_start(run->server, run->id, json_get_integer(message, "at"));
    } else if (g_str_equal(type, "failed") && run->job->state == JOB_STARTING) {
        note_failure(run, json_get_text(message, "message") ?: "the node could not prepare it");
    } else if (g_str_equal(type, "finished") && run->phase == PHASE_DRAINING) {
        record_end(run, message);
    }
    advance(run);
}

void run_clear_away(Run *run)
{
    logs_finish(run->server->logs, run->id);
    tell_agent(run, node_message("forget", run->id));
    engine_remove(run->server->engine, run->id);
}

void run_free(Run *run)
{
    g_clear_handle_id(&run->timer, g_source_remove);
    g_clear_pointer(&run->groups, g_array_unref);
    g_free(run->ending.failure);
    job_unref(run->job);
    g_free(run);
}
