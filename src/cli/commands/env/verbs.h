/* The verbs of `berth env`. */
#pragma once

#include "cli/cli.h"

extern const Command env_create_verb, env_recreate_verb, env_set_verb;
extern const Command env_ls_verb, env_show_verb, env_open_verb;
extern const Command env_start_verb, env_stop_verb, env_restart_verb, env_rm_verb, env_exec_verb;
extern const Command env_snapshot_verb, env_restore_verb, env_save_verb;
extern const Command env_extend_verb, env_policy_verb;

/* clang-format off */
#define ENV_DETACH_FLAG {"detach", NULL, "Return at once, without waiting until it is ready", 'd'}
#define ENV_FORCE_FLAG {"force", NULL, "Go on even if what was installed cannot be saved", .key = "force"}
/* clang-format on */

/* After a start: waits until the environment is ready, unless --detach, and says how it is. */
bool env_conclude_start(Cli *cli, const json_t *environment, GError **error);

/* `name` is ENV@SNAPSHOT. */
bool env_remove_snapshot(Cli *cli, const char *name, GError **error);
