/* The options of pyxis. */
#include "base/error.h"
#include "cli/slurm/order.h"

#include "base/variables.h"

#include <string.h>

/* Enroot writes [docker://][USER@][REGISTRY#]IMAGE. */
static bool add_image(const char *given, JobSpec *spec, GError **error)
{
    if (g_str_has_suffix(given, ".sqsh") || g_str_has_suffix(given, ".sif")) {
        return fail(error, ERROR_INVALID,
                    "--container-image: Berth does not run %s; name the image that it was made "
                    "from, or one from \"berth image ls\"",
                    given);
    }
    const char *reference =
        given + (g_str_has_prefix(given, "docker://") ? strlen("docker://") : 0);
    const char *mark = strchr(reference, '#'), *at = strchr(reference, '@');
    spec->image = g_strdelimit(g_strdup(mark && at && at < mark ? at + 1 : reference), "#", '/');
    return true;
}

/* SOURCE[:PATH[:FLAGS]], where the flags are joined by "+". A source that is no path is a volume.
 */
static bool add_mount(const char *given, GStrvBuilder *shared, JobSpec *spec, GError **error)
{
    g_auto(GStrv) parts = g_strsplit(given, ":", 3);
    const char *target = parts[1] ?: parts[0], *flags = parts[1] ? parts[2] ?: "rw" : "rw";
    if (*target != '/' ||
        !g_regex_match_simple(
            "^((ro|rw|r?bind|r?private|r?slave|nosuid|nodev|x-create=\\w+)(\\+|$))+$", flags,
            G_REGEX_RAW, 0)) {
        return fail(error, ERROR_INVALID,
                    "--container-mounts: give SOURCE:/PATH or SOURCE:/PATH:ro, not \"%.200s\"",
                    given);
    }
    bool is_path = *parts[0] == '/' || *parts[0] == '.';
    g_autofree char *source =
        is_path ? g_canonicalize_filename(parts[0], NULL) : g_strdup(parts[0]);
    g_autofree char *place = g_canonicalize_filename(target, NULL);
    g_autofree char *mount =
        g_strconcat(source, ":", place,
                    g_regex_match_simple("(^|\\+)ro($|\\+)", flags, 0, 0) ? ":ro" : "", NULL);
    if (is_path) {
        g_strv_builder_add(shared, mount);
        return true;
    }
    g_autoptr(json_t) value = json_text(mount);
    return job_spec_set(spec, "volume", value, error) || fail_within(error, "--container-mounts: ");
}

static bool add_variables(const char *names, JobSpec *spec, GError **error)
{
    g_auto(GStrv) listed = g_strsplit(names, ",", -1);
    g_autoptr(json_t) variables = json_object();
    for (char **name = listed; *name; name++) {
        variables_set_text(variables, *name, g_getenv(*name));
    }
    return job_spec_set(spec, "env", variables, error) || fail_within(error, "--container-env: ");
}

bool order_add_container(const SlurmOptions *options, JobSpec *spec, GError **error)
{
    const char *image = slurm_option(options, "container-image");
    g_auto(GStrv) mounts = g_strsplit(slurm_option(options, "container-mounts") ?: "", ",", -1);
    g_autoptr(GStrvBuilder) shared = g_strv_builder_new();
    for (char **mount = mounts; *mount; mount++) {
        if (**mount && !add_mount(*mount, shared, spec, error)) {
            return false;
        }
    }
    spec->slurm->mounts = g_strv_builder_end(shared);
    spec->slurm->image_wins = image && !g_str_equal(image, "host");
    return (!image || add_image(image, spec, error)) &&
           add_variables(slurm_option(options, "container-env") ?: "", spec, error);
}
