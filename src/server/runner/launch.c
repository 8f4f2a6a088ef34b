#include "server/runner/launch.h"

#include "server/apps/tools.h"
#include "server/datasets/uses.h"
#include "server/environments/keeping.h"
#include "server/environments/packages.h"
#include "server/faults/fence.h"
#include "server/gangs/fabric.h"
#include "server/images/builds.h"
#include "server/logs/archive.h"
#include "server/models/mount.h"
#include "server/nodes/inventory.h"
#include "server/nodes/nodes.h"
#include "server/runner/account.h"
#include "server/runner/sharing.h"
#include "server/site/ca_bundle.h"
#include "server/storage/home.h"
#include "server/storage/workdir.h"
#include "server/volumes/mounts.h"
#include "wire/kit.h"

#include <inttypes.h>
#include <unistd.h>

const char *path_as_seen(const Server *server, const char *source, const char *target)
{
    return server_is_single_user(server) ? source : target;
}

bool launch_make_folders(Server *server, const Job *job, char **kept_folder, GError **error)
{
    for (int rank = 0; rank < job->placement->count; rank++) {
        log_make_room(server, job_worker(job, rank));
    }
    return fence_raise(server, job, error) && home_make(server, job, error) &&
           workdir_make(server, job, error) && keeping_make_folder(server, job, kept_folder, error);
}

static void add_binds(const Job *job, json_t *message)
{
    g_autoptr(JobSpec) spec = job->framework == FRAMEWORK_SLURM ? job_spec(job, NULL) : NULL;
    if (spec && spec->slurm->mounts) {
        json_object_set_new(message, "binds", json_from_strv(spec->slurm->mounts));
    }
}

json_t *launch_prepare_message(const Run *run, int rank, int64_t log_offset)
{
    const Server *server = run->server;
    const Job *job = run->job;
    bool isolated = !server_is_single_user(server);
    Uid identity = isolated ? job->identity : (Uid){geteuid(), getegid()};
    json_t *message = node_message("prepare", job_worker(job, rank));
    json_object_set_new(message, "uid", json_integer(identity.uid));
    json_object_set_new(message, "gid", json_integer(identity.gid));
    json_object_set_new(message, "isolated", json_boolean(isolated));
    json_object_set_new(message, "log_offset", json_integer(log_offset));
    json_object_set_new(message, "gang", json_boolean(run->gang));
    json_object_set_new(message, "environment", json_boolean(job->environment_id));
    json_object_set_new(message, "slurm", json_boolean(job->framework == FRAMEWORK_SLURM));
    json_object_set_new(message, "builds", json_boolean(job_builds(job)));
    fence_add_to_prepare(server, job, rank, message);
    json_t *terms = sharing_terms(run, rank);
    if (terms) {
        json_object_set_new(message, "slice", terms);
    }
    saving_add_to_prepare(run, rank, message);
    /* Past the start, every container has had these. */
    if (run->account) {
        g_auto(EngineNode) node = {0};
        engine_find_node(server->engine, job->placement->workers[rank].node, &node);
        json_object_set(message, "account", run->account);
        json_object_set_new(message, "check_groups", json_boolean(node.adds_image_groups));
        json_object_set_new(message, "rdma", json_boolean(fabric_has_rdma(run->pool)));
        json_object_set_new(message, "pids_max", json_integer(server->config->pids_max));
        json_object_set_new(message, "own_conda", json_boolean(job_has_packages(job)));
        add_binds(job, message);
    }
    return message;
}

static void mount_clear(void *data)
{
    ContainerMount *mount = data;
    g_free((char *)mount->source);
}

/* Takes over `source`. */
static void add_mount(GArray *mounts, MountKind kind, char *source, const char *target,
                      bool read_only)
{
    ContainerMount mount = {source, target, read_only, kind};
    g_array_append_val(mounts, mount);
}

