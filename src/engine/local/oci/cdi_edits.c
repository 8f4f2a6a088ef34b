#include "engine/local/oci/cdi_edits.h"

#include "base/error.h"
#include "engine/local/oci/config.h"

#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

typedef bool Edit(const json_t *item, json_t *config, GError **error);

static const char *text_or(const json_t *item, const char *key, const char *fallback)
{
    const char *text = json_get_text(item, key);
    return text && *text ? text : fallback;
}

/* Entries that name the same thing under `key` replace each other. */
static void put(json_t *list, const char *key, json_t *entry)
{
    for (size_t i = 0; i < json_array_size(list); i++) {
        if (json_equal(json_object_get(json_array_get(list, i), key),
                       json_object_get(entry, key))) {
            json_array_set_new(list, i, entry);
            return;
        }
    }
    json_array_append_new(list, entry);
}

static bool add_device(const json_t *node, json_t *config, GError **error)
{
    const char *path = json_get_text(node, "path");
    if (!path) {
        return fail(error, ERROR_INVALID, "a device node has no path");
    }
    const char *type = text_or(node, "type", NULL);
    json_int_t major_number = json_get_integer(node, "major");
    json_int_t minor_number = json_get_integer(node, "minor");
    if (!type || major_number == 0) {
        const char *host_path = text_or(node, "hostPath", path);
        struct stat host;
        if (stat(host_path, &host) < 0) {
            return fail_errno(error, "cannot find the device %s", host_path);
        }
        if (!S_ISCHR(host.st_mode) && !S_ISBLK(host.st_mode)) {
            return fail(error, ERROR_INVALID, "%s is not a device", host_path);
        }
        type = S_ISBLK(host.st_mode) ? "b" : "c";
        major_number = major(host.st_rdev);
        minor_number = minor(host.st_rdev);
    }
    /* The node is the container's own, so it is open to the worker whichever group has the
     * machine's. The rule decides what may be done with it. */
    put(oci_config_list(config, "linux.devices"), "path",
        json_pack("{s:s, s:s, s:I, s:I, s:i, s:i, s:i}", "path", path, "type", type, "major",
                  major_number, "minor", minor_number, "fileMode", 0666, "uid", 0, "gid", 0));
    const char *permissions = text_or(node, "permissions", "rwm");
    json_array_append_new(oci_config_list(config, "linux.resources.devices"),
                          json_pack("{s:b, s:s, s:I, s:I, s:s}", "allow", true, "type", type,
                                    "major", major_number, "minor", minor_number, "access",
                                    permissions));
    return true;
}

static bool add_mount(const json_t *mount, json_t *config, GError **error)
{
    const char *source = json_get_text(mount, "hostPath");
    const char *target = json_get_text(mount, "containerPath");
    const char *type = text_or(mount, "type", "bind");
    if (!source || !target) {
        return fail(error, ERROR_INVALID, "a mount lacks its hostPath or its containerPath");
    }
    if (g_str_equal(type, "bind") && access(source, F_OK) < 0) {
        return fail_errno(error, "cannot mount %s", source);
    }
    json_t *options = json_deep_copy(json_object_get(mount, "options"));
    put(oci_config_list(config, "mounts"), "destination",
        json_pack("{s:s, s:s, s:s, s:o}", "type", type, "source", source, "destination", target,
                  "options", options ? options : json_pack("[s]", "bind")));
    return true;
}

static bool add_hook(const json_t *hook, json_t *config, GError **error)
{
    static const char *const moments[] = {
        "prestart", "createRuntime", "createContainer", "startContainer", "poststart", "poststop",
        NULL,
    };
    const char *moment = text_or(hook, "hookName", "");
    if (!g_strv_contains(moments, moment) || !json_get_text(hook, "path")) {
        return fail(error, ERROR_INVALID, "the hook \"%s\" is unknown or has no path", moment);
    }
    g_autofree char *list = g_strconcat("hooks.", moment, NULL);
    json_t *entry = json_deep_copy(hook);
    json_object_del(entry, "hookName");
    json_array_append_new(oci_config_list(config, list), entry);
    return true;
}

static bool add_group(const json_t *gid, json_t *config, G_GNUC_UNUSED GError **error)
{
    if (json_integer_value(gid) > 0) {
        json_array_append_new(oci_config_list(config, "process.user.additionalGids"),
                              json_deep_copy(gid));
    }
    return true;
}

bool cdi_edits_apply(const json_t *edits, json_t *config, GError **error)
{
    static const struct {
        const char *key;
        Edit *apply;
    } kinds[] = {
        {"deviceNodes", add_device},
        {"mounts", add_mount},
        {"hooks", add_hook},
        {"additionalGids", add_group},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
        const json_t *items = json_object_get(edits, kinds[i].key);
        for (size_t j = 0; j < json_array_size(items); j++) {
            if (!kinds[i].apply(json_array_get(items, j), config, error)) {
                return false;
            }
        }
    }
    g_auto(GStrv) variables = json_to_strv(json_object_get(edits, "env"));
    oci_config_set_variables(config, variables);
    return true;
}
