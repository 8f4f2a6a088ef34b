#pragma once

#include "server/api/call.h"

Handler create_service, list_services, get_service, remove_service, start_service, stop_service;
Handler change_service, restart_service, roll_back_service, share_service;
Handler list_service_revisions, list_service_events, list_service_jobs, get_service_traffic;
Handler create_service_token, list_service_tokens, revoke_service_token;
Handler try_service;
