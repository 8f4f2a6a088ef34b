#include "server/runner/member.h"

#include "base/clock.h"
#include "server/diagnosis/clinic.h"
#include "server/faults/sentry.h"
#include "server/logs/logs.h"
#include "server/nodes/nodes.h"
#include "server/progress/progress.h"
#include "server/runner/keeper.h"
#include "server/runner/launch.h"
#include "server/runner/outcome.h"
#include "server/runner/report.h"
#include "server/runner/run.h"
#include "server/runner/runner.h"
#include "server/runner/sharing.h"
#include "server/runner/standing.h"
#include "server/runner/start_message.h"

#include <signal.h>

enum {
    EXIT_CODE_MAX = 255,
    /* How long after it was to be killed a node may still confirm a worker's end. */
    OVERDUE_MS = 180000,
};

void member_init(Member *member, Run *run, int rank, Phase phase)
{
    *member = (Member){run, job_worker(run->job, rank), phase,
                       .ending = {.rank = rank, .exit_code = NO_EXIT_CODE}};
}

const char *member_node(const Member *member)
{
    return member->run->job->placement->workers[member->id.rank].node;
}

bool member_is_ready(const Member *member)
{
    return member->phase == PHASE_CONTAINED && member->container_up && member->launcher_ready &&
           !member->ending.failure && member->keeping != KEEPING_RESTORES &&
           saving_lets_start(member);
}

static void tell_agent(const Member *member, json_t *message)
{
    if (run_needs_preparing(member->run)) {
        /* As for an agent that is away: it is briefed afterwards. */
        json_decref(message);
    } else {
        nodes_send(member->run->server->nodes, member_node(member), message);
    }
}

static void ask_to_finish(const Member *member)
{
    json_t *message = node_message("finish", member->id);
    const WorkerPlace *place = &member->run->job->placement->workers[member->id.rank];
    json_object_set_new(message, "cards", json_boolean(*place->gpus));
    tell_agent(member, message);
}

void member_brief_agent(const Member *member)
{
    if (member->phase == PHASE_FOLDERS || member->phase == PHASE_OVER) {
        return;
    }
    const Run *run = member->run;
    int64_t log_offset = logs_expect(run->server->logs, member->id, member_node(member));
    tell_agent(member, launch_prepare_message(run, member->id.rank, log_offset));
    if (member->phase == PHASE_DRAINING) {
        ask_to_finish(member);
    }
    member_follow_rules(member);
}

void member_follow_rules(const Member *member)
{
    json_t *message = sharing_throttle_message(member->run, member->id.rank);
    if (message) {
        tell_agent(member, message);
    }
}

static void drain(Member *member)
{
    member->phase = PHASE_DRAINING;
    ask_to_finish(member);
}

/* The first failure is the cause, and later ones its consequences. */
static void note_failure(Member *member, const char *message)
{
    if (!member->ending.failure) {
        member->ending.failure = g_strdup(message);
    }
}

static void release_command(Member *member)
{
    const Run *run = member->run;
    g_autoptr(GError) error = NULL;
    json_t *start = start_message_compose(run, member->id.rank, member->prepared, &error);
    member->launcher_ready = false;
    if (start) {
        tell_agent(member, start);
    } else {
        note_failure(member, error->message);
    }
}

/* A kubelet keeps to the first grace period that it was given, and to no less than two seconds. */
static void stop_container(const Member *member)
{
    const Run *run = member->run;
    int64_t left_ms = run->job->kill_at_ms + member->saving_ms - clock_now_ms();
    engine_stop(run->server->engine, member->id, MAX(left_ms, 0));
    if (left_ms <= 0 && engine_info(run->server->engine)->has_nodes) {
        json_t *message = node_message("kill", member->id);
        json_object_set_new(message, "uid", json_integer(run->job->identity.uid));
        tell_agent(member, message);
    }
}

static void steer_container(Member *member)
{
    const Run *run = member->run;
    if (run->job->state == JOB_STOPPING) {
        if (keeper_lets_stop(member)) {
            stop_container(member);
        }
        return;
    }
    if (member_is_ready(member) && keeper_lets_start(member) && run->released) {
        release_command(member);
    }
    if (member->ending.failure) {
        engine_stop(run->server->engine, member->id, 0);
    }
}

