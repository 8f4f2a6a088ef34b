/* Every command. Each is defined in the file or the folder of its name, or beside its closest kin.
 */
#pragma once

#include "cli/command.h"

/* The root of the tree. */
extern const Command berth_command;

extern const Command alert_command;
extern const Command audit_command;
extern const Command backup_command;
extern const Command budget_command;
extern const Command builder_command;
extern const Command check_command;
extern const Command checkpoint_command;
extern const Command clone_command;
extern const Command compare_command;
extern const Command complete_command;
extern const Command completion_command;
extern const Command console_command;
extern const Command cp_command;
extern const Command curves_command;
extern const Command dataset_command;
extern const Command doctor_command;
extern const Command env_command;
extern const Command exec_command;
extern const Command group_command;
extern const Command help_command;
extern const Command image_command;
extern const Command label_command;
extern const Command login_command;
extern const Command logout_command;
extern const Command logs_command;
extern const Command ls_command;
extern const Command maintenance_command;
extern const Command manuals_command;
extern const Command model_command;
extern const Command node_command;
extern const Command open_command;
extern const Command pool_command;
extern const Command price_command;
extern const Command queue_command;
extern const Command quota_command;
extern const Command reservation_command;
extern const Command restart_command;
extern const Command restore_command;
extern const Command retention_command;
extern const Command rm_command;
extern const Command run_command;
extern const Command secret_command;
extern const Command server_command;
extern const Command service_command;
extern const Command set_command;
extern const Command share_command;
extern const Command show_command;
extern const Command sim_command;
extern const Command size_command;
extern const Command ssh_config_command;
extern const Command ssh_key_command;
extern const Command ssh_proxy_command;
extern const Command stacks_command;
extern const Command statement_command;
extern const Command stop_command;
extern const Command sweep_command;
extern const Command template_command;
extern const Command ticket_command;
extern const Command token_command;
extern const Command top_command;
extern const Command usage_command;
extern const Command user_command;
extern const Command volume_command;
extern const Command wait_command;
extern const Command whoami_command;
extern const Command why_command;
