#include "server/images/resolve.h"

#include "base/error.h"
#include "server/images/presets.h"
#include "server/images/version.h"

bool images_are_available(const Server *server, GError **error)
{
    return !server_is_single_user(server) ||
           fail(error, ERROR_INVALID,
                "this server is in single-user mode, which runs only the machine's own software; "
                "\"berth doctor\" says why");
}

bool image_is_insecure(const Config *config, const char *reference)
{
    g_autofree char *registry = reference_registry(reference);
    return registry_is_loopback(registry) ||
           g_strv_contains((const char *const *)config->insecure_registries, registry);
}

bool image_check_registry(const Config *config, const char *reference, GError **error)
{
    g_autofree char *registry = reference_registry(reference);
    if (g_strv_contains((const char *const *)config->registries, registry) ||
        g_strv_contains((const char *const *)config->insecure_registries, registry)) {
        return true;
    }
    g_autofree char *allowed = g_strjoinv(", ", config->registries);
    return fail(error, ERROR_FORBIDDEN,
                "the registry %s is not among those allowed (%s); import the image from an "
                "archive, or ask an administrator to add it to \"registries\"",
                registry, *allowed ? allowed : "none");
}

static bool resolve_preset(const json_t *preset, char **image, char **digest, GError **error)
{
    const char *name = json_get_text(preset, "name"), *source = json_get_text(preset, "image");
    if (!json_has_value(preset, "copy") && preset_image_is_sites(source)) {
        return fail(error, ERROR_NOT_FOUND,
                    "the preset %s stands for %s, which the site lacks; tell an administrator",
                    name, source);
    }
    *digest = g_strdup(json_get_text(preset, "digest"));
    *image = g_strdup(*digest ? name : source);
    return true;
}

bool image_resolve(const Server *server, Db *db, const Actor *actor, const char *name, char **image,
                   char **digest, GError **error)
{
    bool vouched_for = !name || actor->administrator;
    name = name ? name : server->config->default_image;
    if (g_str_equal(name, IMAGE_HOST) && engine_info(server->engine)->has_nodes) {
        return fail(error, ERROR_INVALID, "there is no \"host\" image on Kubernetes; %s",
                    name == server->config->default_image
                        ? "give --image, or ask an administrator to set \"default_image\""
                        : "name another, or leave it out");
    }
    if (g_str_equal(name, IMAGE_HOST)) {
        *image = g_strdup(name);
        return true;
    }
    if (!images_are_available(server, error)) {
        return false;
    }
    g_autoptr(GError) absence = NULL;
    g_autoptr(Rows) version = version_find(db, actor, name, RIGHT_PULL, &absence);
    if (version) {
        *image = g_strdup(name);
        *digest = g_strdup(rows_text(version, "digest"));
        return true;
    }
    g_autoptr(json_t) preset = preset_find(db, name, NULL);
    if (preset) {
        return resolve_preset(preset, image, digest, error);
    }
    bool is_ours = error_code(absence) != ERROR_NOT_FOUND;
    if (!is_ours && !name_starts_with_an_owner(db, name, &is_ours, error)) {
        return false;
    }
    /* Or a slip in a colleague's image would run a stranger's from Docker Hub. */
    if (is_ours) {
        g_propagate_error(error, g_steal_pointer(&absence));
        return false;
    }
    g_autofree char *reference = reference_complete(name, error);
    if (!reference || (!vouched_for && !image_check_registry(server->config, reference, error))) {
        return false;
    }
    if (engine_info(server->engine)->has_nodes && image_is_on_nodes(reference)) {
        *digest = g_strdup(IMAGE_UNPINNED);
    }
    *image = g_steal_pointer(&reference);
    return true;
}
