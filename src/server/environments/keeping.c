#include "server/environments/keeping.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/fd.h"
#include "base/file.h"
#include "base/units.h"
#include "server/environments/layers.h"
#include "server/environments/transfer.h"
#include "server/jobs/watchers.h"
#include "server/site/state_folder.h"

#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

/* In a kept folder: it has all that the saved layer has, and perhaps more. */
#define FILLED_MARK "filled"

enum {
    STOP_PATIENCE_MS = 30 * 60 * 1000
};

static bool is_kept_in_place(const Server *server, const Job *job)
{
    return !server_is_single_user(server) && !engine_info(server->engine)->has_nodes &&
           !job->request.disk_bytes;
}

static Environment *load_environment(Server *server, const Job *job, GError **error)
{
    g_auto(DbReader) reader = db_read(server->readers, error);
    return reader.db ? environment_load(reader.db, job->environment_id, error) : NULL;
}

/* A writable layer also holds what the runtime and the agent put there for one image, one account
 * and the GPUs' driver. A change to those starts from the saved layer, which has none of it. */
static char *name_kept_folder(const Environment *environment, const Job *job)
{
    g_autofree char *basis = g_strdup_printf("%" PRId64 " %s %u %d", environment->first_job_id,
                                             job->image_digest ?: IMAGE_HOST, job->identity.uid,
                                             job->request.each.gpu_milli > 0);
    return g_compute_checksum_for_string(G_CHECKSUM_SHA1, basis, -1);
}

static bool remove_all_but(const char *parent, const char *spared, GError **error)
{
    g_autoptr(GDir) names = g_dir_open(parent, 0, NULL);
    for (const char *name; names && (name = g_dir_read_name(names));) {
        g_autofree char *path = g_build_filename(parent, name, NULL);
        if (g_strcmp0(name, spared) != 0 && !tree_remove(path, error)) {
            return false;
        }
    }
    return true;
}

static bool mark_filled(const char *folder, GError **error)
{
    g_autofree char *mark = g_build_filename(folder, FILLED_MARK, NULL);
    return file_write(mark, "", 0, 0600, error);
}

static bool is_filled(const char *folder)
{
    g_autofree char *mark = g_build_filename(folder, FILLED_MARK, NULL);
    return access(mark, F_OK) == 0;
}

bool keeping_make_folder(Server *server, const Job *job, char **folder, GError **error)
{
    if (!job->environment_id) {
        return true;
    }
    g_autoptr(Environment) environment = load_environment(server, job, error);
    if (!environment) {
        return false;
    }
    /* A restore has overtaken it, and it is being stopped. */
    if (job->id < environment->first_job_id) {
        return true;
    }
    g_autofree char *parent = state_path(server->state, KEPT_LAYERS_OF "%" PRId64, environment->id);
    if (!is_kept_in_place(server, job)) {
        return remove_all_but(parent, NULL, error);
    }
    g_autofree char *name = name_kept_folder(environment, job);
    g_autofree char *path = g_build_filename(parent, name, NULL);
    if (!remove_all_but(parent, name, error) || !folder_make(path, 0700, error) ||
        (!job->layer_id && !is_filled(path) && !mark_filled(path, error))) {
        return false;
    }
    *folder = g_steal_pointer(&path);
    return true;
}

/* All that is beneath it too, for which it takes the whole file system. */
static bool make_durable(const char *folder, GError **error)
{
    auto_fd int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return (fd >= 0 && syncfs(fd) == 0) || fail_errno(error, "cannot sync %s", folder);
}

typedef struct {
    const Job *job;
    const json_t *receipt;
} Restore;

static bool note_skipped(Txn *txn, void *data, GError **error)
{
    const Restore *restore = data;
    g_autoptr(Job) job = job_load(txn->db, restore->job->id, error);
    g_autofree char *message = g_strdup_printf(
        "%" PRId64 " of the saved files were left out, since the image or a mount does not let "
        "you write there; the first is %s",
        json_get_integer(restore->receipt, "skipped"),
        json_get_text(restore->receipt, "first_skipped") ?: "unknown");
    return job && job_record(txn, job, "restored", CAUSE_NONE, message, error);
}

bool keeping_restore(Server *server, const Job *job, int rank, const char *folder, GError **error)
{
    if (!job->layer_id || server_is_single_user(server) || (folder && is_filled(folder))) {
        return true;
    }
    g_autofree char *path = layer_path(server, job->layer_id);
    g_autoptr(json_t) receipt = transfer_to_worker(server, job, rank, path, error);
    if (!receipt || (folder && !(make_durable(folder, error) && mark_filled(folder, error)))) {
        return fail_within(error, "cannot put back what was installed: ");
    }
    return rank > 0 || !json_get_integer(receipt, "skipped") ||
           writer_run(server->writer, note_skipped, &(Restore){job, receipt}, error);
}

