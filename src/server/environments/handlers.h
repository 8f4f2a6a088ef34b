/* The routes for environments. */
#pragma once

#include "server/api/call.h"

Handler create_environment, try_environment, list_environments, get_environment, remove_environment;
Handler start_environment, stop_environment, restart_environment;
Handler change_environment, extend_environment;
Handler snapshot_environment, restore_environment, remove_environment_snapshot, save_environment;
Handler get_environment_policy, change_environment_policy;
