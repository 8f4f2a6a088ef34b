#include "agent/worker.h"

#include "agent/backlog.h"
#include "agent/fences.h"
#include "agent/inlets.h"
#include "agent/layers/courier.h"
#include "agent/metrics_file.h"
#include "agent/outfit.h"
#include "agent/port.h"
#include "agent/requests.h"
#include "base/error.h"
#include "base/fd.h"
#include "os/user_namespace.h"
#include "wire/frames.h"
#include "wire/segments.h"
#include "wire/status.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

enum {
    SETTLE_LOOK_MS = 20
};

struct Worker {
    const WorkerContext *context;
    WorkerId id;
    WorkerFolders folders;
    int spool;
    Feed *feed;
    MetricsFile *metrics; /* There whenever the feed is. */
    Port *port;
    Inlets *inlets; /* These three are there whenever the port is. */
    Outfit *outfit;
    Ward *ward;
    bool told_to_start; /* The launcher that is connected now. */
    int64_t started_at_ms;
    bool isolated;
    uid_t uid; /* These two if it is isolated. */
    gid_t gid;
    bool builds;
    bool has_cards; /* By `finish`. */
    guint settling; /* A timer, while its checkpoints hold back `finished`. */
    Backlog backlog;
};

/* The connection to it, or -1. */
static int launcher_of(const Worker *worker)
{
    return worker->port ? port_connection(worker->port) : -1;
}

/* Takes over `details`, which may be NULL. */
static json_t *compose(const Worker *worker, const char *type, json_t *details)
{
    char name[WORKER_ID_TEXT_SIZE];
    json_t *message = details ? details : json_object();
    json_object_set_new(message, "type", json_string(type));
    json_object_set_new(message, "worker", json_string(worker_id_format(worker->id, name)));
    return message;
}

static void report(const Worker *worker, const char *type, json_t *details)
{
    link_send(worker->context->link, compose(worker, type, details));
}

static void report_failure(const Worker *worker, const GError *error)
{
    bool unstarted = worker->spool >= 0 && !worker->started_at_ms && !worker->told_to_start &&
                     !status_read(worker->spool).started_at_ms;
    report(worker, "failed",
           json_pack("{s:o, s:b}", "message", json_text(error->message), "unstarted", unstarted));
}

static void report_for_outfit(const char *type, json_t *details, void *worker)
{
    report(worker, type, details);
}

static void note_start(Worker *worker, int64_t started_at_ms)
{
    worker->started_at_ms = started_at_ms;
    outfit_note_start(worker->outfit);
    report(worker, "started", json_pack("{s:I}", "at", (json_int_t)started_at_ms));
}

static void report_any_exit(const Worker *worker)
{
    if (status_read(worker->spool).ended_at_ms) {
        report(worker, "exited", NULL);
    }
}

static void report_sockets(const Worker *worker)
{
    report(worker, "remark", json_pack("{s:s}", "about", "nccl"));
}

static void begin_metering(const Worker *worker)
{
    WorkerMeter *meter =
        worker_meter_new(launcher_of(worker), worker->isolated, worker->uid, worker->told_to_start);
    if (meter) {
        Checkpoints *checkpoints = store_checkpoints(worker->context->store);
        worker_meter_include(meter, checkpoints_saver(checkpoints, worker->id));
    }
    worker->ward->launcher = meter ? worker_meter_launcher(meter) : 0;
    watchdog_set_ward(worker->context->watchdog, worker->id, meter ? worker->ward : NULL);
    sampler_set_meter(worker->context->sampler, worker->id, meter);
}

static void on_state(int64_t started_at_ms, Record state, void *data)
{
    Worker *worker = data;
    if (!worker->started_at_ms && started_at_ms) {
        note_start(worker, started_at_ms);
    }
    if (started_at_ms) {
        begin_metering(worker);
    }
    if (record_text(state, "nccl_on_sockets")) {
        report_sockets(worker);
    }
    g_autoptr(GError) error = NULL;
    if (worker->builds && !inlets_open_registry(worker->inlets, launcher_of(worker), &error)) {
        report_failure(worker, error);
    }
    outfit_connect(worker->outfit, launcher_of(worker), state);
    feed_nudge(worker->feed);
    backlog_pass_execs(&worker->backlog, launcher_of(worker));
    backlog_pass_signal(&worker->backlog, launcher_of(worker));
    backlog_kill_if_doomed(&worker->backlog, launcher_of(worker));
}

