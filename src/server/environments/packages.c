#include "server/environments/packages.h"

#include "base/variables.h"

bool job_has_packages(const Job *job)
{
    return job->environment_id || job->layer_id;
}

/* pip falls back on the user's base where it cannot write to the image's Python. Debian's refuses
 * both without the last of these. */
json_t *packages_variables(void)
{
    return json_pack("{ss ss ss ss}", "PYTHONUSERBASE", PACKAGES_PREFIX, "CONDA_ENVS_PATH",
                     PACKAGES_PREFIX "/conda/envs", "CONDA_PKGS_DIRS",
                     PACKAGES_PREFIX "/conda/pkgs", "PIP_BREAK_SYSTEM_PACKAGES", "1");
}

void packages_add_to_start(const Job *job, json_t *variables, json_t *message)
{
    if (job->environment_id) {
        json_object_set_new(message, "idle", json_true());
        variables_set_text(variables, "BERTH_ENVIRONMENT", job->name);
    }
    if (!job_has_packages(job) || job->single_user) {
        return;
    }
    const char *first = json_get_text(message, "path_prefix");
    json_object_set_new(message, "path_prefix",
                        json_sprintf("%s%s" PACKAGES_PROGRAMS, first ?: "", first ? ":" : ""));
    json_object_update_new(variables, packages_variables());
}
