/* `berth builder` is the command of a job that builds an image. It runs as root of a user
 * namespace, sets buildah up in the job's scratch folder, builds, and pushes. */
#include "base/file.h"
#include "cli/cli.h"
#include "cli/commands/all.h"
#include "cli/output.h"
#include "spec/build.h"
#include "wire/kit.h"

#include <string.h>

#define REGISTRY "127.0.0.1:" G_STRINGIFY(KIT_REGISTRY_PORT)

/* A secret of this name is Docker's config.json, with passwords for outside registries. */
#define PASSWORDS_SECRET "DOCKER_AUTH_CONFIG"

/* On Kubernetes the scratch folder itself is root's, which buildah does not accept. */
#define OWN_FOLDER KIT_BUILD_SCRATCH "/own"

#define IMAGE_ID_FILE KIT_BUILD_SCRATCH "/image-id"

static char *describe_registries(const json_t *order)
{
    GString *text = g_string_new("unqualified-search-registries = [\"" REGISTRY
                                 "\", \"docker.io\"]\nshort-name-mode = \"disabled\"\n"
                                 "[[registry]]\nlocation = \"" REGISTRY "\"\ninsecure = true\n");
    const char *alias = json_get_text(order, "registry");
    if (alias && !g_str_equal(alias, REGISTRY)) {
        g_string_append_printf(
            text, "[[registry]]\nprefix = \"%s\"\nlocation = \"" REGISTRY "\"\ninsecure = true\n",
            alias);
    }
    g_auto(GStrv) insecure = json_to_strv(json_object_get(order, "insecure_registries"));
    for (char **each = insecure; *each; each++) {
        if (g_strcmp0(*each, alias) != 0 && !g_str_equal(*each, REGISTRY)) {
            g_string_append_printf(text, "[[registry]]\nlocation = \"%s\"\ninsecure = true\n",
                                   *each);
        }
    }
    return g_string_free(text, false);
}

