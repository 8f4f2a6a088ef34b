/* The routes for pools, sizes, maintenance windows and quotas. */
#pragma once

#include "server/api/call.h"

Handler list_pools, get_pool, create_pool, change_pool, remove_pool;
Handler list_sizes, get_size, create_size, change_size, remove_size;
Handler list_windows, get_window, create_window, change_window, remove_window;
Handler list_quotas, set_quota, remove_quota;
Handler get_policy;
