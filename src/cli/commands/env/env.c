#include "cli/commands/all.h"
#include "cli/commands/env/verbs.h"

const Command env_command = {
    .name = "env",
    .summary = "Keep a place to develop in, with a notebook, an editor and SSH",
    .description = "An environment holds its GPUs until you stop it. Your home folder and whatever "
                   "you installed are there again when it starts.\n"
                   "An administrator names another's as USER/NAME.",
    .synonyms = "environment notebook workspace",
    .verbs = VERBS(&env_create_verb, &env_ls_verb, &env_show_verb, &env_open_verb, &env_exec_verb,
                   &env_start_verb, &env_stop_verb, &env_restart_verb, &env_set_verb,
                   &env_extend_verb, &env_snapshot_verb, &env_restore_verb, &env_save_verb,
                   &env_recreate_verb, &env_rm_verb, &env_policy_verb),
};