/* Nothing of the node's or the image's own settings may count. */
static bool configure(const json_t *order, GError **error)
{
    g_autofree char *registries = describe_registries(order);
    const struct {
        const char *variable, *name, *text;
    } files[] = {
        {"CONTAINERS_REGISTRIES_CONF", "registries.conf", registries},
        {"CONTAINERS_CONF", "containers.conf", ""},
        {"CONTAINERS_STORAGE_CONF", "storage.conf", "[storage]\ndriver = \"overlay\"\n"},
        {"REGISTRY_AUTH_FILE", "auth.json", g_getenv(PASSWORDS_SECRET) ?: "{}"},
        {NULL, "policy.json", "{\"default\": [{\"type\": \"insecureAcceptAnything\"}]}"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(files); i++) {
        g_autofree char *path = g_build_filename(KIT_BUILD_SCRATCH, files[i].name, NULL);
        if (!file_write(path, files[i].text, strlen(files[i].text), 0600, error)) {
            return false;
        }
        if (files[i].variable) {
            g_setenv(files[i].variable, path, true);
        }
    }
    static const char *const folders[] = {"HOME", "TMPDIR", "XDG_RUNTIME_DIR"};
    for (size_t i = 0; i < G_N_ELEMENTS(folders); i++) {
        g_setenv(folders[i], OWN_FOLDER, true);
    }
    /* As `buildah unshare` leaves them. Else it takes itself for the machine's root, and writes to
     * /var. */
    g_autofree char *uid = g_strdup_printf("%" G_GINT64_FORMAT, json_get_integer(order, "uid"));
    g_setenv("_CONTAINERS_USERNS_CONFIGURED", "done", true);
    g_setenv("_CONTAINERS_ROOTLESS_UID", uid, true);
    return folder_make(OWN_FOLDER, 0700, error);
}

static GPtrArray *buildah_command(const char *verb)
{
    GPtrArray *words = g_ptr_array_new_with_free_func(g_free);
    const char *const first[] = {"buildah",
                                 "--root=" KIT_BUILD_SCRATCH "/images",
                                 "--runroot=" KIT_BUILD_SCRATCH "/run",
                                 "--storage-driver=overlay",
                                 verb,
                                 "--signature-policy=" KIT_BUILD_SCRATCH "/policy.json"};
    for (size_t i = 0; i < G_N_ELEMENTS(first); i++) {
        g_ptr_array_add(words, g_strdup(first[i]));
    }
    return words;
}

static void add_option(GPtrArray *words, const char *option, const char *value)
{
    if (value) {
        g_ptr_array_add(words, g_strconcat(option, "=", value, NULL));
    }
}

static bool run(GPtrArray *words, const char *what, GError **error)
{
    g_ptr_array_add(words, NULL);
    int status = 0;
    if (!g_spawn_sync(NULL, (char **)words->pdata, NULL, G_SPAWN_SEARCH_PATH, NULL, NULL, NULL,
                      NULL, &status, NULL)) {
        return fail(error, ERROR_CONFLICT,
                    "cannot run buildah; ask an administrator to install it, or to set "
                    "\"builder_image\"");
    }
    return status == 0 || fail(error, ERROR_INVALID, "%s failed, so no image was stored", what);
}

/* Given a variable, buildah would put it in /dev/shm, where it then fails to make it read-only. */
static bool add_secrets(const json_t *order, GPtrArray *words, GError **error)
{
    g_auto(GStrv) secrets = json_to_strv(json_object_get(order, "secrets"));
    for (char **name = secrets; *name; name++) {
        g_autofree char *path = g_strconcat(KIT_BUILD_SCRATCH "/secret-", *name, NULL);
        const char *value = g_getenv(*name) ?: "";
        if (!file_write(path, value, strlen(value), 0600, error)) {
            return false;
        }
        g_ptr_array_add(words, g_strdup_printf("--secret=id=%s,type=file,src=%s", *name, path));
    }
    return true;
}

static bool build(const json_t *order, GError **error)
{
    g_autoptr(GPtrArray) words = buildah_command("build");
    if (!add_secrets(order, words, error)) {
        return false;
    }
    add_option(words, "--isolation", "chroot");
    /* The OCI format has no place for SHELL, on which conda's users rely. */
    add_option(words, "--format", "docker");
    add_option(words, "--iidfile", IMAGE_ID_FILE);
    /* Or buildah would fetch a name that looks like a URL. */
    g_autofree char *file =
        g_strconcat("./", json_get_text(order, "dockerfile") ?: BUILD_DEFAULT_FILE, NULL);
    add_option(words, "--file", file);
    add_option(words, "--target", json_get_text(order, "target"));
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach (json_object_get(order, "args"), name, value) {
        g_ptr_array_add(words,
                        g_strdup_printf("--build-arg=%s=%s", name, json_string_value(value)));
    }
    g_ptr_array_add(words, g_strdup("."));
    return run(words, "the build", error);
}

static bool push(const char *name, GError **error)
{
    g_autofree char *id = file_read(IMAGE_ID_FILE, 200, NULL, error);
    if (!id) {
        return false;
    }
    say("Storing the image.");
    g_autoptr(GPtrArray) words = buildah_command("push");
    add_option(words, "--quiet", "true");
    g_ptr_array_add(words, g_strdup(g_strstrip(id)));
    g_ptr_array_add(words, g_strconcat("docker://" REGISTRY "/", name, NULL));
    return run(words, "storing it", error);
}

static bool builder(Cli *cli G_GNUC_UNUSED, GError **error)
{
    g_autoptr(json_t) order = json_loads(g_getenv(BUILD_ORDER_VARIABLE) ?: "", 0, NULL);
    const char *name = json_get_text(order, "image");
    if (!name) {
        return fail_usage(error, "this runs only in a job; see \"berth image build\"");
    }
    if (!configure(order, error) || !build(order, error) || !push(name, error)) {
        return false;
    }
    say("Built %s.", name);
    return true;
}

const Command builder_command = {
    .name = "builder",
    .summary = "Build the image that this job was submitted for",
    .hidden = true,
    .run = builder,
};
