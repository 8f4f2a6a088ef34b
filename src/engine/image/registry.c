#include "engine/image/registry.h"

#include "base/error.h"
#include "engine/image/digest.h"
#include "engine/image/manifest.h"
#include "os/small_file.h"
#include "os/spawn.h"

#include <string.h>
#include <sys/stat.h>

enum {
    RESOLVE_TIMEOUT_MS = 2 * 60 * 1000,
    DOWNLOAD_TIMEOUT_MS = 2 * 60 * 60 * 1000,
};

#define AUTH_FILE "auth.json"

typedef struct {
    const RegistryRequest *request;
    char *download; /* The folder. */
    int64_t total_bytes;
    bool called_off;
} Transfer;

static GStrv make_environment(const char *folder)
{
    static const char *const for_proxies[] = {
        "HTTP_PROXY",  "HTTPS_PROXY", "NO_PROXY",      "http_proxy",
        "https_proxy", "no_proxy",    "SSL_CERT_FILE", "SSL_CERT_DIR",
    };
    GStrv env = g_environ_setenv(NULL, "PATH", SYSTEM_PATH, true);
    env = g_environ_setenv(env, "HOME", folder, true);
    env = g_environ_setenv(env, "TMPDIR", folder, true);
    g_autofree char *passwords = g_build_filename(folder, AUTH_FILE, NULL);
    env = g_environ_setenv(env, "REGISTRY_AUTH_FILE", passwords, true);
    for (size_t i = 0; i < G_N_ELEMENTS(for_proxies); i++) {
        const char *value = g_getenv(for_proxies[i]);
        env = value ? g_environ_setenv(env, for_proxies[i], value, true) : env;
    }
    return env;
}

/* skopeo logs `time="..." level=fatal msg="..."`. */
static char *extract_message(const char *complaint)
{
    const char *start = g_strrstr(complaint, "msg=\"");
    if (!start || !g_str_has_suffix(start + strlen("msg=\""), "\"")) {
        return g_strdup(complaint);
    }
    start += strlen("msg=\"");
    g_autofree char *quoted = g_strndup(start, strlen(start) - 1);
    return g_strcompress(quoted);
}

/* skopeo exits with 1 whatever went wrong, so its words are all that there is to go by. */
static void explain(const RegistryRequest *request, const char *complaint, GError **error)
{
    static const char *const missing = "no such image; check its name and tag";
    const char *reference = request->reference;
    const char *private = request->username
                              ? "no such image, or the registry refuses that user name and password"
                              : "no such image, or it is private; check its name, or import it "
                                "with \"berth image pull --username\"";
    static const char *const foreign = "the image is not built for this machine's architecture";
    const struct {
        const char *words;
        ErrorCode code;
        const char *meaning;
    } causes[] = {
        {"manifest unknown", ERROR_NOT_FOUND, missing},
        {"name unknown", ERROR_NOT_FOUND, missing},
        {"not found", ERROR_NOT_FOUND, missing},
        {"unauthorized", ERROR_FORBIDDEN, private},
        {"denied", ERROR_FORBIDDEN, private},
        {"no image found in", ERROR_INVALID, foreign},
        {"invalid reference format", ERROR_INVALID, "that is not the name of an image"},
        {"no space left", ERROR_NO_SPACE, "the server's disk has no room for it"},
    };
    g_autofree char *message = extract_message(complaint);
    g_autofree char *lower = g_ascii_strdown(message, -1);
    for (size_t i = 0; i < G_N_ELEMENTS(causes); i++) {
        if (strstr(lower, causes[i].words)) {
            error_set(error, causes[i].code, "cannot pull %s: %s", reference, causes[i].meaning);
            return;
        }
    }
    error_set(error, ERROR_UNAVAILABLE, "cannot pull %s: %s", reference, message);
}

static bool report_progress(void *data, GError **error)
{
    Transfer *transfer = data;
    int64_t done_bytes = 0;
    g_autoptr(GDir) names = transfer->download ? g_dir_open(transfer->download, 0, NULL) : NULL;
    for (const char *name; names && (name = g_dir_read_name(names));) {
        g_autofree char *path = g_build_filename(transfer->download, name, NULL);
        struct stat status;
        bool is_blob = !g_str_equal(name, "manifest.json") && !g_str_equal(name, "version");
        done_bytes += is_blob && stat(path, &status) == 0 ? status.st_size : 0;
    }
    const RegistryRequest *request = transfer->request;
    transfer->called_off =
        request->note_progress &&
        !request->note_progress(request->data, done_bytes, transfer->total_bytes, error);
    return !transfer->called_off;
}

/* Fills in argv[0]. */
static char *run_skopeo(Transfer *transfer, const char **argv, int timeout_ms, size_t *size,
                        GError **error)
{
    const RegistryRequest *request = transfer->request;
    g_autofree char *skopeo = spawn_find("skopeo");
    if (!skopeo) {
        error_set(error, ERROR_CONFLICT, "cannot pull %s: install skopeo on the server",
                  request->reference);
        return NULL;
    }
    argv[0] = skopeo;
    g_auto(GStrv) env = make_environment(request->folder);
    g_autoptr(GError) problem = NULL;
    const Spawn spawn = {argv, env, .may_go_on = report_progress, .data = transfer};
    char *output = spawn_read(spawn, timeout_ms, size, &problem);
    if (!output && transfer->called_off) {
        g_propagate_error(error, g_steal_pointer(&problem));
    } else if (!output) {
        explain(request, problem->message, error);
    }
    return output;
}

