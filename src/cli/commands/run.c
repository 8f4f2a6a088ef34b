#include "cli/commands/all.h"
#include "cli/submit.h"

#include <limits.h>
#include <unistd.h>

static bool run(Cli *cli, GError **error)
{
    g_autoptr(Draft) draft = draft_read(cli->arguments, error);
    if (!draft) {
        return false;
    }
    JobSpec *spec = draft->spec;
    if (!spec->command && draft->file) {
        return job_spec_check(spec, error) || fail_within(error, "%s: ", draft->file_name);
    }
    if (!spec->command) {
        return fail_usage(error, "nothing to run; give a command after \"--\", or a job file with "
                                 "the key \"command\"");
    }
    if (arguments_have(cli->arguments, "dry-run")) {
        return submit_dry_run(cli, draft, NULL, error);
    }
    if (!spec->workdir && !spec->snapshot) {
        /* Unlike g_get_current_dir(), this fails in a folder that has been removed. */
        char here[PATH_MAX];
        if (!getcwd(here, sizeof here)) {
            return fail_errno(error, "cannot find the current folder");
        }
        spec->workdir = g_strdup(here);
    }
    return submit_draft(cli, draft, "/jobs", error);
}

const Command run_command = {
    .name = "run",
    .summary = "Run a command as a job, and follow its output",
    .operands = "[-- COMMAND...]",
    .description =
        "The job starts in the current folder. Under a path that the server shares, the folder is "
        "used in place. Any other is uploaded, without what .gitignore and .berthignore list, and "
        "\"berth cp\" fetches the results.\n"
        "Exits with the job's exit code. Ctrl-C, or a lost connection, leaves the job running.\n"
        "A job file's keys are the flags' names with _ for -, and \"command\": a list, or a text "
        "for sh -c.",
    .synonyms = "submit start create",
    .flags = draft_flags,
    .examples = EXAMPLES(
        {"Train on two GPUs for at most eight hours",
         "berth run --gpus 2 --memory 32G --time 8h -- python3 train.py --epochs 10"},
        {"When would eight GPUs be free?", "berth run --gpus 8 --dry-run -- python3 train.py"},
        {"Submit a job file with one change, and keep the id",
         "id=$(berth run -f job.yaml --env LR=0.01 --detach)"},
        {"Use an image that docker saved, and a stored secret",
         "berth run --image ./trainer.tar --secret HF_TOKEN -- python3 tune.py"}),
    .run = run,
};
