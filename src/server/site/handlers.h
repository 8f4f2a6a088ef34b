/* The routes that describe the site itself. */
#pragma once

#include "server/api/call.h"

Handler get_health, get_openapi, get_info;
Handler list_checks, get_status;