/* Neither the engine nor the agent will ever tell how it ended. */
static void lose(Member *member)
{
    if (!member->ending.failure) {
        member->ending.fault = CAUSE_NODE_FAILURE;
        member->ending.failure = g_strdup_printf("node %s stopped answering", member_node(member));
    }
    member->phase = PHASE_OVER;
}

/* Work that is done is not undone by it. */
static void blame_node(const Member *member, const char *reason)
{
    const Run *run = member->run;
    report_node_fault(run->server, member->id, reason,
                      outcome_work_is_done(run) ? NULL : &member->ending);
}

/* As when its runtime hangs, or its agent has been taken away for good. */
static bool is_overdue(const Member *member)
{
    const Run *run = member->run;
    return engine_info(run->server->engine)->has_nodes && run->job->state == JOB_STOPPING &&
           member->keeping != KEEPING_SAVES &&
           clock_now_ms() >
               MAX(run->job->kill_at_ms, run->known_since_ms) + member->saving_ms + OVERDUE_MS;
}

static void take_step(Member *member)
{
    Nodes *nodes = member->run->server->nodes;
    bool ended_unreported = member->phase == PHASE_CONTAINED && member->exited &&
                            nodes_is_silent(nodes, member_node(member));
    bool will_not_begin = member->phase == PHASE_PREPARING &&
                          (member->run->job->state == JOB_STOPPING || member->ending.failure);
    if (sentry_has_lost(member->run->server->sentry, member_node(member))) {
        lose(member);
        blame_node(member, "it stopped answering");
    } else if (is_overdue(member)) {
        lose(member);
    } else if (ended_unreported || will_not_begin) {
        drain(member);
    } else if (member->phase == PHASE_CONTAINED) {
        steer_container(member);
    }
}

void member_advance(Member *member)
{
    if (member->phase != PHASE_FOLDERS && member->phase != PHASE_OVER) {
        take_step(member);
    }
    standing_keep_up(member);
}

void member_folders_made(Member *member, const char *failure)
{
    if (member->phase == PHASE_FOLDERS) {
        note_failure(member, failure);
        member->phase = PHASE_PREPARING;
    }
    member_brief_agent(member);
}

static void remark(const Member *member, Remark what)
{
    Run *run = member->run;
    if (!(run->remarks_reported & 1U << what)) {
        run->remarks_reported |= 1U << what;
        report_remark(run->server, member->id, what);
    }
}

void member_container_event(Member *member, const ContainerEvent *event)
{
    static const Cause causes[] = {
        [FAULT_IMAGE] = CAUSE_IMAGE_MISSING, [FAULT_DISK] = CAUSE_OUT_OF_DISK,
        [FAULT_REJECTED] = CAUSE_REJECTED,   [FAULT_EVICTED] = CAUSE_EVICTED,
        [FAULT_NODE] = CAUSE_NODE_FAILURE,
    };
    if (event->kind == CONTAINER_STARTED) {
        member->container_up = true;
    } else if (member->phase != PHASE_OVER) {
        member->ending.out_of_memory = event->out_of_memory;
        /* mpirun fails for it, on another worker and for no reason that it can give. */
        if (event->out_of_memory && gang_duty(member->run->gang, member->id.rank) == DUTY_HOST) {
            remark(member, REMARK_OUT_OF_MEMORY);
        }
        if (!member->ending.failure) {
            member->ending.fault = causes[event->fault];
        }
        note_failure(member, event->failure);
        if (event->fault == FAULT_NODE) {
            blame_node(member, "it restarted");
        }
        drain(member);
    }
}

static void note_end(Member *member, const json_t *status)
{
    Ending *ending = &member->ending;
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
        note_failure(member,
                     json_get_text(status, "message") ?: "the command could not be started");
    }
    member->started |= ending->started_ms != 0;
    member->phase = PHASE_OVER;
    /* After a failure that is only a save which was cut short. */
    if (ending_is_success(ending) && member->left_unmarked) {
        remark(member, REMARK_UNMARKED_FILES);
    }
    if (ending_is_success(ending) && !outcome_work_is_done(member->run)) {
        clinic_note_done(member->run->server->clinic, member->id);
    }
}

