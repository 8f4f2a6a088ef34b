#include "server/site/config.h"

#include "base/error.h"
#include "base/file.h"
#include "base/order.h"
#include "base/units.h"
#include "engine/engine.h"
#include "http/client/url.h"
#include "server/apps/catalog.h"
#include "server/apps/origins.h"
#include "server/apps/ports.h"
#include "server/checks/settings.h"
#include "server/diagnosis/rulebook.h"
#include "server/images/reference.h"
#include "server/mail/settings.h"
#include "server/nodes/inventory.h"
#include "server/people/settings.h"
#include "server/site/proxies.h"
#include "spec/variables.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

/* Its items are the engine's to read. */
static bool read_list(const Field *field G_GNUC_UNUSED, json_t *value, void *slot, GError **error)
{
    if (!json_is_array(value)) {
        return fail(error, ERROR_INVALID, "expected a list, each item starting with \"- name:\"");
    }
    return json_array_extend(*(json_t **)slot, value) == 0;
}

static bool parse_endpoint(const char *text, char **host, int *port)
{
    const char *colon = strrchr(text, ':');
    guint64 number = 0;
    if (!colon || !g_ascii_string_to_unsigned(colon + 1, 10, 0, 65535, &number, NULL)) {
        return false;
    }
    *port = (int)number;
    if (text[0] == '[' && colon[-1] == ']') {
        *host = g_strndup(text + 1, colon - text - 2);
    } else {
        *host = colon == text ? g_strdup("0.0.0.0") : g_strndup(text, colon - text);
    }
    return true;
}

static bool read_endpoint(const Field *field G_GNUC_UNUSED, json_t *value, void *slot,
                          GError **error)
{
    Endpoint *endpoint = slot;
    g_autofree char *text = field_scalar(value, error);
    if (!text) {
        return false;
    }
    /* Helm reads "off" as false. */
    endpoint->is_off = g_str_equal(text, "off") || g_str_equal(text, "false");
    return endpoint->is_off || parse_endpoint(text, &endpoint->host, &endpoint->port) ||
           fail(error, ERROR_INVALID, "write HOST:PORT, or \"off\"");
}

static bool read_roots(const Field *field, json_t *value, void *slot, GError **error)
{
    if (!field_list(field, value, slot, error)) {
        return false;
    }
    for (char **root = *(GStrv *)slot; *root; root++) {
        if (!g_path_is_absolute(*root)) {
            return fail(error, ERROR_INVALID, "%s is not an absolute path", *root);
        }
        g_autofree char *given = *root;
        *root = g_canonicalize_filename(given, NULL);
    }
    return true;
}

static bool read_rates(const Field *field, json_t *value, void *slot, GError **error)
{
    if (!json_is_object(value)) {
        return fail(error, ERROR_INVALID, "expected sources with sizes, such as {/nfs: 500M}");
    }
    g_autoptr(json_t) rates = json_object();
    const char *source = NULL;
    json_t *rate = NULL;
    json_object_foreach (value, source, rate) {
        int64_t bytes = 0;
        if (!field_size(field, rate, &bytes, error)) {
            return fail_within(error, "%s: ", source);
        }
        json_object_set_new(rates, source, json_integer(bytes));
    }
    *(json_t **)slot = g_steal_pointer(&rates);
    return true;
}

#define SLOT(member) offsetof(Config, member)

