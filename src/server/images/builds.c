#include "server/images/builds.h"

#include "base/error.h"
#include "base/variables.h"
#include "server/images/repository.h"
#include "server/images/resolve.h"
#include "spec/build.h"

#include <string.h>

bool job_builds(const Job *job)
{
    /* This is asked for each worker of every job, and few specs need to be parsed for it. */
    g_autoptr(JobSpec) spec = strstr(job->spec_json, "\"build\"") ? job_spec(job, NULL) : NULL;
    return spec && spec->build;
}

static bool check_target(Db *db, const Actor *owner, const char *target, GError **error)
{
    ImageName name;
    Repository repository;
    if (!image_name_parse(target, &name, error)) {
        return false;
    }
    if (*name.digest || g_str_equal(target, IMAGE_HOST)) {
        return fail(error, ERROR_INVALID, "give the image a name such as trainer or trainer:v2");
    }
    return repository_plan_short(db, owner, name.path, &repository, error);
}

bool build_admit(const Server *server, Db *db, const Actor *owner, const JobSpec *spec,
                 char **image, char **digest, GError **error)
{
    const char *builder = server->config->builder_image;
    if (!images_are_available(server, error)) {
        return false;
    }
    if (g_str_equal(builder, "none")) {
        return fail(error, ERROR_FORBIDDEN,
                    "this site builds no images; push or import one, or ask an administrator to "
                    "set \"builder_image\"");
    }
    if (spec->workdir) {
        return fail(error, ERROR_INVALID, "a build sees no shared path; upload its folder");
    }
    /* The site chose that image, so it may come from any registry. */
    Actor site = *owner;
    site.administrator = true;
    return check_target(db, owner, json_get_text(spec->build, "image"), error) &&
           image_resolve(server, db, &site, builder, image, digest, error);
}

void build_add_to_start(const Config *config, const Job *job, const JobSpec *spec,
                        json_t *variables, json_t *message)
{
    g_autoptr(json_t) order = json_copy(spec->build);
    json_object_set_new(order, "insecure_registries", json_from_strv(config->insecure_registries));
    json_object_set_new(order, "uid", json_integer(job->identity.uid));
    json_object_set_new(order, "secrets", json_from_strv(spec->secrets));
    g_autofree char *text = json_encode(order);
    variables_set_text(variables, BUILD_ORDER_VARIABLE, text);
    json_object_set_new(message, "user_namespace", json_true());
}
