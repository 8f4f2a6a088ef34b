#include "server/runner/start_message.h"

#include "base/variables.h"
#include "server/apps/tools.h"
#include "server/diagnosis/stacks.h"
#include "server/environments/packages.h"
#include "server/gangs/fabric.h"
#include "server/gangs/frameworks.h"
#include "server/images/builds.h"
#include "server/models/mount.h"
#include "server/nodes/nodes.h"
#include "server/runner/launch.h"
#include "server/runner/sharing.h"
#include "server/secrets/vault.h"
#include "server/site/ca_bundle.h"
#include "server/slurm/charter.h"
#include "server/storage/home.h"
#include "server/storage/workdir.h"
#include "server/volumes/mounts.h"
#include "wire/kit.h"
#include "wire/status.h"

#include <unistd.h>

static bool add_secrets(Server *server, const Job *job, const JobSpec *spec, json_t *variables,
                        GError **error)
{
    if (!*spec->secrets) {
        return true;
    }
    g_auto(DbReader) reader = db_read(server->readers, error);
    for (char **name = spec->secrets; reader.db && *name; name++) {
        g_autofree char *value = vault_get(server->vault, reader.db, job->user_id, *name, error);
        if (!value) {
            return false;
        }
        variables_set_text(variables, *name, value);
    }
    return reader.db;
}

static json_t *own_variables(const Server *server, const Job *job, int rank, const char *cwd)
{
    g_autofree char *own_home = home_path(server, job);
    g_autofree char *home = uid_shared_home(server, job->identity.uid);
    const Resources amounts = request_of_rank(&job->request, rank);
    /* OpenMP would start a thread for each of the machine's cores, to be throttled by the CPU
     * limit. The usual layout is one process for each GPU. */
    int64_t threads = amounts.cpu_milli / MAX(amounts.gpu_milli, 1000);
    json_t *variables = json_object();
    variables_set_text(variables, "HOME",
                       home ?: path_as_seen(server, own_home, HOME_IN_CONTAINER));
    variables_set_text(variables, "PWD", cwd);
    variables_set_text(variables, "USER", job->user);
    variables_set_text(variables, "LOGNAME", job->user);
    variables_set_text(variables, "PYTHONUNBUFFERED", "1");
    variables_set_number(variables, "OMP_NUM_THREADS", MAX(threads, 1));
    variables_set_number(variables, "BERTH_JOB_ID", job->id);
    variables_set_text(variables, "BERTH_JOB_NAME", job->name);
    variables_set_number(variables, "BERTH_ATTEMPT", job->attempt);
    variables_set_number(variables, "BERTH_RANK", rank);
    variables_set_number(variables, "BERTH_WORKERS", job->placement->count);
    return variables;
}

/* Each layer overrides the one before: our defaults, the site's, the pool's, the job's, its
 * secrets. */
static bool lay_variables(const Run *run, const JobSpec *spec, json_t *variables, GError **error)
{
    Server *server = run->server;
    if (*server->config->ca_certificates) {
        g_autofree char *bundle = state_path(server->state, CA_BUNDLE_FILE);
        ca_bundle_add_variables(variables, path_as_seen(server, bundle, CA_BUNDLE_IN_CONTAINER));
    }
    json_object_update(variables, server->config->env);
    fabric_add_variables(run->pool, variables);
    json_object_update(variables, spec->env);
    return add_secrets(server, run->job, spec, variables, error);
}

static json_t *list_assignments(json_t *variables)
{
    json_t *assignments = json_array();
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach (variables, name, value) {
        json_array_append_new(assignments, json_sprintf("%s=%s", name, json_string_value(value)));
    }
    return assignments;
}

static AgentFolders folders_as_seen(const Run *run, const json_t *prepared)
{
    return (AgentFolders){
        path_as_seen(run->server, json_get_text(prepared, "kit"), KIT_IN_CONTAINER),
        path_as_seen(run->server, json_get_text(prepared, "socket"), KIT_IN_CONTAINER "/socket"),
    };
}