static const Field config_fields[] = {
    {"listen", field_text, SLOT(listen), 1, 300},
    {"advertise", field_text, SLOT(advertise), 1, 300},
    {"database", field_text, SLOT(database), 1, 4096},
    {"ssh_listen", read_endpoint, SLOT(ssh_listen)},
    {"ssh_address", read_endpoint, SLOT(ssh_address)},
    {"tls_certificate", field_text, SLOT(tls_certificate), 1, PATH_MAX},
    {"tls_key", field_text, SLOT(tls_key), 1, PATH_MAX},
    {"proxies", field_proxies, SLOT(proxies), 1, 60},
    {"data", field_text, SLOT(data), 1, PATH_MAX},
    {"clusters", read_list, SLOT(clusters)},
    {"accelerators", read_list, SLOT(accelerators)},
    {"shares", field_list, SLOT(shares), 1, PATH_MAX},
    {"default_image", field_text, SLOT(default_image), 1, 1024},
    {"builder_image", field_text, SLOT(builder_image), 1, 1024},
    {"registries", field_list, SLOT(registries), 1, 300},
    {"insecure_registries", field_list, SLOT(insecure_registries), 1, 300},
    {"image_quota", field_size, SLOT(image_quota_bytes), 0, 1024 * TIB},
    {"env", field_variables, SLOT(env)},
    {"ca_certificates", field_list, SLOT(ca_certificates), 1, PATH_MAX},
    {"apps", field_apps, SLOT(apps)},
    {"checks", field_checks, SLOT(checks)},
    {"app_domain", field_app_domain, SLOT(app_domain)},
    {"app_ports", field_port_range, SLOT(app_ports)},
    {"tools", field_text, SLOT(tools), 1, PATH_MAX},
    {"stop_grace", field_duration, SLOT(stop_grace_s), 0, 86400},
    {"keep_alive_max", field_duration, SLOT(keep_alive_s_max), 0, 365 * 86400},
    {"diagnosis_rules", field_rules, SLOT(rulebook)},
    {"mail", field_mail, SLOT(mail)},
    {"directory", field_directory, SLOT(directory)},
    {"oidc", field_oidc, SLOT(oidc)},
    {"webhook_hosts", field_list, SLOT(webhook_hosts), 1, 300},
    {"slurm_open_ports", field_bool, SLOT(slurm_open_ports)},
    {"pids_max", field_integer, SLOT(pids_max), 16, 4 << 20},
    {"log_head", field_size, SLOT(log_head_bytes), 64 * KIB, TIB},
    {"log_tail", field_size, SLOT(log_tail_bytes), 64 * KIB, TIB},
    {"snapshot_size_max", field_size, SLOT(snapshot_bytes_max), KIB, TIB},
    {"snapshot_files_max", field_integer, SLOT(snapshot_files_max), 1, 100000000},
    {"environment_size_max", field_size, SLOT(environment_bytes_max), KIB, 100 * TIB},
    {"environment_save_every", field_duration, SLOT(environment_save_s), 1, 3650 * 86400},
    {"upload_size_max", field_size, SLOT(upload_bytes_max), KIB, 100 * TIB},
    {"checkpoint_quota", field_size, SLOT(checkpoint_quota_bytes), 0, 1024 * 1024 * TIB},
    {"model_quota", field_size, SLOT(model_quota_bytes), 0, 1024 * 1024 * TIB},
    {"volume_size_max", field_size, SLOT(volume_bytes_max), 0, 1024 * 1024 * TIB},
    {"volume_files_max", field_integer, SLOT(volume_files_max), 0, TIB},
    {"home_size_max", field_size, SLOT(home_bytes_max), 0, 1024 * 1024 * TIB},
    {"home_files_max", field_integer, SLOT(home_files_max), 0, TIB},
    {"volumes_max", field_integer, SLOT(volumes_max), 0, 100000},
    {"volume_measure_every", field_duration, SLOT(volume_measure_s), 1, 86400},
    {"volume_partials_kept", field_duration, SLOT(volume_partial_s), 1, 365 * 86400},
    {"volume_copies", field_text, SLOT(volume_copies), 1, PATH_MAX},
    {"dataset_hosts", field_list, SLOT(dataset_hosts), 1, 300},
    {"dataset_roots", read_roots, SLOT(dataset_roots), 1, PATH_MAX},
    {"dataset_bandwidth", read_rates, SLOT(dataset_bandwidth), KIB, TIB},
    {"dataset_files_max", field_integer, SLOT(dataset_files_max), 1, 50000000},
    {"cache_disk", field_size, SLOT(cache_disk_bytes), MIB, 1024 * TIB},
    {"cache_memory", field_size, SLOT(cache_memory_bytes), MIB, 1024 * TIB},
    {"cache_age", field_duration, SLOT(cache_age_s), 0, 3650 * 86400},
    {"cache_folder", field_text, SLOT(cache_folder), 1, PATH_MAX},
    {"sample_seconds", field_milli, SLOT(sample_ms), 100, 60000},
    {"readings_size_max", field_size, SLOT(readings_bytes_max), MIB, 100 * TIB},
    {"runtime", field_text, SLOT(runtime), 1, PATH_MAX},
    {"subnet", field_text, SLOT(subnet), 1, 40},
    {"cdi_folders", field_list, SLOT(cdi_folders), 1, PATH_MAX},
    {"host_etc", field_list, SLOT(host_etc), 1, PATH_MAX},
    {0},
};

static const Field simulation_fields[] = {
    {"cpus", field_milli, offsetof(Simulation, cpu_milli), 10, NODE_CPU_MILLI_MAX},
    {"memory", field_size, offsetof(Simulation, memory_bytes), 16 * MIB, NODE_BYTES_MAX},
    {"disk", field_size, offsetof(Simulation, disk_bytes), 0, NODE_BYTES_MAX},
    {"gpus", field_integer, offsetof(Simulation, gpus), 0, NODE_GPUS_MAX},
    {"gpu-model", field_text, offsetof(Simulation, gpu_model), 1, 64},
    {"gpu-memory", field_size, offsetof(Simulation, gpu_memory_bytes), MIB, GPU_BYTES_MAX},
    {0},
};