static bool names_its_folders(const Run *run, const json_t *prepared)
{
    return json_get_text(prepared, "kit") && json_get_text(prepared, "socket") &&
           json_get_text(prepared, "spool") && saving_has_its_folders(run, prepared);
}

static void note_prepared(Member *member, json_t *message)
{
    if (!names_its_folders(member->run, message)) {
        if (member->phase == PHASE_PREPARING) {
            note_failure(member, "the node's agent did not say where its folders are");
        }
        return;
    }
    json_decref(member->prepared);
    member->prepared = json_incref(message);
    if (member->phase == PHASE_PREPARING) {
        member->phase = PHASE_CONTAINED;
        launch_container(member->run, member->id.rank, message);
    }
}

static void note_remark(Member *member, const char *about)
{
    if (g_strcmp0(about, "nccl") == 0) {
        remark(member, REMARK_NCCL_ON_SOCKETS);
    } else if (g_strcmp0(about, "memlock") == 0) {
        remark(member, REMARK_MEMORY_LOCK_LIMITED);
    } else if (g_strcmp0(about, "unmarked") == 0) {
        member->left_unmarked = true;
    }
}

static void note_overrun(const Member *member, const json_t *message)
{
    g_autofree char *failure = sharing_describe_overrun(message);
    report_failure(member->run->server, member->id,
                   &(Ending){member->id.rank, .exit_code = NO_EXIT_CODE, .failure = failure,
                             .fault = CAUSE_OUT_OF_GPU_MEMORY});
}

static void note_ready(Member *member, const json_t *message)
{
    const char *devices = json_get_text(message, "devices");
    if (devices && !member->devices_reported) {
        member->devices_reported = true;
        report_devices(member->run->server, member->id, devices);
    }
    member->launcher_ready = !member->run->gang || json_get_bool(message, "met");
}

static void note_location(Member *member, json_t *message)
{
    json_t *addresses = json_object_get(message, "addresses");
    standing_locate(member, addresses);
    circles_hear(runner_circles(member->run->server->runner), member, addresses);
    if (member->run->gang) {
        gang_locate(member->run->gang, member->id.rank, message);
    }
}

/* A job is running from its first worker's start, which may come before this one's. An agent's
 * trouble with a worker that an earlier server may have started is no reason to end that. But
 * one that it knows to be unstarted never will start, and its gang would wait for ever. */
static bool is_starting(const Member *member, const json_t *failed)
{
    return !member->started && (member->run->seen_starting || json_get_bool(failed, "unstarted"));
}

void member_hear(Member *member, json_t *message)
{
    const Run *run = member->run;
    const char *type = json_get_text(message, "type") ?: "";
    saving_hear(member, message);
    if (g_str_equal(type, "prepared")) {
        note_prepared(member, message);
    } else if (g_str_equal(type, "located") && member->phase < PHASE_DRAINING) {
        note_location(member, message);
    } else if (g_str_equal(type, "remark")) {
        note_remark(member, json_get_text(message, "about"));
    } else if (g_str_equal(type, "overrun")) {
        note_overrun(member, message);
    } else if (g_str_equal(type, "numbers")) {
        progress_hear(run->server->progress, member->id, member_node(member), message);
    } else if (g_str_equal(type, "stint")) {
        vigil_hear(member, message);
    } else if (g_str_equal(type, "exited")) {
        member->exited = true;
    } else if (g_str_equal(type, "ready")) {
        note_ready(member, message);
    } else if (g_str_equal(type, "started")) {
        member->started = true;
        standing_start(member, json_get_integer(message, "at"));
    } else if (g_str_equal(type, "failed") && is_starting(member, message)) {
        note_failure(member, json_get_text(message, "message") ?: "the node could not prepare it");
    } else if (g_str_equal(type, "finished") && member->phase == PHASE_DRAINING) {
        note_end(member, message);
    }
}

void member_clear_away(const Member *member)
{
    const Server *server = member->run->server;
    logs_finish(server->logs, member->id);
    tell_agent(member, node_message("forget", member->id));
    engine_remove(server->engine, member->id);
}

void member_clear(Member *member)
{
    json_decref(member->prepared);
    g_free(member->addresses);
    json_decref(member->reach);
    ending_clear(&member->ending);
}
