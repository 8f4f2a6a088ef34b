#include "cli/batch.h"
#include "cli/commands/all.h"
#include "cli/submit.h"

static bool check_has_command(const Draft *draft, GError **error)
{
    if (draft->spec->command || draft_has_base(draft)) {
        return true;
    }
    if (draft->file) {
        return job_spec_check(draft->spec, error) || fail_within(error, "%s: ", draft->file_name);
    }
    return fail_usage(error, "nothing to run; give a command after \"--\", or a job file with the "
                             "key \"command\"");
}

static bool run(Cli *cli, GError **error)
{
    g_autoptr(GPtrArray) drafts = drafts_read(cli->arguments, error);
    if (!drafts) {
        return false;
    }
    bool is_dry = arguments_have(cli->arguments, "dry-run");
    for (guint i = 0; i < drafts->len; i++) {
        Draft *draft = drafts->pdata[i];
        if (!check_has_command(draft, error) || !(is_dry ? submit_dry_run(cli, draft, NULL, error)
                                                         : submit_default_to_here(draft, error))) {
            return false;
        }
    }
    return is_dry || (drafts->len > 1 ? batch_submit(cli, drafts, error)
                                      : submit_draft(cli, drafts->pdata[0], "/jobs", error));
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
        "for sh -c. A YAML file with several documents is that many jobs: all are submitted or "
        "none, and their ids are printed in place of their output.",
    .synonyms = "submit start create",
    .flags = FLAGS(JOB_NAME_FLAG, JOB_FLAGS, TEMPLATE_FLAG, PARAM_FLAG, SUBMISSION_FLAGS),
    .examples = EXAMPLES(
        {"Train on two GPUs for at most eight hours",
         "berth run --gpus 2 --memory 32G --time 8h -- python3 train.py --epochs 10"},
        {"When would eight GPUs be free?", "berth run --gpus 8 --dry-run -- python3 train.py"},
        {"Submit a job file with one change, and keep the id",
         "id=$(berth run -f job.yaml --env LR=0.01 --detach)"},
        {"Use an image that docker saved, and a stored secret",
         "berth run --image ./trainer.tar --secret HF_TOKEN -- python3 tune.py"}),
    .referrals = sweep_referrals,
    .run = run,
};
