#include "server/gangs/frameworks.h"

#include "base/variables.h"
#include "wire/gang.h"

enum {
    /* By custom. */
    PYTORCH_PORT = 29500,
    TENSORFLOW_PORT = 2222,
};

/* Workers that share the machine's ports have each had one set aside. */
static int port_of(const Gang *gang, int rank, int customary)
{
    return (int)json_get_integer(gang->locations[rank], "spare_port") ?: customary;
}

/* One for each whole card, and one where there is a fraction or none. */
static int processes_of(const Gang *gang, int rank)
{
    return (int)MAX(request_of_rank(&gang->job->request, rank).gpu_milli / 1000, 1);
}

static const char *interface_of(const Gang *gang, int rank)
{
    return json_get_text(gang->locations[rank], "interface") ?: "";
}

/* torchrun takes each of its flags from PET_ and the flag's name, unless it is given. It sets RANK,
 * WORLD_SIZE and LOCAL_RANK anew for its processes. */
static void add_pytorch(const Gang *gang, int rank, json_t *variables)
{
    g_autofree char *master = gang_name(gang, 0);
    int port = port_of(gang, 0, PYTORCH_PORT), processes = processes_of(gang, rank);
    variables_set_text(variables, "MASTER_ADDR", master);
    variables_set_number(variables, "MASTER_PORT", port);
    variables_set_number(variables, "RANK", rank);
    variables_set_number(variables, "NODE_RANK", rank);
    variables_set_number(variables, "WORLD_SIZE", gang->size);
    variables_set_text(variables, "PET_MASTER_ADDR", master);
    variables_set_number(variables, "PET_MASTER_PORT", port);
    variables_set_number(variables, "PET_NODE_RANK", rank);
    variables_set_number(variables, "PET_NNODES", gang->size);
    variables_set_number(variables, "PET_NPROC_PER_NODE", processes);
    variables_set_text(variables, "GLOO_SOCKET_IFNAME", interface_of(gang, rank));
    /* Libraries take it to mean that something has already started a process for each card. */
    if (processes == 1) {
        variables_set_number(variables, "LOCAL_RANK", 0);
    }
}

static char *compose_hostfile(const Gang *gang)
{
    GString *lines = g_string_new("");
    for (int rank = 0; rank < gang->size; rank++) {
        g_autofree char *name = gang_name(gang, rank);
        g_string_append_printf(lines, "%s slots=%d\n", name, processes_of(gang, rank));
    }
    return g_string_free(lines, false);
}

/* Every worker on a machine sees all its cores, and each would bind its first rank to core 0. */
static void leave_mpi_unbound(json_t *variables)
{
    variables_set_text(variables, "OMPI_MCA_hwloc_base_binding_policy", "none");
    variables_set_text(variables, "PRTE_MCA_hwloc_default_binding_policy", "none");
}

/* Horovod, DeepSpeed and pdsh call ssh by name. */
static void lead_from_first(const Gang *gang, int rank, AgentFolders folders, json_t *message)
{
    g_autofree char *programs = g_build_filename(folders.kit, GANG_SSH_FOLDER, NULL);
    json_object_set_new(message, "path_prefix", json_text(programs));
    json_object_set_new(message, "idle", json_boolean(gang_duty(gang, rank) == DUTY_HOST));
}

/* Open MPI 4 reads the first of each pair, and 5 the second. */
static void add_mpi(const Gang *gang, AgentFolders folders, const char *shell, json_t *variables)
{
    g_autofree char *in_folder = g_build_filename(folders.socket, GANG_HOSTFILE, NULL);
    const char *hostfile = gang->isolated ? GANG_HOSTFILE_IN_ETC : in_folder;
    variables_set_text(variables, "BERTH_HOSTFILE", hostfile);
    variables_set_text(variables, "OMPI_MCA_orte_default_hostfile", hostfile);
    variables_set_text(variables, "PRTE_MCA_prte_default_hostfile", hostfile);
    variables_set_text(variables, "OMPI_MCA_plm_rsh_agent", shell);
    variables_set_text(variables, "PRTE_MCA_plm_ssh_agent", shell);
    leave_mpi_unbound(variables);
    /* It takes the workers for machines, whose names for shared memory would then collide. */
    if (!gang->isolated && gang->size > 1) {
        variables_set_text(variables, "OMPI_MCA_btl", "self,tcp");
        variables_set_text(variables, "OMPI_MCA_btl_tcp_if_include", "lo");
    }
}

/* TF_CONFIG, up to the task. */
static json_t *begin_tf_config(const Gang *gang)
{
    g_autoptr(json_t) cluster = json_object();
    for (int rank = 0; rank < gang->size; rank++) {
        const char *role = role_name(job_spec_role_of(gang->spec, rank, NULL));
        g_autofree char *name = gang_name(gang, rank);
        if (!json_object_get(cluster, role)) {
            json_object_set_new(cluster, role, json_array());
        }
        json_array_append_new(json_object_get(cluster, role),
                              json_sprintf("%s:%d", name, port_of(gang, rank, TENSORFLOW_PORT)));
    }
    g_autofree char *text = json_encode(cluster);
    return json_sprintf("{\"cluster\":%s,\"task\":", text);
}

static json_t *end_tf_config(const Gang *gang, int rank)
{
    int index = 0;
    Role role = job_spec_role_of(gang->spec, rank, &index);
    return json_sprintf("{\"type\":\"%s\",\"index\":%d}}", role_name(role), index);
}

static json_t *list_names(const Gang *gang)
{
    g_autoptr(GString) names = g_string_new("");
    for (int rank = 0; rank < gang->size; rank++) {
        g_autofree char *name = gang_name(gang, rank);
        g_string_append_printf(names, "%s%s", rank ? "," : "", name);
    }
    return json_string(names->str);
}

void frameworks_add_to_introduction(const Gang *gang, json_t *message)
{
    json_t *variables = json_pack("{so}", "BERTH_HOSTS", list_names(gang));
    json_object_set_new(message, "env", variables);
    if (gang->spec->framework == FRAMEWORK_MPI) {
        g_autofree char *hostfile = compose_hostfile(gang);
        json_object_set_new(message, "hostfile", json_text(hostfile));
    } else if (gang->spec->framework == FRAMEWORK_TENSORFLOW) {
        json_object_set_new(variables, "TF_CONFIG", begin_tf_config(gang));
    }
}

void frameworks_add_to_start(const Gang *gang, int rank, AgentFolders folders, json_t *variables,
                             json_t *message)
{
    g_autofree char *shell = g_build_filename(folders.kit, GANG_SHELL, NULL);
    variables_set_text(variables, "BERTH_RSH", shell);
    variables_set_text(variables, "NCCL_SOCKET_IFNAME", interface_of(gang, rank));
    if (!gang->isolated) {
        g_autofree char *roster = g_build_filename(folders.socket, GANG_ROSTER, NULL);
        variables_set_text(variables, "BERTH_ROSTER", roster);
    }
    if (gang->spec->framework == FRAMEWORK_PYTORCH) {
        add_pytorch(gang, rank, variables);
    } else if (gang->spec->framework == FRAMEWORK_MPI) {
        lead_from_first(gang, rank, folders, message);
        add_mpi(gang, folders, shell, variables);
    } else if (gang->spec->framework == FRAMEWORK_SLURM) {
        lead_from_first(gang, rank, folders, message);
        leave_mpi_unbound(variables);
    } else if (gang->spec->framework == FRAMEWORK_TENSORFLOW) {
        json_object_set_new(message, "env_endings",
                            json_pack("{so}", "TF_CONFIG", end_tf_config(gang, rank)));
    }
}