static void on_output(void *data)
{
    Worker *worker = data;
    feed_nudge(worker->feed);
}

static void on_stint(const Stint *stint, void *worker)
{
    report(worker, "stint",
           json_pack("{sI sI si sb}", "number", (json_int_t)stint->number, "ended_at",
                     (json_int_t)stint->ended_at_ms, "exit_code", stint->exit_code, "stopped",
                     stint->stopped));
}

static void on_gone(void *data)
{
    Worker *worker = data;
    outfit_disconnect(worker->outfit);
    worker->told_to_start = false;
    report_any_exit(worker);
    feed_nudge(worker->feed);
}

static void close_port(Worker *worker)
{
    sampler_set_meter(worker->context->sampler, worker->id, NULL);
    watchdog_set_ward(worker->context->watchdog, worker->id, NULL);
    g_clear_pointer(&worker->ward, ward_unref);
    g_clear_pointer(&worker->outfit, outfit_free);
    g_clear_pointer(&worker->inlets, inlets_free);
    g_clear_pointer(&worker->port, port_close);
    backlog_drop_execs(&worker->backlog);
}

static bool open_spool(Worker *worker, bool with_programs, GError **error)
{
    if (worker->spool >= 0) {
        return true;
    }
    worker_folders_clear(&worker->folders);
    if (!store_make_worker(worker->context->store, worker->id, with_programs, &worker->folders,
                           error)) {
        return false;
    }
    worker->spool = open(worker->folders.spool, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    return worker->spool >= 0 || fail_errno(error, "cannot open %s", worker->folders.spool);
}

static bool is_signed_in(const json_t *prepare)
{
    return json_get_bool(prepare, "environment") || json_get_bool(prepare, "slurm");
}

/* A worker that is not isolated runs as the agent's own account, so nothing changes hands. */
static bool open_port(Worker *worker, const json_t *message, GError **error)
{
    static const PortHandler handler = {on_state, on_output, on_stint, on_gone};
    if (worker->port) {
        return true;
    }
    bool isolated = worker->isolated = json_get_bool(message, "isolated");
    uid_t uid = worker->uid = isolated ? json_get_integer(message, "uid") : -1;
    worker->builds = json_get_bool(message, "builds");
    gid_t gid = worker->gid = isolated ? json_get_integer(message, "gid") : -1;
    if (fchown(worker->spool, uid, gid) < 0) {
        return fail_errno(error, "cannot give %s to uid %u", worker->folders.spool, uid);
    }
    if (!status_reserve(worker->spool, uid, gid)) {
        return fail_errno(error, "cannot write to %s", worker->folders.spool);
    }
    const json_t *terms = json_object_get(message, "slice");
    if (terms && !status_read(worker->spool).started_at_ms &&
        !slice_lay_out(&worker->folders, terms, isolated, error)) {
        return false;
    }
    worker->outfit = worker->outfit
                         ?: outfit_new(worker->context->visit_pool, message, worker->folders.socket,
                                       report_for_outfit, worker, error);
    worker->port =
        worker->outfit ? port_open(worker->folders.socket, uid, &handler, worker, error) : NULL;
    if (!worker->port) {
        return false;
    }
    worker->ward = ward_new(worker->id, (int)json_get_integer(terms, "share_milli"),
                            terms ? slice_open(&worker->folders) : NULL);
    worker->inlets = inlets_new(worker->context->link, worker->id, worker->folders.socket, uid);
    return inlets_open_desk(worker->inlets, error) &&
           (!is_signed_in(message) || inlets_open_api(worker->inlets, error));
}

static void feed_from(Worker *worker, int64_t offset)
{
    g_clear_pointer(&worker->feed, feed_free);
    worker->feed = feed_new(worker->context->shipper, worker->id, worker->spool, MAX(offset, 0));
    worker->metrics =
        worker->metrics ?: metrics_file_follow(worker->context->link, worker->id, worker->spool);
}

Worker *worker_new(const WorkerContext *context, WorkerId id)
{
    Worker *worker = g_new(Worker, 1);
    *worker = (Worker){.context = context, .id = id, .spool = -1};
    return worker;
}

void worker_prepare(Worker *worker, const json_t *message)
{
    bool needs_programs = is_signed_in(message) || json_get_bool(message, "builds");
    g_autoptr(GError) error = NULL;
    if (!open_spool(worker, needs_programs, &error) ||
        !fence_assign(worker->context->store, worker->id, json_get_text(message, "fence"),
                      &error) ||
        !open_port(worker, message, &error)) {
        report_failure(worker, error);
        return;
    }
    const WorkerFolders *folders = &worker->folders;
    g_autoptr(json_t) prepared =
        json_pack("{s:o, s:o, s:o}", "kit", json_text(folders->kit), "socket",
                  json_text(folders->socket), "spool", json_text(folders->spool));
    int64_t started_at_ms = worker->started_at_ms ?: status_read(worker->spool).started_at_ms;
    if (!checkpoints_prepare(store_checkpoints(worker->context->store), worker->context->link,
                             message, !started_at_ms, prepared, &error)) {
        report_failure(worker, error);
        return;
    }
    report(worker, "prepared", g_steal_pointer(&prepared));
    if (started_at_ms) {
        note_start(worker, started_at_ms);
        report_any_exit(worker);
    }
    outfit_repeat(worker->outfit);
    feed_from(worker, json_get_integer(message, "log_offset"));
}

void worker_introduce(Worker *worker, const json_t *message)
{
    if (worker->outfit) {
        outfit_introduce(worker->outfit, message);
    }
}

void worker_admit(Worker *worker, const json_t *message)
{
    if (worker->outfit) {
        outfit_admit(worker->outfit, message);
    }
}

void worker_part(Worker *worker, const json_t *message)
{
    if (worker->outfit) {
        outfit_part(worker->outfit, message);
    }
}

static bool pass_start(Worker *worker, const json_t *message, GError **error)
{
    const SegmentCap cap = {json_get_integer(message, "log_head_bytes"),
                            json_get_integer(message, "log_tail_bytes")};
    if (!store_set_log_cap(worker->context->store, worker->id, segments_kept_bytes_max(cap),
                           error)) {
        return false;
    }
    bool enters = json_get_bool(message, "user_namespace");
    auto_fd int namespace = enters ? user_namespace_new(worker->uid, worker->gid, error) : -1;
    if (enters && namespace < 0) {
        return false;
    }
    /* A launcher that has just gone is no failure of ours; the engine will tell of its end. */
    return request_start(launcher_of(worker), message, worker->outfit, namespace) ||
           errno == EPIPE || errno == ECONNRESET ||
           fail_errno(error, "cannot pass the command to the launcher");
}

void worker_start(Worker *worker, const json_t *message)
{
    g_autoptr(GError) error = NULL;
    if (worker->started_at_ms || worker->told_to_start || !worker->outfit ||
        !outfit_is_complete(worker->outfit)) {
        return;
    }
    if (!pass_start(worker, message, &error)) {
        report_failure(worker, error);
        return;
    }
    worker->told_to_start = true;
}

void worker_signal(Worker *worker, const json_t *message)
{
    worker->backlog.signal = json_get_integer(message, "signal");
    backlog_pass_signal(&worker->backlog, launcher_of(worker));
}

void worker_steer(Worker *worker, const json_t *message)
{
    if (launcher_of(worker) >= 0) {
        request_with_channel(launcher_of(worker), message, -1);
    }
}

void worker_kill(Worker *worker, const json_t *message)
{
    worker->backlog.doomed_uid = json_get_integer(message, "uid");
    backlog_kill_if_doomed(&worker->backlog, launcher_of(worker));
}

void worker_throttle(Worker *worker, const json_t *message)
{
    if (worker->ward) {
        worker->ward->may_be_throttled = json_get_bool(message, "allowed");
    }
}

void worker_ack(Worker *worker, const json_t *message)
{
    if (worker->feed) {
        feed_acknowledge(worker->feed, json_get_integer(message, "offset"));
    }
}

void worker_ack_numbers(Worker *worker, const json_t *message)
{
    if (worker->metrics) {
        metrics_file_acknowledge(worker->metrics, json_get_integer(message, "offset"));
    }
}

static void set_if(bool wanted, json_t *object, const char *key, int64_t value)
{
    if (wanted) {
        json_object_set_new(object, key, json_integer(value));
    }
}

static void report_finished(int64_t log_end, void *data)
{
    const Worker *worker = data;
    Status status = status_read(worker->spool);
    json_t *details = json_pack("{s:I}", "log_end", (json_int_t)log_end);
    set_if(status.started_at_ms, details, "started_at", status.started_at_ms);
    set_if(status.ended_at_ms, details, "ended_at", status.ended_at_ms);
    set_if(status.exit_code >= 0, details, "exit_code", status.exit_code);
    set_if(status.signal, details, "signal", status.signal);
    if (status.failure.result != START_SUCCEEDED) {
        json_object_set_new(details, "failure",
                            json_text(start_result_name(status.failure.result)));
        json_object_set_new(details, "message", json_text(status.failure.message));
    }
    if (status.nccl_on_sockets) {
        report_sockets(worker);
    }
    /* A card that is lost ends its programs before the next reading would show it. */
    if (worker->has_cards && status.exit_code != 0) {
        sampler_send_after_cards(worker->context->sampler, compose(worker, "finished", details));
    } else {
        report(worker, "finished", details);
    }
}

static void drain_output(void *data)
{
    Worker *worker = data;
    feed_drain(worker->feed, store_log_cap(worker->context->store, worker->id), report_finished,
               worker);
}

static gboolean finish_again(void *data)
{
    Worker *worker = data;
    g_autoptr(json_t) message = json_pack("{sb}", "cards", worker->has_cards);
    worker->settling = 0;
    worker_finish(worker, message);
    return G_SOURCE_REMOVE;
}

void worker_finish(Worker *worker, const json_t *message)
{
    Store *store = worker->context->store;
    worker->has_cards = json_get_bool(message, "cards");
    close_port(worker);
    if (!checkpoints_settle(store_checkpoints(store), worker->id)) {
        worker->settling = worker->settling ?: g_timeout_add(SETTLE_LOOK_MS, finish_again, worker);
        return;
    }
    if (!worker->feed && store_has_worker(store, worker->id) && open_spool(worker, false, NULL)) {
        feed_from(worker, 0);
    }
    if (worker->feed) {
        metrics_file_drain(worker->metrics, drain_output, worker);
    } else {
        report_finished(0, worker);
    }
}

void worker_exec(Worker *worker, json_t *request, int channel)
{
    if (!worker->port || !backlog_add_exec(&worker->backlog, request, channel)) {
        frames_refuse(channel, "the job has ended, or its launcher does not answer");
        close(channel);
        return;
    }
    backlog_pass_execs(&worker->backlog, launcher_of(worker));
}

void worker_carry_layer(const Worker *worker, json_t *request, int channel)
{
    courier_send(request, channel, launcher_of(worker), worker->uid,
                 worker->started_at_ms || worker->told_to_start);
}

void worker_listen(Worker *worker, const json_t *request, int channel)
{
    if (worker->port) {
        inlets_listen(worker->inlets, request, channel, launcher_of(worker));
    } else {
        frames_refuse(channel, "the job has ended");
        close(channel);
    }
}

CheckPlace worker_check_place(const Worker *worker)
{
    return (CheckPlace){launcher_of(worker), worker->uid, worker->isolated};
}

void worker_free(Worker *worker)
{
    close_port(worker);
    g_clear_handle_id(&worker->settling, g_source_remove);
    g_clear_pointer(&worker->feed, feed_free);
    g_clear_pointer(&worker->metrics, metrics_file_free);
    fd_close(&worker->spool);
    worker_folders_clear(&worker->folders);
    g_free(worker);
}
