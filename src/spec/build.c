#include "spec/build.h"

#include "base/error.h"
#include "base/units.h"
#include "spec/values.h"
#include "spec/variables.h"

/* It travels in one variable, and execve() refuses a string of 128 KiB. */
#define BUILD_BYTES_MAX (64 * KIB)

typedef struct {
    char *image, *dockerfile, *target, *registry;
    json_t *args;
} Build;

static void build_clear(Build *build)
{
    g_free(build->image);
    g_free(build->dockerfile);
    g_free(build->target);
    g_free(build->registry);
    json_decref(build->args);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Build, build_clear)

static bool read_dockerfile(const Field *field, json_t *value, void *slot, GError **error)
{
    if (g_regex_match_simple("^/|(^|/)\\.\\.(/|\\z)", json_string_value(value) ?: "", 0, 0)) {
        return fail(error, ERROR_INVALID, "give a path within the folder that is built");
    }
    return field_line(field, value, slot, error);
}

static bool read_registry(const Field *field, json_t *value, void *slot, GError **error)
{
    if (!g_regex_match_simple("^[A-Za-z0-9][A-Za-z0-9.-]*(:[0-9]+)?\\z",
                              json_string_value(value) ?: "", 0, 0)) {
        return fail(error, ERROR_INVALID, "give HOST or HOST:PORT");
    }
    return field_line(field, value, slot, error);
}

bool field_build(const Field *field G_GNUC_UNUSED, json_t *value, void *slot, GError **error)
{
    static const Field fields[] = {
        {"image", field_line, offsetof(Build, image), 1, 600, .required = true},
        {"dockerfile", read_dockerfile, offsetof(Build, dockerfile), 1, 4095},
        {"target", field_line, offsetof(Build, target), 1, 200},
        {"registry", read_registry, offsetof(Build, registry), 1, 300},
        {"args", field_variables, offsetof(Build, args)},
        {0},
    };
    if (!json_is_object(value)) {
        return fail(error, ERROR_INVALID, "give a mapping, such as {image: trainer:v2}");
    }
    g_auto(Build) build = {.args = json_object()};
    if (!fields_read(fields, &(Document){.root = value}, &build, error)) {
        return false;
    }
    g_autoptr(json_t) read =
        json_pack("{ss ss* ss* ss* sO*}", "image", build.image, "dockerfile", build.dockerfile,
                  "target", build.target, "registry", build.registry, "args",
                  json_object_size(build.args) > 0 ? build.args : NULL);
    if (json_dumpb(read, NULL, 0, JSON_COMPACT) > BUILD_BYTES_MAX) {
        return fail(error, ERROR_INVALID, "args: they come to over 64K; put them in a file");
    }
    json_decref(*(json_t **)slot);
    *(json_t **)slot = g_steal_pointer(&read);
    return true;
}
