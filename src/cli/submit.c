#include "cli/submit.h"

#include "base/file.h"
#include "cli/blame.h"
#include "cli/explanation.h"
#include "cli/follow.h"
#include "cli/image_archive.h"
#include "cli/job.h"
#include "cli/snapshot.h"
#include "spec/build.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    /* Long enough for the server to restart. */
    RETRY_S = 60
};

static void replace(char **slot, char *value)
{
    g_free(*slot);
    *slot = value;
}

/* An image keeps the name that it was pushed under, with the server's address in front. */
static bool shorten_image(Cli *cli, JobSpec *spec, GError **error)
{
    if (!spec->image || !strchr(spec->image, '/')) {
        return true;
    }
    if (!api_info(cli, error)) {
        return false;
    }
    g_autofree char *prefix = g_strconcat(cli->url->authority, "/", NULL);
    if (g_str_has_prefix(spec->image, prefix)) {
        replace(&spec->image, g_strdup(spec->image + strlen(prefix)));
    }
    return true;
}

bool submit_send_image(Cli *cli, Draft *draft, GError **error)
{
    const char *file = draft->spec->image ? image_archive_path(draft->spec->image) : NULL;
    if (!file) {
        return shorten_image(cli, draft->spec, error);
    }
    g_autofree char *path = draft_resolve(draft, "image", file);
    g_autoptr(json_t) image = image_archive_import(cli, path, NULL, error);
    replace(&draft->spec->image, g_strdup(json_get_text(image, "name")));
    return image != NULL;
}

static bool is_shared(const json_t *info, const char *folder)
{
    g_auto(GStrv) shares = json_to_strv(json_object_get(info, "shares"));
    for (char **share = shares; *share; share++) {
        if (path_is_within(folder, *share)) {
            return g_utf8_validate(folder, -1, NULL);
        }
    }
    return false;
}

/* Turns the spec's folder, which the server cannot use in place, into a snapshot or nothing. */
static bool upload_code(Cli *cli, JobSpec *spec, GError **error)
{
    g_autofree char *folder = g_steal_pointer(&spec->workdir);
    const char *dockerfile =
        spec->build ? json_get_text(spec->build, "dockerfile") ?: BUILD_DEFAULT_FILE : NULL;
    return arguments_have(cli->arguments, "no-upload") ||
           (spec->snapshot = snapshot_upload(cli, folder, dockerfile, error));
}

bool submit_send_code(Cli *cli, Draft *draft, GError **error)
{
    JobSpec *spec = draft->spec;
    if (!spec->workdir) {
        return true;
    }
    if (!api_info(cli, error)) {
        return false;
    }
    g_autofree char *path = draft_resolve(draft, "workdir", spec->workdir);
    char real[PATH_MAX];
    /* A folder that is missing here may still be one of the server's. */
    replace(&spec->workdir, g_canonicalize_filename(realpath(path, real) ? real : path, NULL));
    g_clear_pointer(&spec->snapshot, g_free);
    return (!spec->build && is_shared(cli->info, spec->workdir)) || upload_code(cli, spec, error);
}

typedef json_t *Poster(Cli *cli, const Draft *draft, const char *path, GError **error);

static json_t *post_once(Cli *cli, const Draft *draft, const char *path, GError **error)
{
    g_autoptr(json_t) body = draft_to_json(draft);
    const HttpCall call = {"POST", path, body, .patience_s = API_SLOW_S};
    return api_ask(cli, &call, error);
}

static json_t *post_job(Cli *cli, const Draft *draft, const char *path, GError **error)
{
    g_autoptr(json_t) body = draft_to_json(draft);
    g_autofree char *key = g_uuid_string_random();
    const HttpCall call = {"POST", path, body, .idempotency_key = key,
                           .patience_s =
                               draft->spec->from_env || draft_has_base(draft) ? API_SLOW_S : 0};
    return api_parse(api_insist(cli, &call, RETRY_S, error), error);
}

/* A laptop's path may only look like one of the server's. */
static bool only_looked_shared(const JobSpec *spec, const GError *error)
{
    g_autofree char *key = blame_find_key(error->message, NULL);
    return spec->workdir && error_code(error) == ERROR_INVALID && g_strcmp0(key, "workdir") == 0 &&
           g_file_test(spec->workdir, G_FILE_TEST_IS_DIR);
}

static json_t *submit(Cli *cli, Draft *draft, const char *path, Poster *post, GError **error)
{
    g_autoptr(GError) problem = NULL;
    json_t *job = post(cli, draft, path, &problem);
    if (!job && only_looked_shared(draft->spec, problem)) {
        say("The server cannot use %s in place, so the job gets a folder of its own.",
            draft->spec->workdir);
        g_clear_error(&problem);
        job = upload_code(cli, draft->spec, &problem) ? post(cli, draft, path, &problem) : NULL;
    }
    if (job) {
        return job;
    }
    draft_blame(draft, problem);
    if (post == post_job && error_code(problem) == ERROR_UNAVAILABLE) {
        say("The job may have been submitted; look at \"berth ls\" before you submit it again.");
    }
    g_propagate_error(error, g_steal_pointer(&problem));
    return NULL;
}