static Config *config_new(bool kubernetes)
{
    Config *config = g_new0(Config, 1);
    *config = (Config){
        .kubernetes = kubernetes,
        /* There, agents dial in from other machines. */
        .listen = g_strdup(kubernetes ? "0.0.0.0:7420" : "127.0.0.1:7420"),
        .clusters = json_array(),
        .accelerators = json_array(),
        .shares = g_new0(char *, 1),
        .simulation = {.cpu_milli = -1, .memory_bytes = -1, .disk_bytes = -1, .gpus = -1},
        .default_image = g_strdup(IMAGE_HOST),
        .builder_image = g_strdup(kubernetes ? "none" : IMAGE_HOST),
        .registries = g_strsplit("docker.io ghcr.io nvcr.io quay.io", " ", -1),
        .insecure_registries = g_new0(char *, 1),
        .image_quota_bytes = 200 * GIB,
        .env = json_object(),
        .ca_certificates = g_new0(char *, 1),
        .apps = catalog_new(),
        .checks = check_settings_new(),
        .app_ports = {7500, 7599},
        .rulebook = rulebook_new(),
        .keep_alive_s_max = 12 * INT64_C(3600),
        .stop_grace_s = 10,
        .slurm_open_ports = true,
        .pids_max = 16384,
        .log_head_bytes = 16 * MIB,
        .log_tail_bytes = 48 * MIB,
        .snapshot_bytes_max = 512 * MIB,
        .snapshot_files_max = 100000,
        .environment_bytes_max = 50 * GIB,
        .environment_save_s = 600,
        .upload_bytes_max = 64 * GIB,
        .checkpoint_quota_bytes = 10 * TIB,
        .model_quota_bytes = TIB,
        .volume_bytes_max = TIB,
        .volume_files_max = 5000000,
        .volumes_max = 20,
        .volume_measure_s = 60,
        .volume_partial_s = 2 * INT64_C(86400),
        .dataset_files_max = 20000000,
        .sample_ms = 5000,
        .readings_bytes_max = 4 * GIB,
    };
    return config;
}

static bool read_file(Config *config, const char *path, GError **error)
{
    g_autoptr(Document) document = document_load(path, error);
    if (!document) {
        return false;
    }
    if (!fields_read(config_fields, document, config, error)) {
        return fail_within(error, "%s: ", path);
    }
    g_autofree char *image = reference_complete(config->default_image, error);
    if (!image) {
        fields_blame(document, "default_image", error);
        return fail_within(error, "%s: ", path);
    }
    if (config->volume_copies && !g_path_is_absolute(config->volume_copies)) {
        return fail(error, ERROR_INVALID, "%s: volume_copies: give an absolute path", path);
    }
    return !config->tls_certificate == !config->tls_key ||
           fail(error, ERROR_INVALID, "%s: give both tls_certificate and tls_key, or neither",
                path);
}

static bool parse_simulation(Simulation *simulation, const char *text, GError **error)
{
    simulation->enabled = true;
    simulation->gpu_model = g_strdup("simulated");
    simulation->gpu_memory_bytes = 32 * GIB;
    g_auto(GStrv) pairs = g_strsplit(text, ",", -1);
    for (char **pair = pairs; *pair; pair++) {
        g_auto(GStrv) parts = g_strsplit(*pair, "=", 2);
        if (g_strv_length(parts) != 2) {
            return fail(error, ERROR_INVALID,
                        "--simulate: \"%s\" has no value; write, say, cpus=64,memory=256G,gpus=8",
                        *pair);
        }
        g_autoptr(json_t) value = json_text(parts[1]);
        if (!fields_set(simulation_fields, g_strstrip(parts[0]), value, simulation, error)) {
            return fail_within(error, "--simulate: %s: ", parts[0]);
        }
    }
    return true;
}

static bool parse_listen(Config *config, GError **error)
{
    return parse_endpoint(config->listen, &config->host, &config->port) ||
           fail(error, ERROR_INVALID,
                "cannot listen on \"%s\"; write HOST:PORT, such as 0.0.0.0:7420", config->listen);
}