/* Last on the PATH, so that a `berth` that the user installs comes first. */
static void add_tools(const Server *server, const Job *job, AgentFolders folders, json_t *variables,
                      json_t *message)
{
    g_autofree char *slurm =
        job->environment_id ? g_strconcat(folders.kit, "/" KIT_SLURM_COMMANDS ":", NULL) : NULL;
    json_object_set_new(message, "path_suffix",
                        json_sprintf("%s%s/" KIT_COMMANDS, slurm ?: "", folders.kit));
    if (job->single_user) {
        g_autofree char *tools = tools_path(server);
        variables_set_text(variables, KIT_TOOLS_VARIABLE, tools);
        variables_set_text(variables, KIT_SOCKET_FOLDER_VARIABLE, folders.socket);
    }
    if (job->environment_id || job->framework == FRAMEWORK_SLURM) {
        json_object_set_new(variables, "BERTH_SOCKET",
                            json_sprintf("%s/" KIT_API_SOCKET, folders.socket));
    }
}

static void add_gang(const Run *run, int rank, AgentFolders folders, json_t *variables,
                     json_t *message)
{
    frameworks_add_to_start(run->gang, rank, folders, variables, message);
    /* Within one worker NCCL needs no network. */
    json_object_set_new(message, "watch_nccl",
                        json_boolean(run->gang->size > 1 && fabric_has_rdma(run->pool)));
}

static bool writes_for_others(const GPtrArray *volumes)
{
    bool any = false;
    for (guint i = 0; volumes && i < volumes->len; i++) {
        const VolumeMount *mount = volumes->pdata[i];
        any |= mount->volume->is_shared && !mount->read_only;
    }
    return any;
}

json_t *start_message_compose(const Run *run, int rank, const json_t *prepared, GError **error)
{
    const Server *server = run->server;
    const Job *job = run->job;
    g_autoptr(JobSpec) spec = job_spec(job, error);
    if (!spec) {
        return NULL;
    }
    g_autofree char *own_folder = workdir_path(server, job);
    const char *cwd = spec->workdir ?: path_as_seen(server, own_folder, workdir_in_container(job));
    g_autoptr(json_t) message = node_message("start", job_worker(job, rank));
    g_autoptr(json_t) defaults = own_variables(server, job, rank, cwd);
    const char *spool =
        path_as_seen(server, json_get_text(prepared, "spool"), KIT_IN_CONTAINER "/spool");
    json_object_set_new(defaults, "BERTH_METRICS_FILE",
                        json_sprintf("%s/" SPOOL_METRICS_FILE, spool));
    if (spec->model) {
        variables_set_text(defaults, "BERTH_MODEL_DIR",
                           path_as_seen(server, run->model_folder, MODEL_IN_CONTAINER));
    }
    if (run->gang) {
        add_gang(run, rank, folders_as_seen(run, prepared), defaults, message);
    }
    add_tools(server, job, folders_as_seen(run, prepared), defaults, message);
    if (spec->build) {
        build_add_to_start(server->config, job, spec, defaults, message);
    }
    packages_add_to_start(job, defaults, message);
    stacks_add_variables(spec, spool, defaults);
    if (spec->slurm) {
        charter_add_defaults(job, spec, spool, defaults);
    }
    if (!saving_add_variables(run, prepared, defaults, error) ||
        !lay_variables(run, spec, defaults, error)) {
        return NULL;
    }
    sharing_add_preload(run, rank, prepared, defaults);
    json_object_set_new(message, "command", json_from_strv(spec->command));
    if (spec->slurm) {
        charter_add_to_start(job, spec, folders_as_seen(run, prepared).kit, defaults, message);
    }
    json_object_set_new(message, "env", list_assignments(defaults));
    json_object_set_new(message, "keep_alive", json_boolean(job_spec_keep_alive_s(spec)));
    json_object_set_new(message, "cwd", json_text(cwd));
    json_object_set_new(message, "group_writes", json_boolean(writes_for_others(run->volumes)));
    json_object_set_new(message, "log_head_bytes", json_integer(server->config->log_head_bytes));
    json_object_set_new(message, "log_tail_bytes", json_integer(server->config->log_tail_bytes));
    return g_steal_pointer(&message);
}