static char *inspect(const RegistryRequest *request, const char *reference, const char *part,
                     size_t *size, GError **error)
{
    g_autofree char *source = g_strconcat("docker://", reference, NULL);
    const char *tls = request->insecure ? "--tls-verify=false" : "--tls-verify=true";
    const char *credentials = request->username ? "--no-creds=false" : "--no-creds";
    const char *argv[] = {"", "inspect", part, "--raw", credentials, tls, source, NULL};
    return run_skopeo(&(Transfer){request}, argv, RESOLVE_TIMEOUT_MS, size, error);
}

static char *digest_inspected(const RegistryRequest *request, const char *part, GError **error)
{
    size_t size = 0;
    g_autofree char *text = inspect(request, request->reference, part, &size, error);
    return text ? digest_of(text, size) : NULL;
}

char *registry_resolve(const RegistryRequest *request, GError **error)
{
    return digest_inspected(request, "--config", error);
}

char *registry_pin(const RegistryRequest *request, GError **error)
{
    return digest_inspected(request, "--config=false", error);
}

char *registry_name_by_digest(const char *reference, const char *digest)
{
    const char *last = strrchr(reference, '/') ?: reference;
    return g_strdup_printf("%.*s@%s", (int)(last + strcspn(last, ":@") - reference), reference,
                           digest);
}

static json_t *fetch_manifest(const RegistryRequest *request, const char *reference, GError **error)
{
    g_autofree char *text = inspect(request, reference, "--config=false", NULL, error);
    return text ? json_loads(text, 0, NULL) ?: json_object() : NULL;
}

static int64_t stated_size(const json_t *descriptor)
{
    return CLAMP(json_get_integer(descriptor, "size"), 0, G_MAXINT64 / MANIFEST_BYTES_MAX);
}

/* Adds up the sizes of the blobs of the image for this machine. */
static bool measure(Transfer *transfer, GError **error)
{
    const RegistryRequest *request = transfer->request;
    g_autoptr(json_t) manifest = fetch_manifest(request, request->reference, error);
    const json_t *chosen = manifest_choose(json_object_get(manifest, "manifests"), NULL);
    const char *digest = json_get_text(chosen, "digest");
    if (digest && digest_hex(digest)) {
        g_autofree char *reference = registry_name_by_digest(request->reference, digest);
        json_decref(manifest);
        manifest = fetch_manifest(request, reference, error);
    }
    const json_t *layers = json_object_get(manifest, "layers");
    transfer->total_bytes = stated_size(json_object_get(manifest, "config"));
    for (size_t i = 0; i < MIN(json_array_size(layers), IMAGE_LAYERS_MAX); i++) {
        transfer->total_bytes += stated_size(json_array_get(layers, i));
    }
    return manifest && report_progress(transfer, error);
}

/* Not on the command line, which every account can read. */
static bool write_credentials(const RegistryRequest *request, GError **error)
{
    g_autofree char *registry = g_strndup(request->reference, strcspn(request->reference, "/"));
    g_autofree char *pair = g_strconcat(request->username, ":", request->password, NULL);
    g_autofree char *encoded = g_base64_encode((const guchar *)pair, strlen(pair));
    g_autoptr(json_t) file = json_pack("{s{s{ss}}}", "auths", registry, "auth", encoded);
    g_autofree char *text = json_encode(file);
    return small_file_create(request->folder, AUTH_FILE, text, error);
}

GHashTable *registry_download(const RegistryRequest *request, GError **error)
{
    g_autofree char *folder = g_build_filename(request->folder, "download", NULL);
    Transfer transfer = {request, folder};
    if ((request->username && !write_credentials(request, error)) ||
        (request->note_progress && !measure(&transfer, error))) {
        return NULL;
    }
    g_autofree char *source = g_strconcat("docker://", request->reference, NULL);
    g_autofree char *target = g_strconcat("dir:", folder, NULL);
    const char *tls = request->insecure ? "--src-tls-verify=false" : "--src-tls-verify=true";
    const char *credentials = request->username ? "--src-no-creds=false" : "--src-no-creds";
    const char *argv[] = {"",     "copy", "--quiet", "--retry-times=2", credentials, tls,
                          source, target, NULL};
    g_autofree char *output = run_skopeo(&transfer, argv, DOWNLOAD_TIMEOUT_MS, NULL, error);
    g_autoptr(GDir) names =
        output && report_progress(&transfer, error) ? g_dir_open(folder, 0, error) : NULL;
    if (!names) {
        return NULL;
    }
    GHashTable *files = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    for (const char *name; (name = g_dir_read_name(names));) {
        g_hash_table_insert(files, g_strdup(name), g_build_filename(folder, name, NULL));
    }
    return files;
}