/* A share is known by its real path, which is also what getcwd() tells a client. */
static bool add_share(GPtrArray *shares, const char *given, GError **error)
{
    static const char *const containers_own[] = {"/proc", "/sys", "/dev", "/berth", "/.berth"};
    char real[PATH_MAX];
    if (!realpath(given, real)) {
        return fail_errno(error, "cannot share %s", given);
    }
    if (!g_file_test(real, G_FILE_TEST_IS_DIR) || !g_utf8_validate(real, -1, NULL)) {
        return fail(error, ERROR_INVALID, "cannot share %s: it is not a folder with a UTF-8 name",
                    given);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(containers_own); i++) {
        if (path_is_within(containers_own[i], real) ||
            (path_is_within(real, containers_own[i]) && !g_str_has_prefix(real, "/dev/shm/"))) {
            return fail(error, ERROR_INVALID,
                        "cannot share %s: jobs have their own %s; share a folder of data instead",
                        given, containers_own[i]);
        }
    }
    if (!g_ptr_array_find_with_equal_func(shares, real, g_str_equal, NULL)) {
        g_ptr_array_add(shares, g_strdup(real));
    }
    return true;
}

static bool resolve_shares(Config *config, char *const *from_flags, GError **error)
{
    g_autoptr(GPtrArray) shares = g_ptr_array_new_with_free_func(g_free);
    char *const *lists[] = {config->shares, from_flags};
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++) {
        for (char *const *path = lists[i]; path && *path; path++) {
            if (!add_share(shares, *path, error)) {
                return false;
            }
        }
    }
    g_ptr_array_sort(shares, by_text);
    g_ptr_array_add(shares, NULL);
    g_strfreev(config->shares);
    config->shares = (GStrv)g_ptr_array_steal(shares, NULL);
    return true;
}

static bool name_clusters(Config *config, GError **error)
{
    if (config->kubernetes && json_array_size(config->clusters) == 0) {
        json_array_append_new(config->clusters, json_pack("{ss}", "name", "main"));
    }
    size_t count = json_array_size(config->clusters);
    config->cluster_names = g_new0(char *, count + 1);
    for (size_t i = 0; i < count; i++) {
        const char *name = json_get_text(json_array_get(config->clusters, i), "name");
        config->cluster_names[i] = g_strdup(name ?: "");
    }
    return config->kubernetes || count + json_array_size(config->accelerators) == 0 ||
           fail(error, ERROR_INVALID,
                "\"clusters\" and \"accelerators\" are for --engine kubernetes; give that flag");
}

static void override(char **setting, const char *given)
{
    if (given) {
        g_free(*setting);
        *setting = g_strdup(given);
    }
}

static bool check_advertise(Config *config, GError **error)
{
    if (!config->advertise || g_str_equal(config->advertise, "none")) {
        return true;
    }
    g_autoptr(ServerUrl) url = server_url_parse(config->advertise, error);
    override(&config->advertise, url ? url->text : NULL);
    return url || fail_within(error, "advertise: ");
}

Config *config_load(const ConfigFlags *flags, GError **error)
{
    bool kubernetes = g_strcmp0(flags->engine, "kubernetes") == 0;
    if (flags->engine && !kubernetes && !g_str_equal(flags->engine, "local")) {
        error_set(error, ERROR_INVALID, "--engine: give \"local\" or \"kubernetes\"");
        return NULL;
    }
    g_autoptr(Config) config = config_new(kubernetes);
    if (flags->config_file && !read_file(config, flags->config_file, error)) {
        return NULL;
    }
    config->state = g_strdup(flags->state);
    override(&config->database, flags->database ?: g_getenv("BERTHD_DATABASE"));
    override(&config->listen, flags->listen);
    override(&config->advertise, flags->advertise);
    if (!check_advertise(config, error) || !name_clusters(config, error) ||
        !parse_listen(config, error) || !resolve_shares(config, flags->shares, error) ||
        (flags->simulate && !parse_simulation(&config->simulation, flags->simulate, error))) {
        return NULL;
    }
    return g_steal_pointer(&config);
}

const char *config_share_of(const Config *config, const char *path)
{
    for (char **share = config->shares; *share; share++) {
        if (path_is_within(path, *share)) {
            return *share;
        }
    }
    return NULL;
}

void config_free(Config *config)
{
    fields_clear(config_fields, config);
    fields_clear(simulation_fields, &config->simulation);
    g_strfreev(config->proxies);
    g_ptr_array_unref(config->apps);
    check_settings_free(config->checks);
    g_ptr_array_unref(config->rulebook);
    g_free(config->app_domain);
    g_clear_pointer(&config->mail, mail_settings_free);
    g_clear_pointer(&config->directory, directory_settings_free);
    g_clear_pointer(&config->oidc, oidc_settings_free);
    json_decref(config->env);
    json_decref(config->dataset_bandwidth);
    g_strfreev(config->dataset_roots);
    json_decref(config->clusters);
    json_decref(config->accelerators);
    g_strfreev(config->cluster_names);
    g_free(config->state);
    g_free(config->host);
    g_free(config->ssh_listen.host);
    g_free(config->ssh_address.host);
    g_free(config);
}