static GArray *list_mounts(const Server *server, const Job *job, const json_t *prepared)
{
    GArray *mounts = g_array_new(false, false, sizeof(ContainerMount));
    g_array_set_clear_func(mounts, mount_clear);
    add_mount(mounts, MOUNT_OF_NODE, g_strdup(json_get_text(prepared, "kit")), KIT_IN_CONTAINER,
              true);
    add_mount(mounts, MOUNT_OF_NODE, g_strdup(json_get_text(prepared, "socket")),
              KIT_IN_CONTAINER "/socket", true);
    add_mount(mounts, MOUNT_OF_NODE, g_strdup(json_get_text(prepared, "spool")),
              KIT_IN_CONTAINER "/spool", false);
    g_autoptr(JobSpec) spec = job_spec(job, NULL);
    /* A Dockerfile runs strangers' code, and has no use for its owner's files. */
    bool builds = spec && spec->build;
    if (!builds) {
        add_mount(mounts, MOUNT_DATA_FOLDER, home_path(server, job), HOME_IN_CONTAINER, false);
    }
    /* Not by looking: the data folder's file server may stall, and this is the main loop. */
    if (spec && !spec->workdir && !job->environment_id) {
        add_mount(mounts, MOUNT_DATA_FOLDER, workdir_path(server, job), WORKDIR_IN_CONTAINER,
                  job->viewed_job_id);
    }
    add_mount(mounts, tools_mount_kind(server), tools_path(server), TOOLS_IN_CONTAINER, true);
    if (*server->config->ca_certificates) {
        add_mount(mounts, MOUNT_DATA_FILE, state_path(server->state, CA_BUNDLE_FILE),
                  CA_BUNDLE_IN_CONTAINER, true);
    }
    for (char **share = server->config->shares; *share && !builds; share++) {
        add_mount(mounts, MOUNT_SHARE, g_strdup(*share), *share, false);
    }
    return mounts;
}

static void add_volumes(GArray *mounts, const GPtrArray *volumes)
{
    for (guint i = 0; volumes && i < volumes->len; i++) {
        const VolumeMount *mount = volumes->pdata[i];
        const Volume *volume = mount->volume;
        add_mount(mounts, volume->claim ? MOUNT_CLAIM : MOUNT_VOLUME,
                  g_strdup(volume->claim ?: volume->folder), mount->target, mount->read_only);
    }
}

static void add_datasets(GArray *mounts, const GPtrArray *uses, const char *node)
{
    for (guint i = 0; uses && i < uses->len; i++) {
        const DatasetUse *use = uses->pdata[i];
        add_mount(mounts, MOUNT_OF_NODE, g_strdup(g_hash_table_lookup(use->folders, node)),
                  use->target, true);
    }
}

void launch_container(const Run *run, int rank, const json_t *prepared)
{
    const Server *server = run->server;
    const Job *job = run->job;
    g_autoptr(GArray) mounts = list_mounts(server, job, prepared);
    saving_add_mounts(run, prepared, mounts);
    add_volumes(mounts, run->volumes);
    add_datasets(mounts, run->datasets, job->placement->workers[rank].node);
    if (run->model_folder) {
        add_mount(mounts, MOUNT_DATA_FOLDER, g_strdup(run->model_folder), MODEL_IN_CONTAINER, true);
    }
    const char *folders[3];
    for (size_t i = 0; i < G_N_ELEMENTS(folders); i++) {
        const ContainerMount *mount = &g_array_index(mounts, ContainerMount, i);
        folders[i] = path_as_seen(server, mount->source, mount->target);
    }
    g_autofree char *launcher = g_build_filename(folders[0], KIT_LAUNCHER, NULL);
    g_autofree char *hostname = gang_host_name(job, rank);
    const WorkerPlace *place = &job->placement->workers[rank];
    g_autoptr(json_t) inventory = nodes_inventory(server->nodes, place->node);
    g_autoptr(GArray) gpus = inventory_gpus(inventory, place->gpus);
    g_autoptr(GArray) groups = account_gids(run->account);
    const Resources amounts = request_of_rank(&job->request, rank);
    const ContainerSpec spec = {
        .id = job_worker(job, rank),
        .image = job->image_digest ? job->image_digest : IMAGE_HOST,
        .image_name = job->image,
        .node = place->node,
        .hostname = hostname,
        .argv = (char *const[]){launcher, (char *)folders[1], (char *)folders[2], NULL},
        .uid = job->identity.uid,
        .gid = job->identity.gid,
        .groups = (const gid_t *)groups->data,
        .group_count = groups->len,
        .cpu_milli = amounts.cpu_milli,
        .cpu_overcommit_milli = run->pool ? run->pool->cpu_overcommit_milli : 0,
        .memory_bytes = amounts.memory_bytes,
        .disk_bytes = job->request.disk_bytes,
        .pids_max = server->config->pids_max,
        .gpus = (const ContainerGpu *)gpus->data,
        .gpu_count = gpus->len,
        .shares_gpu = request_rank_shares_card(&job->request, rank),
        .mounts = (const ContainerMount *)mounts->data,
        .mount_count = mounts->len,
        .layer_window = job_has_packages(job),
        .kept_layer = run->kept_folder,
        .builds = job_builds(job),
        .in_gang = job->placement->count > 1,
        .has_visitors = job->environment_id || job->framework == FRAMEWORK_SLURM,
        .rdma = fabric_has_rdma(run->pool),
    };
    engine_start(server->engine, &spec);
}