typedef struct {
    const Job *job;
    int64_t began_ms, layer_id;
    Fetched fetched;
    GError *failure;
} Save;

static bool note_in_history(Txn *txn, const Save *save, GError **error)
{
    g_autoptr(Job) job = job_load(txn->db, save->job->id, error);
    g_autofree char *size = size_format_rounded(save->fetched.size_bytes);
    g_autofree char *message = save->failure
                                   ? g_strdup(save->failure->message)
                                   : g_strconcat("saved what was installed: ", size, NULL);
    return job && job_record(txn, job, "saved", CAUSE_NONE, message, error);
}

static bool record(Txn *txn, void *data, GError **error)
{
    const Save *save = data;
    const Fetched *fetched = &save->fetched;
    g_autoptr(Environment) environment =
        environment_load(txn->db, save->job->environment_id, error);
    if (!environment ||
        !layer_close(txn, save->layer_id, fetched->size_bytes, fetched->fingerprint, error)) {
        return false;
    }
    /* Of two that overlap, the one that began later has seen more. */
    if (save->job->id < environment->first_job_id || save->began_ms < environment->saved_ms) {
        return layers_sweep(txn, NULL, error);
    }
    const char *problem = save->failure ? save->failure->message : NULL;
    bool is_news = problem ? g_strcmp0(problem, environment->save_problem) != 0 : fetched->changed;
    g_free(environment->save_problem);
    environment->save_problem = g_strdup(problem);
    if (!problem) {
        environment->layer_id = fetched->changed ? save->layer_id : environment->layer_id;
        environment->saved_ms = save->began_ms;
    }
    return environment_store(txn, environment, error) && layers_sweep(txn, NULL, error) &&
           (!is_news || note_in_history(txn, save, error));
}

static Rows *find_current_layer(Server *server, const Job *job, GError **error)
{
    return db_pool_query(server->readers,
                         "SELECT l.fingerprint FROM environments e"
                         " JOIN layers l ON l.id = e.layer_id WHERE e.id = $1",
                         WITH(INT(job->environment_id)), error);
}

bool keeping_save(Server *server, const Job *job, GError **error)
{
    if (server_is_single_user(server)) {
        return true;
    }
    Save save = {job, clock_now_ms()};
    g_autoptr(Rows) current = find_current_layer(server, job, error);
    if (!current || !writer_run(server->writer, layer_reserve, &save.layer_id, error)) {
        return false;
    }
    const char *known = rows_next(current) ? rows_text(current, "fingerprint") : NULL;
    g_autofree char *path = layer_path(server, save.layer_id);
    if (!transfer_from_worker(server, job, known, path, &save.fetched, &save.failure)) {
        g_prefix_error(&save.failure, "cannot save what was installed: ");
    }
    bool recorded = writer_run(server->writer, record, &save, save.failure ? NULL : error);
    g_free(save.fetched.fingerprint);
    if (save.failure) {
        g_propagate_error(error, save.failure);
        return false;
    }
    return recorded;
}

/* At most one job of an environment holds a container. */
static bool find_active_job(Server *server, const Environment *environment, Job **job,
                            GError **error)
{
    g_autoptr(Rows) row = db_pool_query(
        server->readers,
        JOB_SELECT " WHERE j.environment_id = $1 AND j.state IN ('running', 'stopping')",
        WITH(INT(environment->id)), error);
    if (row && rows_next(row)) {
        *job = job_from_row(row);
    }
    return row;
}

bool keeping_save_now(Server *server, const Environment *environment, GError **error)
{
    int64_t deadline_ms = clock_monotonic_ms() + STOP_PATIENCE_MS;
    g_autoptr(Watch) watch = NULL;
    for (;;) {
        g_autoptr(Job) job = NULL;
        if (!find_active_job(server, environment, &job, error)) {
            return false;
        }
        if (!job || job->state == JOB_RUNNING) {
            return !job || keeping_save(server, job, error);
        }
        if (!watch) {
            watch = watch_begin(server->watchers, job->id);
        } else if (!watch_wait(watch, deadline_ms)) {
            return fail(error, ERROR_UNAVAILABLE, "the environment %s is still stopping; try again",
                        environment->name);
        }
    }
}
