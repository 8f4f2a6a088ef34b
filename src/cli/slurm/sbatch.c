#include "base/file.h"
#include "base/units.h"
#include "cli/job.h"
#include "cli/slurm/allocation.h"
#include "slurm/script.h"

#include <string.h>

#define SCRIPT_BYTES_MAX MIB

/* A script comes from --wrap, from the first word, or else from standard input. */
static char *load_script(const char *wrapped, const char *path, GError **error)
{
    if (wrapped && path) {
        error_set(error, ERROR_INVALID, "Script arguments not permitted with --wrap option");
        return NULL;
    }
    if (wrapped) {
        return g_strconcat("#!/bin/sh\n# This script was created by sbatch --wrap.\n\n", wrapped,
                           "\n", NULL);
    }
    size_t size = 0;
    g_autofree char *bytes = file_read(path ?: "/dev/stdin", SCRIPT_BYTES_MAX, &size, error);
    if (!bytes) {
        g_prefix_error(error, "Unable to open file %s\n", path ?: "from standard input");
        return NULL;
    }
    return script_prepare(bytes, size, error);
}

static bool read_options(Cli *cli, const char *script, SlurmOptions *options, bool pbs,
                         GError **error)
{
    g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
    g_auto(GStrv) environment = g_get_environ();
    if (script && !script_read_directives(script, options, pbs, warnings, error)) {
        bool is_of_quotes = error && g_str_has_prefix((*error)->message, "line ");
        return is_of_quotes ? false : slurm_blame_usage(cli, error);
    }
    slurm_warn_all(cli, warnings);
    slurm_options_read_environment(options, environment);
    return slurm_options_read(options, cli->arguments->program, ORIGIN_COMMAND_LINE, error);
}

static GStrv list_command(const SlurmOptions *options, char *const *words)
{
    g_autoptr(GStrvBuilder) command = g_strv_builder_new();
    g_autofree char *path = *words ? g_canonicalize_filename(*words, NULL) : NULL;
    g_strv_builder_add(command, path ?: slurm_option(options, "wrap") ? "wrap" : "sbatch");
    g_strv_builder_addv(command, (const char **)words + (*words != NULL));
    return g_strv_builder_end(command);
}

/* As in Slurm, a job that was killed or cancelled gives 1. */
static int exit_code_of(const json_t *job)
{
    const char *cause = json_get_text(job, "cause");
    bool exited = g_strcmp0(cause, "exit_code") == 0 || g_strcmp0(cause, "command_not_found") == 0;
    return job_is(job, "succeeded") ? 0 : exited ? (int)json_get_integer(job, "exit_code") : 1;
}

/* An array's tasks have ids in a row. It gives the highest of their codes. */
static bool await_all(Cli *cli, const json_t *first, GError **error)
{
    const json_t *slurm = json_object_get(json_object_get(first, "spec"), "slurm");
    const char *count =
        json_get_text(json_object_get(slurm, "variables"), "SLURM_ARRAY_TASK_COUNT");
    int highest = 0;
    for (int64_t i = 0; i < g_ascii_strtoll(count ?: "1", NULL, 10); i++) {
        g_autofree char *path = api_path("/jobs/%" PRId64, job_id(first) + i);
        g_autoptr(json_t) job = api_poll(cli, path, 0, error);
        if (!job || !job_await_end(cli, &job, error)) {
            return false;
        }
        highest = MAX(highest, exit_code_of(job));
    }
    cli->exit_code = highest;
    return true;
}

static bool submit(Cli *cli, const SlurmOptions *options, const char *script, char *const *words,
                   GError **error)
{
    g_auto(GStrv) command = list_command(options, words);
    g_autoptr(json_t) job = allocation_submit(cli, &(JobOrder){options, command, script}, error);
    if (!json_is_object(job)) {
        return job;
    }
    if (!slurm_option(options, "quiet")) {
        printf("%s%" PRId64 "\n", slurm_option(options, "parsable") ? "" : "Submitted batch job ",
               job_id(job));
        fflush(stdout);
    }
    return !slurm_option(options, "wait") || await_all(cli, job, error);
}

/* The command line is read twice: to find the script, and then to win over its directives. */
static bool run(Cli *cli, GError **error)
{
    g_autoptr(SlurmOptions) typed = slurm_options_new(SBATCH);
    char *const *words =
        slurm_options_read(typed, cli->arguments->program, ORIGIN_COMMAND_LINE, error);
    if (!words) {
        return slurm_blame_usage(cli, error);
    }
    if (allocation_answer_query(cli, SBATCH, typed)) {
        return true;
    }
    if (g_strcmp0(*words, ":") == 0) {
        return fail(error, ERROR_INVALID,
                    "heterogeneous jobs are not supported: all of a job's nodes are alike");
    }
    const char *wrapped = slurm_option(typed, "wrap");
    bool pbs = !slurm_option(typed, "ignore-pbs") && !g_getenv("SBATCH_IGNORE_PBS");
    g_autofree char *script = load_script(wrapped, *words, error);
    g_autoptr(SlurmOptions) options = slurm_options_new(SBATCH);
    return script && read_options(cli, wrapped ? NULL : script, options, pbs, error) &&
           submit(cli, options, script, words, error);
}

const Command sbatch_command = {
    .name = "sbatch",
    .summary = "Submit a batch script",
    .operands = "[OPTION...] [SCRIPT] [ARGUMENT...]",
    .examples =
        EXAMPLES({"Run a script on two GPUs", "berth slurm sbatch --gres=gpu:2 train.sbatch"}),
    .run = run,
    .own_options = true,
};