static void warn_of_unused_role(const json_t *spec)
{
    if (json_object_get(json_object_get(spec, "roles"), "ps") && !json_object_get(spec, "ps")) {
        say("The role ps has amounts but no count, so there is no parameter server; add --ps N.");
    }
}

static void say_how_it_runs(const json_t *job)
{
    warn_of_unused_role(json_object_get(job, "spec"));
    if (json_has_value(json_object_get(job, "spec"), "gpu_model") &&
        !json_has_value(job, "roles") && json_number_value(json_object_get(job, "gpus")) == 0) {
        say("Job %" PRId64 " names a GPU model but has no GPU; add --gpus N.", job_id(job));
    }
    if (json_get_bool(job, "simulated")) {
        say("Job %" PRId64 " runs on simulated capacity, which is only counted.", job_id(job));
    }
    if (json_get_bool(job, "single_user")) {
        say("Job %" PRId64 " runs in single-user mode: a plain process, with no container.",
            job_id(job));
    }
}

bool submit_default_to_here(Draft *draft, GError **error)
{
    JobSpec *spec = draft->spec;
    if (spec->workdir || spec->snapshot || draft_has_base(draft)) {
        return true;
    }
    /* Unlike g_get_current_dir(), this fails in a folder that has been removed. */
    char here[PATH_MAX];
    if (!getcwd(here, sizeof here)) {
        return fail_errno(error, "cannot find the current folder");
    }
    spec->workdir = g_strdup(here);
    return true;
}

bool submit_send_parts(Cli *cli, Draft *draft, GError **error)
{
    /* Asking first also means that a server which is down is reported at once, not waited for. */
    return api_info(cli, error) && submit_send_code(cli, draft, error) &&
           submit_send_image(cli, draft, error);
}

json_t *submit_recipe(Cli *cli, Draft *draft, const char *path, GError **error)
{
    const char *job = json_get_text(draft->extras, "job");
    int64_t id = 0;
    if (job && !job_find(cli, job, &id, error)) {
        return NULL;
    }
    if (job) {
        json_object_set_new(draft->extras, "job", json_integer(id));
    }
    return submit_default_to_here(draft, error) && submit_send_parts(cli, draft, error)
               ? submit(cli, draft, path, post_once, error)
               : NULL;
}

bool submit_draft(Cli *cli, Draft *draft, const char *path, GError **error)
{
    if (!submit_send_parts(cli, draft, error)) {
        return false;
    }
    g_autoptr(json_t) job = submit(cli, draft, path, post_job, error);
    if (!job) {
        return false;
    }
    if (arguments_have(cli->arguments, "detach")) {
        say_how_it_runs(job);
        printf("%" PRId64 "\n", job_id(job));
        return true;
    }
    say("Submitted job %" PRId64 ".", job_id(job));
    say_how_it_runs(job);
    const FollowStart start = {
        .attempt = 1, .tail_lines = -1, .worker = job_is_gang(job) ? ALL_WORKERS : 0};
    if (!follow_job(cli, &job, start, error)) {
        return false;
    }
    cli->exit_code = job_conclude(job);
    return true;
}

/* As the server does for a clone, as far as the scheduler can tell. */
static void inherit(json_t *body, const json_t *original)
{
    g_autoptr(json_t) inherited = json_deep_copy(original);
    json_object_del(inherited, "begin");
    for (After after = 0; after < AFTER_COUNT; after++) {
        json_object_del(inherited, after_key(after));
    }
    const char *framework = json_get_text(body, "framework");
    if (framework && !g_str_equal(framework, framework_name(FRAMEWORK_TENSORFLOW))) {
        json_object_del(inherited, "ps");
        json_object_del(inherited, "roles");
    }
    if (json_array_extend(json_object_get(inherited, "label"), json_object_get(body, "label")) ==
        0) {
        json_object_del(body, "label");
    }
    if (json_object_update_recursive(json_object_get(inherited, "roles"),
                                     json_object_get(body, "roles")) == 0) {
        json_object_del(body, "roles");
    }
    json_object_update_missing(body, inherited);
}

bool submit_dry_run(Cli *cli, const Draft *draft, const json_t *original, GError **error)
{
    g_autoptr(json_t) body = draft_to_json(draft);
    if (original) {
        inherit(body, original);
    }
    json_object_del(body, "workdir");
    json_object_del(body, "snapshot");
    if (draft->spec->image && image_archive_path(draft->spec->image)) {
        json_object_del(body, "image");
    }
    g_autoptr(GError) problem = NULL;
    g_autoptr(json_t) explanation = api_call(cli, "POST", "/jobs/dry-run", body, &problem);
    if (!explanation) {
        draft_blame(draft, problem);
        g_propagate_error(error, g_steal_pointer(&problem));
        return false;
    }
    warn_of_unused_role(body);
    (arguments_have(cli->arguments, "json") ? print_json : explanation_print)(explanation);
    return true;
}
